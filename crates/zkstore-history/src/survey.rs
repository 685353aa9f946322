//! All the facts of one directory at once.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;

use zkstore_format::{Limits, Zxid};
use zkstore_fs::{DataFile, Error, Layout, Listing, cores_for, pipeline};
use zkstore_log::ReadOptions;

use crate::{Choices, Gap, History, LogFile, MergedLogs, Seam, SnapshotFile, Stray, covers_gap};

/// What the files of a directory hold, with all of them read. It never changes, and it has no tree.
///
/// ```
/// use zkstore_history::{Seam, Survey};
///
/// # let layout = zkstore_fs::Layout::discover(&zkstore_testkit::fixture("plain"), None)?;
/// let survey = Survey::read(&layout, Default::default())?;
/// for seam in survey.seams() {
///     if let Seam::Gap(gap) = seam {
///         println!("{:?} are missing before {}", gap.zxids, gap.location);
///     }
/// }
/// # Ok::<(), zkstore_fs::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Survey {
    files: Arc<Files>,
    history: History,
    merged: Arc<MergedLogs>,
}

/// The files of a [`Survey`], each read whole. Change them to survey a directory as it might be.
#[derive(Debug, Clone, Default)]
pub struct Files {
    /// Oldest first.
    pub snapshots: Vec<SnapshotFile>,
    /// Oldest first.
    pub logs: Vec<LogFile>,
    /// The files that look like data, but have no exact name.
    pub strays: Vec<Stray>,
    /// For what it says besides the names of snapshots and logs.
    pub listing: Listing,
    /// The sizes past which a file is not read.
    pub limits: Limits,
}

impl Files {
    /// Keeps only the snapshots, logs and strays whose paths pass `test`.
    pub fn retain(&mut self, test: impl Fn(&Path) -> bool) {
        self.snapshots.retain(|snapshot| test(&snapshot.path));
        self.logs.retain(|log| test(&log.path));
        self.strays.retain(|stray| test(&stray.path));
    }
}

impl Survey {
    /// Reads every file, in parallel. One that is purged meanwhile is left out.
    pub fn read(layout: &Layout, limits: Limits) -> Result<Survey, Error> {
        let snapshots =
            read_each(&layout.list()?.snapshots, |file| SnapshotFile::read(file, limits));
        // Listing again keeps the logs of a live server from being behind its snapshots.
        let listing = layout.list()?;
        let logs = read_each(&listing.logs, |file| LogFile::read(file, limits));
        let strays = listing.strays.iter().filter_map(|path| Stray::read(path, limits)).collect();
        let mut files = Files { snapshots, logs, strays, listing, limits };
        files.retain(|path| path.symlink_metadata().is_ok());
        Ok(Survey::of_files(files))
    }

    /// The survey of files that were read already.
    pub fn of_files(files: Files) -> Survey {
        let mut listing = files.listing.clone();
        listing.snapshots = files.snapshots.iter().map(|facts| facts.file.clone()).collect();
        listing.logs = files.logs.iter().map(|facts| facts.file.clone()).collect();
        let options = ReadOptions::default().limits(files.limits);
        let history = History::of_files((&files.snapshots, &files.logs), &listing, options);
        Survey { files: Arc::new(files), merged: history.merged(), history }
    }

    /// What it was made from.
    pub fn files(&self) -> &Files {
        &self.files
    }

    /// The same files, read with these choices.
    #[must_use]
    pub fn with(&self, choices: Choices) -> Survey {
        let history = self.history.with(choices);
        Survey { merged: history.merged(), history, ..self.clone() }
    }

    /// Oldest first.
    pub fn snapshots(&self) -> &[SnapshotFile] {
        &self.files.snapshots
    }

    /// Oldest first. A [`LogRange`](crate::LogRange) names one by its index here.
    pub fn logs(&self) -> &[LogFile] {
        &self.files.logs
    }

    /// The files that look like data, but have no exact name.
    pub fn strays(&self) -> &[Stray] {
        &self.files.strays
    }

    /// For reading the transactions, and for any other question.
    pub fn history(&self) -> &History {
        &self.history
    }

    /// Which bytes of which logs make up the history.
    pub fn merged(&self) -> &MergedLogs {
        &self.merged
    }

    /// The snapshots that decode and whose seals hold, oldest first.
    pub fn sound_snapshots(&self) -> impl DoubleEndedIterator<Item = &SnapshotFile> {
        self.files.snapshots.iter().filter(|snapshot| snapshot.summary().is_some())
    }

    /// The zxid up to which no log is needed.
    pub fn covered(&self) -> Zxid {
        self.sound_snapshots().next_back().map_or(Zxid::ZERO, |snapshot| snapshot.zxid)
    }

    /// The strays that show a later transaction than the data files hold, each with its latest.
    pub fn newer_strays(&self) -> impl Iterator<Item = (&Path, Zxid)> {
        let known = self.covered().max(self.merged.last().unwrap_or_default());
        let dated =
            self.files.strays.iter().filter_map(|stray| Some((&*stray.path, stray.last_zxid()?)));
        dated.filter(move |&(_, zxid)| zxid > known)
    }

    /// Every seam but [`Seam::NextLog`], oldest first. A [reader](crate::Reader::past_seams) meets the
    /// same ones, but for a gap between the newest snapshot and the first log. It reads again the snapshots that stand in a break of the logs.
    pub fn seams(&self) -> Vec<Seam> {
        let mut seams = Vec::from_iter(
            self.merged.oddities.iter().map(|(zxid, _, seam)| (*zxid, seam.clone())),
        );
        for junction in self.merged.junctions() {
            // Logs that start after the newest snapshot must go on from it.
            let snapshot = self.sound_snapshots().next_back().map(|snapshot| snapshot.zxid);
            let left_behind = snapshot
                .filter(|&name| junction.after.is_some_and(|first| !covers_gap(name, first.first)));
            let Some(last) = junction.before.map(|range| range.last).or(left_behind) else {
                continue;
            };
            if junction.after.is_none_or(|range| range.first > last.next()) {
                let next =
                    self.merged.range_after(last).map(|range| self.history.resumption(last, range));
                seams.extend(
                    self.history.seams_between(last, next).into_iter().map(|seam| (last, seam)),
                );
            }
        }
        seams.sort_by_key(|&(zxid, _)| zxid);
        seams.into_iter().map(|(_, seam)| seam).collect()
    }

    /// The gaps among those seams.
    pub fn gaps(&self) -> Vec<Gap> {
        let gap = |seam| if let Seam::Gap(gap) = seam { Some(gap) } else { None };
        self.seams().into_iter().filter_map(gap).collect()
    }
}

fn read_each<T: Send>(files: &[DataFile], read: impl Fn(&DataFile) -> T + Sync) -> Vec<T> {
    let (cores, mut results) = (cores_for(files.iter().map(DataFile::size).sum()), Vec::new());
    // This thread only collects, so it counts for no core.
    let cores = if cores.min(files.len()) > 1 { cores + 1 } else { 1 };
    let Ok(()) = pipeline(cores, files.iter(), read, |result| {
        results.push(result);
        Ok::<_, Infallible>(())
    });
    results
}
