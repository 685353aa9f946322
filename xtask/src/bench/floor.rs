//! What it costs one core just to read and check the bytes, building nothing.

use std::fs::File;
use std::hint::black_box;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use zkstore::format::frame::Frame;
use zkstore::format::snapshot::NodeRecord;
use zkstore::format::{Adler32, FileHeader, Limits, Reader, digest};
use zkstore::snapshot::SnapshotReader;

use super::{Bench, measure, table};
use crate::data_dir::DataDir;

const ROUNDS: usize = 3;

/// The seconds for a snapshot's Adler-32 and each node's CRC-32, and the logs' frames and checksums.
pub(super) fn of_directory(dir: &DataDir) -> Result<f64> {
    median_seconds(|| {
        dir.snapshots()?.iter().try_for_each(|snapshot| read_snapshot(&snapshot.path))?;
        dir.logs()?.iter().try_for_each(|log| {
            read_entries(&log.path, FileHeader::LEN as u64, |bytes| {
                let mut len = 0;
                while let Ok(frame) = Frame::decode(&bytes[len..]) {
                    len += frame.record_len();
                }
                len
            })
        })
    })
}

pub(super) fn compare_verify(bench: &Bench) -> Result<()> {
    let snapshot = bench.big.dir.snapshots()?.pop().context("no snapshot")?.path;
    bench.big.warm_page_cache()?;
    let floor = median_seconds(|| read_snapshot(&snapshot))?;
    let seals =
        median_seconds(|| Ok(zkstore::snapshot::verify(&snapshot, Limits::default()).map(drop)?))?;
    let with_digest = median_seconds(|| {
        let (mut reader, mut sum) = (SnapshotReader::open(&snapshot, Limits::default())?.0, 0);
        while let Some(block) = reader.next_block()? {
            sum += block.nodes().map(|node| crc_of(&node)).sum::<u64>();
        }
        ensure!(reader.finish()?.digest().is_some_and(|(_, digest)| digest == sum), "wrong digest");
        Ok(())
    })?;
    let row = |name: &str, ours: f64| {
        [
            name.into(),
            format!("{ours:.3} s"),
            format!("{floor:.3} s"),
            format!("{:.2}x", ours / floor),
        ]
    };
    table::print(
        ["Check big's snapshot", "zkstore", "Floor", "Of the floor's time"],
        &[row("seals", seals), row("seals and digest", with_digest)],
    );
    Ok(())
}

fn read_snapshot(path: &Path) -> Result<()> {
    let first =
        SnapshotReader::open(path, Limits::default())?.0.next_block()?.context("no nodes")?;
    let (mut checksum, mut sum) = (Adler32::default(), 0);
    read_entries(path, first.offset(), |bytes| {
        let (mut input, mut len) = (Reader::new(bytes), 0);
        while let Ok(Some(node)) = NodeRecord::decode(&mut input) {
            sum += crc_of(&node);
            len = bytes.len() - input.rest().len();
        }
        checksum.update(&bytes[..len]);
        len
    })?;
    black_box((checksum, sum));
    Ok(())
}

fn crc_of(node: &NodeRecord<'_>) -> u64 {
    digest::of_node(node.path, node.data, &node.stat).into()
}

/// Feeds the file to `take`, which says how many bytes it used, until that is none.
fn read_entries(path: &Path, mut offset: u64, mut take: impl FnMut(&[u8]) -> usize) -> Result<()> {
    let (file, mut buffer) = (File::open(path)?, vec![0; 256 << 10]);
    loop {
        let len = file.read_at(&mut buffer, offset)?;
        match take(&buffer[..len]) {
            0 => return Ok(()),
            used => offset += used as u64,
        }
    }
}

fn median_seconds(work: impl Fn() -> Result<()>) -> Result<f64> {
    let timed = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed().as_secs_f64())
    };
    Ok(measure::middle((0..ROUNDS).map(timed).collect::<Result<_>>()?))
}
