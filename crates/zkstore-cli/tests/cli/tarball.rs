//! A tar file in place of a directory.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use tar::{Builder, EntryType, Header};
use tempfile::TempDir;
use zkstore_testkit::{fixture, sample};

use crate::run::{Run, command, expected_state};

/// Holds the tar file, and the folder for temporary files.
struct Place(TempDir);

impl Place {
    fn new() -> Place {
        let place = Place(tempfile::tempdir().unwrap());
        fs::create_dir(place.path("tmp")).unwrap();
        place
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn with(bytes: &[u8]) -> Place {
        let place = Place::new();
        fs::write(place.path("data.tar"), bytes).unwrap();
        place
    }

    #[track_caller]
    fn run(&self, line: &str) -> Run {
        let run = Run::of(
            command()
                .current_dir(self.0.path())
                .env("TMPDIR", self.path("tmp"))
                .args(line.split(' ')),
        );
        assert_eq!(fs::read_dir(self.path("tmp")).unwrap().count(), 0, "{run:?}");
        run
    }
}

fn tar_of(folders: &[(&str, &Path)], more: impl FnOnce(&mut Builder<Vec<u8>>)) -> Vec<u8> {
    let mut tar = Builder::new(Vec::new());
    folders.iter().for_each(|(name, folder)| tar.append_dir_all(name, folder).unwrap());
    more(&mut tar);
    tar.into_inner().unwrap()
}

/// It sets the name's bytes itself, since the builder refuses a bad one.
fn add(tar: &mut Builder<Vec<u8>>, kind: EntryType, name: &str, link: &str, content: &[u8]) {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_link_name_literal(link).unwrap();
    header.set_entry_type(kind);
    header.set_size(content.len() as u64);
    header.set_cksum();
    tar.append(&header, content).unwrap();
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

#[test]
fn it_gives_the_state_of_its_directory_at_any_depth() {
    let (plain, split, deep) = (fixture("plain"), fixture("split-dirs"), "long-name/".repeat(20));
    for (name, folder, case) in [
        (".", &plain, &plain),
        (&deep, &plain, &plain),
        (".", &plain.join("data/version-2"), &plain),
        ("zk", &split, &split),
    ] {
        let tar = tar_of(&[(name, folder)], |_| {});
        for bytes in [gzip(&tar), tar] {
            assert_eq!(
                Place::with(&bytes).run("export data.tar").exits(0).json(),
                expected_state(case)
            );
        }
    }
}

#[test]
fn commands_that_read_take_it_and_the_others_refuse_it() {
    let bytes = gzip(&tar_of(&[("var/lib/zookeeper", &sample())], |_| {}));
    let place = Place::with(&bytes);
    std::os::unix::fs::symlink(sample(), place.path("dir")).unwrap();
    for line in [
        "ls @ -R -l",
        "find @ --contains kafka",
        "du @",
        "log @",
        "history @ /app -R",
        "sessions @",
        "get @ /app/config --at b0",
        "stat @ /app",
    ] {
        assert_eq!(
            place.run(&line.replace('@', "data.tar")).exits(0).stdout,
            place.run(&line.replace('@', "dir")).stdout
        );
    }
    let archive = format!("archive data.tar --to file://{}", place.path("archive").display());
    for line in [
        "check data.tar",
        "files data.tar",
        "diff data.tar dir",
        "backup data.tar --out a",
        "repair data.tar --out b --peer data.tar",
        "undo data.tar /app/config --at b0 --out c",
        &archive,
    ] {
        place.run(line).exits(0);
    }
    place.run("diff data.tar --at-a b4").exits(1).prints("/app/config.old");
    for line in [
        "purge data.tar -n 3",
        "compact data.tar --apply",
        "repair data.tar --apply",
        "log data.tar --follow",
    ] {
        place.run(line).exits(2).says("not a tar file");
    }
    assert_eq!(fs::read(place.path("data.tar")).unwrap(), bytes);
}

#[test]
fn one_of_several_servers_must_be_chosen() {
    let (plain, split) = (fixture("plain"), fixture("split-dirs"));
    let place = Place::with(&tar_of(&[("all/zk-1", &split), ("all/zk-2", &plain)], |_| {}));
    place.run("restore data.tar").exits(2).says("'data.tar#all/zk-1'");
    assert_eq!(place.run("export data.tar#all/zk-1").exits(0).json(), expected_state(&split));
    assert_eq!(place.run("export data.tar#all/zk-2").exits(0).json(), expected_state(&plain));
    place.run("restore data.tar#zk-3").exits(2).says("no ZooKeeper snapshot or log under zk-3");
}

#[test]
fn a_folder_may_start_with_a_dot() {
    let (plain, tiny) = (fixture("plain"), fixture("tiny"));
    let place = Place::with(&tar_of(&[(".a", &plain), ("a", &tiny)], |_| {}));
    assert_eq!(place.run("export data.tar#.a").exits(0).json(), expected_state(&plain));
    assert_eq!(place.run("export data.tar#./a").exits(0).json(), expected_state(&tiny));
}

#[test]
fn logs_that_are_apart_or_behind_a_link_are_pointed_out() {
    let split = fixture("split-dirs");
    let (data, logs) = (split.join("data"), split.join("datalog"));
    Place::with(&tar_of(&[("x", &data), ("y", &logs)], |_| {}))
        .run("restore data.tar")
        .exits(0)
        .says("the logs are in y/version-2");
    let with_link = |data: &Path| {
        let link = |tar: &mut _| add(tar, EntryType::Symlink, "zk/datalog", "/mnt/fast", b"");
        Place::with(&tar_of(&[("zk/data", data)], link)).run("restore data.tar")
    };
    with_link(&data).exits(1).says("tar -h");
    with_link(&sample()).exits(0).says("logs may be missing");
}

#[test]
fn a_directory_that_is_written_from_it_is_private() {
    let place = Place::with(&tar_of(&[("zk", &sample())], |_| {}));
    place.run("restore data.tar --out new").exits(0);
    let folder = place.path("new/version-2").metadata().unwrap();
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&folder) & 0o777, 0o700);
}

#[test]
fn no_entry_writes_outside_the_temporary_folder() {
    let outside = Place::new();
    let (victim, plain) = (outside.path("myid"), fixture("plain"));
    fs::write(&victim, "kept").unwrap();
    let (victim_name, its_folder) = (victim.to_str().unwrap(), outside.0.path().to_str().unwrap());
    let climbing = format!("../../../../../..{victim_name}");
    let try_with = |entries: &[(EntryType, &str, &str)]| {
        let tar = tar_of(&[("zk", &plain)], |tar| {
            for &(kind, name, link) in entries {
                add(tar, kind, name, link, if kind.is_file() { b"lost" } else { b"" });
            }
        });
        let run = Place::with(&tar).run("restore data.tar");
        assert_eq!(fs::read_to_string(&victim).unwrap(), "kept");
        run
    };
    try_with(&[(EntryType::Regular, &climbing, "")]).exits(1).says("leads out of its folder");
    try_with(&[(EntryType::Regular, victim_name, "")]).exits(0);
    try_with(&[(EntryType::Symlink, "door", its_folder), (EntryType::Regular, "door/myid", "")])
        .exits(0);
    try_with(&[(EntryType::Symlink, "myid", victim_name), (EntryType::Regular, "myid", "")])
        .exits(0);
    try_with(&[(EntryType::Link, "myid", victim_name), (EntryType::Regular, "myid", "")]).exits(1);
    try_with(&[(EntryType::Link, "myid", &climbing)]).exits(1);
    try_with(&[(EntryType::Symlink, "zk/version-2/log.fff", victim_name)]).exits(1).says("tar -h");
}

#[test]
fn one_that_is_cut_short_or_damaged_gives_no_state() {
    let tar = tar_of(&[("zk", &fixture("tiny"))], |_| {});
    let starts = Vec::from_iter(
        tar::Archive::new(&tar[..])
            .entries()
            .unwrap()
            .map(|entry| entry.unwrap().raw_header_position() as usize),
    );
    for end in starts[1..]
        .iter()
        .flat_map(|&start| [start, start + 100, start + 520])
        .chain([tar.len() - 1024])
    {
        Place::with(&tar[..end]).run("restore data.tar").exits(1).says("data.tar is damaged");
    }
    let mut zipped = gzip(&tar);
    let checksum = zipped.len() - 6;
    Place::with(&zipped[..checksum]).run("restore data.tar").exits(1).says("is damaged");
    zipped[checksum] ^= 1;
    Place::with(&zipped).run("restore data.tar").exits(1).says("is damaged");
    Place::with(&tar.repeat(2)).run("restore data.tar").exits(1).says("after its end");
}

#[test]
fn it_may_not_expand_past_a_limit() {
    let zeros = vec![0; 2 << 20];
    for name in ["zk/version-2/log.fff", "unrelated"] {
        let tar = tar_of(&[("zk", &fixture("tiny"))], |tar| {
            add(tar, EntryType::Regular, name, "", &zeros)
        });
        Place::with(&gzip(&tar))
            .run("restore data.tar --max-decompressed 1M")
            .exits(1)
            .says("--max-decompressed");
    }
    let long_name =
        tar_of(&[], |tar| add(tar, EntryType::GNULongName, "././@LongLink", "", &zeros));
    Place::with(&gzip(&long_name)).run("restore data.tar").exits(1).says("far too long");
}

#[test]
fn zeros_after_gzip_are_padding_and_nothing_else_is() {
    let (plain, tar) = (fixture("plain"), tar_of(&[("zk", &fixture("plain"))], |_| {}));
    let (first, second) = tar.split_at(5000);
    let padded = [gzip(first), gzip(second), vec![0; 1 << 20]].concat();
    assert_eq!(Place::with(&padded).run("export data.tar").exits(0).json(), expected_state(&plain));
    Place::with(&[&padded, &b"more"[..]].concat()).run("export data.tar").exits(1).says("damaged");
}

#[test]
#[cfg(target_os = "linux")]
fn labels_and_sparse_files_of_gnu_tar_are_read() {
    let dir = zkstore_testkit::Scratch::of_fixture("plain");
    for log in dir.logs() {
        fs::File::options().write(true).open(log).unwrap().set_len(8 << 20).unwrap();
    }
    for options in [
        "--format=gnu --sparse --label=monday",
        "--format=pax --sparse-version=0.0 --label=monday",
        "--format=pax --sparse-version=0.1",
        "--format=pax --sparse-version=1.0",
    ] {
        let mut tar = std::process::Command::new("tar");
        tar.current_dir(dir.path()).args(options.split(' ')).args(["-cf", "-", "."]);
        let bytes = tar.output().unwrap().stdout;
        assert!((1..8 << 20).contains(&bytes.len()), "{options}");
        let place = Place::with(&bytes);
        assert_eq!(place.run("export data.tar").exits(0).json(), expected_state(&fixture("plain")));
        place.run("export data.tar --max-decompressed 8M").exits(1).says("--max-decompressed");
    }
}

#[test]
fn the_parts_of_a_sparse_file_go_where_its_map_says() {
    let sparse = |map: &str| {
        let tar = tar_of(&[("zk", &fixture("tiny"))], |tar| {
            let log = fs::read(fixture("tiny").join("data/version-2/log.27")).unwrap();
            // Three zeros follow the magic, and they become the hole.
            let map = map.replace("REST", &(log.len() - 7).to_string());
            let size = log.len().to_string();
            let fields = [
                ("GNU.sparse.major", &b"1"[..]),
                ("GNU.sparse.name", b"zk/data/version-2/log.27"),
                ("GNU.sparse.realsize", size.as_bytes()),
            ];
            tar.append_pax_extensions(fields).unwrap();
            let content = [format!("{map:\0<512}").as_bytes(), &log[..4], &log[7..]].concat();
            add(tar, EntryType::Regular, "GNUSparseFile.0/log.27", "", &content);
        });
        Place::with(&tar).run("export data.tar")
    };
    assert_eq!(sparse("2\n0\n4\n7\nREST\n").exits(0).json(), expected_state(&fixture("tiny")));
    for wrong in ["1\n0\n4\n", "2\n0\n4\n8\nREST\n", "2\n7\nREST\n0\n4\n", "9999\n0\n"] {
        sparse(wrong).exits(1).says("data.tar is damaged");
    }
}

#[test]
fn what_a_mirror_has_set_aside_is_read_only_by_its_name() {
    let (plain, tiny) = (fixture("plain"), fixture("tiny"));
    let old = ("m/set-aside/history-1", &*tiny.join("data"));
    let place = Place::with(&tar_of(&[old, ("m", &plain.join("data"))], |_| {}));
    assert_eq!(place.run("export data.tar").exits(0).json(), expected_state(&plain));
    let chosen = place.run("export data.tar#m/set-aside/history-1");
    assert_eq!(chosen.exits(0).json(), expected_state(&tiny));
    let only_old = Place::with(&tar_of(&[old], |_| {}));
    only_old.run("export data.tar").exits(1).says("data.tar#m/set-aside/history-1");
}

#[test]
fn the_folder_to_choose_is_quoted_for_the_shell() {
    let tiny = fixture("tiny");
    let place = Place::with(&tar_of(&[("ann's zk", &tiny), ("bob", &tiny)], |_| {}));
    place.run("restore data.tar").exits(2).says(r#"as in "data.tar#ann's zk""#);
}
