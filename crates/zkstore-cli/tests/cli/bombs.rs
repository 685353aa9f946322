//! Small files that claim or expand to more than the 1 GiB that the command is given.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::Write;
use std::path::Path;

use zkstore::SessionId;
use zkstore::format::snapshot::{NodeRecord, Session, Trailer, encode_count};
use zkstore::format::{Adler32, Compression, FileHeader, Stat};
use zkstore_testkit::{Scratch, overwrite, truncate};

use crate::run::{Run, zkstore};

const MIB: usize = 1 << 20;
const HUGE: [u8; 4] = i32::MAX.to_be_bytes();

fn capped(subcommand: &str, source: &Path) -> Run {
    Run::of(&mut capped_command(subcommand, source))
}

fn capped_command(subcommand: &str, source: &Path) -> assert_cmd::Command {
    let mut shell = assert_cmd::Command::new("sh");
    shell.args(["-c", r#"ulimit -v 1048576 && exec "$0" "$@""#, env!("CARGO_BIN_EXE_zkstore")]);
    shell.arg(subcommand).arg(source);
    shell
}

/// Both compressions may be streams one after another, so a run of zeros is compressed once.
struct Bomb {
    compression: Compression,
    file: Vec<u8>,
    checksum: Adler32,
    zeros: Vec<u8>,
}

impl Bomb {
    /// Starts with a header and this many of the counts that follow it, each 0.
    fn new(compression: Compression, empty_tables: usize) -> Bomb {
        let zeros = compress(compression, &vec![0; MIB]);
        let mut bomb = Bomb { compression, file: Vec::new(), checksum: Adler32::default(), zeros };
        let mut start = Vec::new();
        FileHeader::SNAPSHOT.encode(&mut start);
        (0..empty_tables).for_each(|_| encode_count(0, &mut start));
        bomb.push(&start);
        bomb
    }

    fn push(&mut self, bytes: &[u8]) {
        self.checksum.update(bytes);
        self.file.extend(compress(self.compression, bytes));
    }

    fn push_zeros(&mut self, mebibytes: usize) {
        let zeros = vec![0; MIB];
        for _ in 0..mebibytes {
            self.checksum.update(&zeros);
            self.file.extend(&self.zeros);
        }
    }

    /// A sound snapshot of the root and `count` nodes with `mebibytes` of zeros each.
    fn of_tree(compression: Compression, count: usize, mebibytes: usize) -> Scratch {
        let mut bomb = Bomb::new(compression, 2);
        for number in 0..=count {
            let (path, size) =
                if number == 0 { ("".into(), 0) } else { (format!("/{number}"), mebibytes) };
            let (mut node, stat) = (Vec::new(), Stat::default());
            NodeRecord { path: path.as_bytes(), data: None, acl_id: -1, stat }.encode(&mut node);
            let value_at = 4 + path.len();
            bomb.push(&[&node[..value_at], &((size * MIB) as u32).to_be_bytes()].concat());
            bomb.push_zeros(size);
            bomb.push(&node[value_at + 4..]);
        }
        let mut end = Vec::new();
        NodeRecord::encode_end(&mut end);
        bomb.push(&end);
        end.clear();
        Trailer::default().encode(&bomb.checksum, &mut end);
        bomb.push(&end);
        bomb.into_directory()
    }

    fn into_directory(self) -> Scratch {
        let scratch = Scratch::empty();
        let name = format!("snapshot.0{}", self.compression.suffix());
        fs::write(scratch.file(&name), self.file).unwrap();
        scratch
    }
}

fn compress(compression: Compression, bytes: &[u8]) -> Vec<u8> {
    if compression == Compression::Gzip {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        gzip.write_all(bytes).unwrap();
        return gzip.finish().unwrap();
    }
    let block = snap::raw::Encoder::new().compress_vec(bytes).unwrap();
    let (versions, len) = ([0, 0, 0, 1, 0, 0, 0, 1], (block.len() as u32).to_be_bytes());
    [&Compression::SNAPPY_MAGIC[..], &versions, &len, &block].concat()
}

#[test]
fn a_sound_tree_larger_than_memory_is_refused_but_can_be_streamed() {
    for compression in [Compression::Gzip, Compression::Snappy] {
        let scratch = Bomb::of_tree(compression, 300, 4);
        capped("export", scratch.path()).exits(1).says("out of memory");
        capped("restore", scratch.path()).exits(0).prints("301");
        capped("du", &scratch.snapshots()[0]).exits(0).prints("1.2 GiB");
    }
}

#[test]
fn a_tree_that_fits_is_held() {
    let scratch = Bomb::of_tree(Compression::Gzip, 150, 4);
    Run::of(capped_command("ls", scratch.path()).arg("-R")).exits(0).prints("/150");
}

#[test]
fn no_mapping_uses_up_a_capped_address_space() {
    let scratch = Scratch::of_fixture("tiny");
    truncate(&scratch.logs().pop().unwrap(), 1000 << 20);
    let mut shell = capped_command("restore", scratch.path());
    assert_eq!(Run::of(shell.arg("--json")).exits(0).json()[0]["mapped_logs"], 0);
}

#[test]
fn a_ceiling_ends_the_command_before_the_system_would() {
    let scratch = Bomb::of_tree(Compression::Gzip, 60, 1);
    zkstore!("ls", scratch.path(), "-R", "--max-memory", "40M").exits(1).says("the 40 MiB allowed");
    zkstore!("ls", scratch.path(), "-R", "--max-memory", "200M").exits(0);
    zkstore!("restore", scratch.path(), "--max-memory", "40M").exits(0);
    // What is freed counts no longer.
    zkstore!("du", scratch.snapshots()[0], "--max-memory", "40M").exits(0);
}

#[test]
fn one_endless_entry_is_refused_at_the_limit() {
    for compression in [Compression::Gzip, Compression::Snappy] {
        let mut bomb = Bomb::new(compression, 2);
        bomb.push(&HUGE);
        bomb.push_zeros(1100);
        capped("restore", bomb.into_directory().path()).exits(1).says("--max-record");
    }
}

#[test]
fn a_false_count_reserves_nothing() {
    for (tables_before, complaint) in [(0, "a session is listed twice"), (1, "listed twice")] {
        let mut bomb = Bomb::new(Compression::Gzip, tables_before);
        bomb.push(&HUGE);
        bomb.push_zeros(1100);
        capped("restore", bomb.into_directory().path()).exits(1).says(complaint);
    }
    let (mut bomb, mut entry) = (Bomb::new(Compression::Gzip, 0), HUGE.to_vec());
    Session { id: SessionId(1), timeout: 1 }.encode(&mut entry);
    bomb.push(&entry);
    capped("restore", bomb.into_directory().path()).exits(1).says("cut short");
}

#[test]
fn a_snappy_block_is_not_taken_at_its_word() {
    for block in [&HUGE[..], b"\0\0\0\x05\xff\xff\xff\xff\x07"] {
        let mut bomb = Bomb::new(Compression::Snappy, 2);
        bomb.file.extend(block);
        capped("restore", bomb.into_directory().path()).exits(1).says("a snappy block claims");
    }
}

#[test]
fn a_false_length_in_a_log_larger_than_memory_is_damage() {
    let scratch = Scratch::of_fixture("tiny");
    let log = scratch.logs().pop().unwrap();
    overwrite(&log, FileHeader::LEN as u64 + 8, &HUGE);
    truncate(&log, 3 << 30);
    capped("restore", scratch.path()).exits(1).says("damaged length");
    capped("check", scratch.path()).exits(1).prints("damaged length");
}
