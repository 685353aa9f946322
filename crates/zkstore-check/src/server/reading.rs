//! Which files a server reads when it starts, and where it stops. It goes by their names.

use std::path::Path;

use zkstore_config::Storage;
use zkstore_format::snapshot::Trailer;
use zkstore_format::{Compression, FileHeader, Zxid};
use zkstore_fs::Layout;
use zkstore_history::{FileKind, RawStart, RecordAt, Stray};

use super::{NO_SNAPSHOT, NO_VALID_SNAPSHOT, UNSUPPORTED, misplaced, reaction, too_long};
use crate::{Code, Directory, Finding, LogFile, Options, Release, Run, Severity, SnapshotFile};

/// What a server takes a stray for.
pub(crate) enum TakenFor<'a> {
    Log(&'a LogFile),
    Snapshot(&'a SnapshotFile),
    /// A file in the wrong one of two folders.
    Misplaced,
    /// A file with no zxid in its name, which only its purge may care about.
    Nothing,
}

/// Whether a server takes this stray for data.
pub fn misleads_server(stray: &Stray, layout: &Layout) -> bool {
    !matches!(taken_for(stray, layout), TakenFor::Nothing)
}

pub(crate) fn taken_for<'a>(stray: &'a Stray, layout: &Layout) -> TakenFor<'a> {
    let home = match FileKind::by_name(&stray.path) {
        Some(FileKind::Log) => layout.log_dir(),
        Some(FileKind::Snapshot) => layout.snapshot_dir(),
        None => return TakenFor::Nothing,
    };
    match (stray.named, &stray.log, &stray.snapshot) {
        _ if layout.is_split() && stray.path.parent() != Some(home) => TakenFor::Misplaced,
        (Some(_), Some(log), _) => TakenFor::Log(log),
        (Some(_), _, Some(snapshot)) => TakenFor::Snapshot(snapshot),
        _ => TakenFor::Nothing,
    }
}

/// One release's way through a directory.
#[derive(Debug)]
pub(super) struct ServerReading<'a> {
    /// Whatever would stop it, in the order in which it would meet them.
    pub(super) obstacles: Vec<Finding>,
    /// The snapshots that it begins to load and then gives up on.
    pub(super) rejected: Vec<&'a SnapshotFile>,
    pub(super) base: Option<&'a SnapshotFile>,
    /// What it replays, in order. Of the first run, it skips what the base has.
    pub(super) replayed: Vec<(&'a LogFile, &'a Run)>,
    pub(super) reached: Zxid,
    release: Release,
    limit: Option<u64>,
    storage: Storage,
    /// The damage at which it left the log before, which explains a gap.
    left_at: Option<(&'a Path, u64)>,
    has_refused_gap: bool,
}

impl<'a> ServerReading<'a> {
    /// Of two files with one zxid a server takes whichever it lists first, so there may be two ways.
    pub(super) fn all(
        directory: &'a Directory,
        release: Release,
        options: &Options,
    ) -> Vec<ServerReading<'a>> {
        let (mut snapshots, mut logs) =
            (Vec::from_iter(directory.survey.snapshots()), Vec::from_iter(directory.survey.logs()));
        let mut misplaced = None;
        for stray in directory.survey.strays() {
            match taken_for(stray, &directory.layout) {
                TakenFor::Misplaced if release.refuses_mixed_folders() => {
                    misplaced = Some(&*stray.path)
                }
                TakenFor::Log(log) => logs.push(log),
                TakenFor::Snapshot(file) => snapshots.push(file),
                _ => {}
            }
        }
        let is_seen = |path: &Path| release.reads_suffixed_names() || !has_suffix(path);
        snapshots.retain(|snapshot| is_seen(&snapshot.path));
        logs.retain(|log| is_seen(&log.path));

        let mut readings = Vec::new();
        loop {
            snapshots.sort_by_key(|snapshot| snapshot.zxid);
            logs.sort_by_key(|log| log.zxid);
            let mut reading = ServerReading::of(&snapshots, &logs, misplaced, release, options);
            reading.obstacles.extend(directory.epochs.obstacles(release, reading.reached, options));
            readings.push(reading);
            let has_twins = snapshots.windows(2).any(|pair| pair[0].zxid == pair[1].zxid)
                || logs.windows(2).any(|pair| pair[0].zxid == pair[1].zxid);
            if !has_twins || readings.len() == 2 {
                return readings;
            }
            snapshots.reverse();
            logs.reverse();
        }
    }

    fn of(
        snapshots: &[&'a SnapshotFile],
        logs: &[&'a LogFile],
        misplaced_file: Option<&Path>,
        release: Release,
        options: &Options,
    ) -> ServerReading<'a> {
        let mut reading = ServerReading {
            obstacles: Vec::new(),
            rejected: Vec::new(),
            base: None,
            replayed: Vec::new(),
            reached: Zxid::ZERO,
            release,
            limit: release.length_limit(options.buffer_limit()),
            storage: options.settings.storage,
            left_at: None,
            has_refused_gap: false,
        };
        misplaced_file
            .into_iter()
            .for_each(|file| reading.fail(Some(file), None, misplaced(file).into()));
        reading.load(snapshots, !logs.is_empty());
        let first = logs.iter().rposition(|log| log.zxid <= reading.reached).unwrap_or(0);
        for (index, log) in logs.iter().enumerate().skip(first) {
            if !(index + 1 == logs.len() && log.size == 0 && release.deletes_empty_last_log()) {
                reading.replay(log);
            }
        }
        reading
    }

    fn load(&mut self, snapshots: &[&'a SnapshotFile], has_logs: bool) {
        /// A server gives up after this many.
        const MOST_TRIED: usize = 100;
        let looks_whole = |file: &&&SnapshotFile| match Compression::by_suffix(&file.path) {
            Compression::None => file.ends_sealed,
            compression => file.compression == compression,
        };
        for &file in snapshots.iter().rev().filter(looks_whole).take(MOST_TRIED) {
            // A server trusts the name, and so has no complaint about a wrong one.
            let is_readable = file.summary().map_or(file.is_misnamed, |it| self.reads(&it.trailer));
            if is_readable && Some(file.longest) <= self.limit {
                (self.base, self.reached) = (Some(file), file.zxid);
                return;
            }
            self.rejected.push(file);
        }
        let trusts_empty = self.storage.trust_empty == Some(true) && self.release.may_trust_empty();
        match self.rejected.first() {
            Some(newest) => self.fail(Some(&newest.path), None, NO_VALID_SNAPSHOT.into()),
            None if has_logs && self.release.needs_a_snapshot() && !trusts_empty => {
                self.fail(None, None, NO_SNAPSHOT.into())
            }
            None => {}
        }
    }

    /// It takes the first thing after the nodes for the first that its own settings would put there.
    fn reads(&self, trailer: &Trailer) -> bool {
        match (self.storage.digest, &trailer.digest) {
            (Some(true), None) => trailer.last_zxid.is_none() || !self.release.reads_digests(),
            (Some(false), Some(_)) => {
                self.storage.last_zxid == Some(false) || !self.release.reads_last_zxid()
            }
            _ => true,
        }
    }

    fn replay(&mut self, log: &'a LogFile) {
        if let Some(text) = log.packed.and_then(|raw| reaction(log, raw, 0)) {
            return self.fail(Some(&log.path), Some(0), text);
        }
        // It takes the first flaw that is not fatal for the end of the log.
        let stop = log.stops.iter().find(|stop| stop.raw != RawStart::Magic(FileHeader::LOG.magic));
        let end = stop.map_or(u64::MAX, |stop| stop.offset);
        let limit = self.limit.unwrap_or(0);
        let mut faults: Vec<(u64, String)> = Vec::new();
        let mut fault = |place: RecordAt, text| faults.push((place.offset, text));
        if let Some((place, length)) = log.longest.filter(|&(_, length)| length > limit) {
            fault(place, too_long(length));
        }
        for &(place, _) in log.types.iter().filter(|(_, code)| !self.release.reads_type(*code)) {
            fault(place, UNSUPPORTED.into());
        }
        for run in log.runs.iter().filter(|run| run.bytes.start < end) {
            if let Some(text) = self.refuses_gap_before(run) {
                match self.left_at {
                    Some((file, offset)) => self.fail(Some(file), Some(offset), text),
                    None => faults.push((run.bytes.start, text)),
                }
            }
            self.left_at = None;
            // Once it has come to something new, it applies whatever follows, old or not.
            if run.last > self.reached || !self.replayed.is_empty() {
                self.replayed.push((log, run));
            }
            self.reached = self.reached.max(run.last);
        }
        if stop.is_some_and(|stop| stop.damage().is_some()) {
            self.left_at = Some((&log.path, end));
        }
        faults.retain(|&(offset, _)| offset < end);
        faults.sort();
        faults.extend(stop.and_then(|stop| Some((end, reaction(log, stop.raw, limit)?))));
        for (offset, text) in faults {
            self.fail(Some(&log.path), Some(offset), text);
        }
    }

    fn refuses_gap_before(&mut self, run: &Run) -> Option<String> {
        let is_gap = run.first > self.reached.next() && run.first.epoch() == self.reached.epoch();
        // The findings have every gap, so the first refusal is enough.
        let refuses = is_gap
            && self.release.refuses_gaps()
            && !self.replayed.is_empty()
            && !self.has_refused_gap;
        self.has_refused_gap |= refuses;
        let (first, reached) = (run.first, self.reached);
        refuses.then(|| format!("Committed proposal cached out of order: {first} is not the next proposal of {reached}"))
    }

    fn fail(&mut self, file: Option<&Path>, offset: Option<u64>, text: String) {
        let mut message = format!("ZooKeeper {} does not start", self.release);
        if self.limit.is_none() {
            message +=
                ": jute.maxbuffer is so large that its limit overflows, and it reads nothing";
        }
        let finding = Finding::new(Severity::Error, Code::ServerFails, message).server_says(text);
        self.obstacles.push(Finding { file: file.map(Path::to_owned), offset, ..finding });
    }
}

fn has_suffix(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().split(|&byte| byte == b'.').count() > 2)
}
