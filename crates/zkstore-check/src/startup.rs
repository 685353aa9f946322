//! A model of how a ZooKeeper server reads its directory when it starts.
//!
//! It assumes default settings but for `jute.maxbuffer`, and digests on or off as when the files
//! were written.

use std::path::{Path, PathBuf};

use zkstore_format::{Compression, FileHeader, Printable, Zxid};

use crate::inventory::{Posing, Sight, Spot};
use crate::{Code, Finding, Inventory, LogFile, Release, Severity, SnapshotFile, Start};

pub(crate) const SNAPSHOTS_AMONG_LOGS: &str =
    "Log directory has snapshot files. Check if dataLogDir and dataDir configuration is correct.";
const LOGS_AMONG_SNAPSHOTS: &str =
    "Snapshot directory has log files. Check if dataLogDir and dataDir configuration is correct.";
pub(crate) const NO_SNAPSHOT: &str =
    "No snapshot found, but there are log entries. Something is broken!";
/// Releases differ in what they print after it.
pub(crate) const UNSUPPORTED: &str = "Unsupported Txn with type=";
pub(crate) const NO_HEADER: &str = "java.io.EOFException";

/// What a server says of `file`, which is in the wrong folder.
pub(crate) fn misplaced(file: &Path) -> &'static str {
    let is_log = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"log."));
    if is_log { LOGS_AMONG_SNAPSHOTS } else { SNAPSHOTS_AMONG_LOGS }
}

pub(crate) fn too_long(length: impl std::fmt::Display) -> String {
    format!("Unreasonable length = {length}")
}

/// What a server fails with at a place in `log`. With `None` it carries on.
pub(crate) fn reaction(log: &LogFile, sight: Sight, limit: u64) -> Option<String> {
    match sight {
        Sight::NoHeader => Some(NO_HEADER.into()),
        Sight::Magic(magic) if magic == FileHeader::LOG.magic => None,
        Sight::Magic(magic) => Some(format!(
            "Transaction log: {} has invalid magic number {} != {}",
            Printable::path(&log.path),
            i32::from_be_bytes(magic),
            i32::from_be_bytes(FileHeader::LOG.magic)
        )),
        Sight::Frame { length: -1, .. } => Some("java.lang.NullPointerException".into()),
        Sight::Frame { length, .. } if !u64::try_from(length).is_ok_and(|len| len <= limit) => {
            Some(too_long(length))
        }
        Sight::Frame { has_marker, .. } => has_marker.then(|| "CRC check failed".into()),
    }
}

/// One release's way through a directory.
#[derive(Debug)]
pub(crate) struct Startup {
    /// Whatever would stop it, in the order in which it would meet them.
    pub(crate) obstacles: Vec<Finding>,
    release: Release,
    limit: u64,
    reached: Zxid,
    /// How far the logs must lead for the snapshot that it loads to become a true state.
    fuzzy_until: Zxid,
    has_replayed: bool,
    has_skipped: bool,
    /// Whether it takes a snapshot for a later one than it is, and so leaves out what lies between.
    is_misled: bool,
    /// The damage at which it left the log before, which explains a gap.
    left_at: Option<(PathBuf, u64)>,
}

impl Startup {
    pub(crate) fn run(inventory: &Inventory, release: Release, max_buffer: u32) -> Startup {
        let mut startup = Startup {
            obstacles: Vec::new(),
            release,
            limit: release.length_limit(max_buffer),
            reached: Zxid::ZERO,
            fuzzy_until: Zxid::ZERO,
            has_replayed: false,
            has_skipped: false,
            is_misled: false,
            left_at: None,
        };
        let mut snapshots = Vec::from_iter(&inventory.snapshots);
        let mut logs = Vec::from_iter(&inventory.logs);
        for stray in &inventory.strays {
            match &stray.posing {
                Posing::Misplaced if release.refuses_mixed_folders() => {
                    startup.fail(Some(&stray.path), None, misplaced(&stray.path).into());
                }
                Posing::Log(log) if stray.is_seen_by(release) => logs.push(log),
                Posing::Snapshot(file) if stray.is_seen_by(release) => snapshots.push(file),
                _ => {}
            }
        }
        snapshots.sort_by_key(|snapshot| snapshot.zxid);
        logs.sort_by_key(|log| log.zxid);

        startup.load(&snapshots, logs.iter().any(|log| log.records > 0));
        // Of two files with one zxid it may take either, so both count.
        let first = logs.iter().map(|log| log.zxid).rfind(|&name| name <= startup.reached);
        for (index, log) in logs.iter().enumerate().filter(|(_, log)| Some(log.zxid) >= first) {
            if !(index + 1 == logs.len() && log.size == 0 && release.deletes_empty_last_log()) {
                startup.replay(log);
            }
        }
        startup.obstacles.extend(inventory.epochs.obstacles(release, startup.reached));
        startup
    }

    /// The outcome, given the zxid of the exact state if there is one.
    pub(crate) fn outcome(&self, present: Option<Zxid>) -> Start {
        let falls_short = |zxid: Zxid| self.reached < zxid.max(self.fuzzy_until);
        match self.obstacles.first() {
            Some(first) => Start::Refused(first.server_error.clone().unwrap_or_default()),
            None if self.has_skipped || self.is_misled || present.is_none_or(falls_short) => {
                Start::Wrong
            }
            None => Start::Right,
        }
    }

    fn load(&mut self, snapshots: &[&SnapshotFile], has_records: bool) {
        /// A server gives up after this many.
        const MOST_TRIED: usize = 100;
        let is_compressed = |snapshot: &SnapshotFile| {
            snapshot.summary().is_some_and(|summary| summary.compression != Compression::None)
        };
        let tried: Vec<_> = (snapshots.iter().rev())
            .filter(|snapshot| snapshot.looks_whole)
            .filter(|snapshot| self.release.reads_suffixed_names() || !is_compressed(snapshot))
            .take(MOST_TRIED)
            .collect();
        let loads = |file: &SnapshotFile| {
            (file.summary().is_some() || file.is_misnamed) && file.longest <= self.limit
        };
        match (tried.iter().find(|snapshot| loads(snapshot)), tried.first()) {
            (Some(base), _) => {
                (self.reached, self.fuzzy_until) = (base.zxid, base.reach());
                self.is_misled = base.is_misnamed;
            }
            (None, Some(newest)) => {
                self.fail(Some(&newest.path), None, "Not able to find valid snapshots in".into());
            }
            (None, None) if has_records && self.release.needs_a_snapshot() => {
                self.fail(None, None, NO_SNAPSHOT.into());
            }
            (None, None) => {}
        }
    }

    fn replay(&mut self, log: &LogFile) {
        // It takes the first flaw that is not fatal for the end of the log.
        let stop = log.stops.iter().find(|stop| stop.sight != Sight::Magic(FileHeader::LOG.magic));
        let end = stop.map_or(u64::MAX, |stop| stop.offset);
        let mut faults: Vec<(u64, String)> = Vec::new();
        let mut fault = |spot: Spot, text| faults.push((spot.offset, text));
        if let Some((spot, length)) = log.longest.filter(|&(_, length)| length > self.limit) {
            fault(spot, too_long(length));
        }
        for &(spot, _) in log.types.iter().filter(|(_, code)| !self.release.reads_type(*code)) {
            fault(spot, UNSUPPORTED.into());
        }
        for run in log.runs.iter().filter(|run| run.bytes.start < end) {
            let is_gap = run.first > self.reached && !run.first.follows(self.reached);
            // The findings have every gap, so the first refusal is enough.
            if is_gap
                && !self.has_skipped
                && self.release.refuses_gaps()
                && self.has_replayed
                && run.first.epoch() == self.reached.epoch()
            {
                let text = format!(
                    "Committed proposal cached out of order: {} is not the next proposal of {}",
                    run.first, self.reached
                );
                match self.left_at.take() {
                    Some((file, offset)) => self.fail(Some(&file), Some(offset), text),
                    None => faults.push((run.bytes.start, text)),
                }
            }
            self.left_at = None;
            self.has_skipped |= is_gap;
            self.has_replayed |= run.last > self.reached;
            self.reached = self.reached.max(run.last);
        }
        if stop.is_some_and(|stop| stop.damage().is_some()) {
            self.left_at = Some((log.path.clone(), end));
        }
        faults.retain(|&(offset, _)| offset < end);
        faults.sort();
        faults.extend(stop.and_then(|stop| Some((end, reaction(log, stop.sight, self.limit)?))));
        for (offset, text) in faults {
            self.fail(Some(&log.path), Some(offset), text);
        }
    }

    fn fail(&mut self, file: Option<&Path>, offset: Option<u64>, text: String) {
        let message = format!("ZooKeeper {} does not start", self.release);
        let finding = Finding::new(Severity::Error, Code::ServerFails, message).server_says(text);
        self.obstacles.push(Finding { file: file.map(Path::to_owned), offset, ..finding });
    }
}
