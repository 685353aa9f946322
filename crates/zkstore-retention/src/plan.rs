use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use zkstore_fs::{DataFile, Layout, free_space, space_held};
use zkstore_log::ClockJump;

use crate::survey::Survey;
use crate::{Error, Note, Policy, Reason, Verdict, rules};

/// What a purge would do with each file of a directory, and why.
#[derive(Debug)]
pub struct Plan {
    pub(crate) layout: Layout,
    files: Vec<PlannedFile>,
    /// The verified snapshots, which stand in for all that is deleted.
    pub(crate) relied_on: Vec<PlannedFile>,
    notes: Vec<Note>,
    clock_jump: Option<ClockJump>,
}

/// One file of a [`Plan`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PlannedFile {
    /// Where it is.
    pub path: PathBuf,
    /// Why it is kept or deleted.
    pub reason: Reason,
    /// The space that deleting it would free. A log's sparse padding takes none, and nor does a
    /// file that has another hard link.
    pub bytes: u64,
    /// When it was last written, if that is known.
    pub modified: Option<SystemTime>,
}

impl Plan {
    /// Reads as much of `layout` as the verdicts depend on, and changes nothing. `now` matters only
    /// to a policy that keeps a period.
    pub fn new(layout: &Layout, policy: &Policy, now: SystemTime) -> Result<Plan, Error> {
        Plan::unless_stopped(layout, policy, now, &AtomicBool::new(false))
    }

    pub(crate) fn unless_stopped(
        layout: &Layout,
        policy: &Policy,
        now: SystemTime,
        stop: &AtomicBool,
    ) -> Result<Plan, Error> {
        let listing = layout.list()?;
        let survey = Survey::new(layout, &listing, policy.limits, stop);
        let (horizon, clock_jump) = match policy.period {
            Some(period) => survey.zxid_at(period, now)?,
            None => (None, None),
        };
        let horizon = horizon.into_iter().chain(policy.spared_from).min();
        let decision = rules::decide(&survey, policy.count(), horizon)?;
        // Looked at only now, since a server may have finished a snapshot as it was being read.
        let paths = listing.data_files().map(|file| &file.path);
        let mut files: Vec<_> =
            paths.chain(&listing.strays).map(|path| PlannedFile::look_at(path)).collect();
        for (file, &reason) in files.iter_mut().zip(decision.snapshots.iter().chain(&decision.logs))
        {
            file.reason = reason;
        }
        let planned = |good: &DataFile| files.iter().find(|file| file.path == good.path).cloned();
        let relied_on = decision.good.iter().filter_map(planned).collect();
        Ok(Plan { layout: layout.clone(), files, relied_on, notes: decision.notes, clock_jump })
    }

    /// Every file: the snapshots and then the logs, each oldest first, and then all others.
    pub fn files(&self) -> &[PlannedFile] {
        &self.files
    }

    /// The files to delete, in the order in which they go.
    pub fn deletions(&self) -> impl Iterator<Item = &PlannedFile> {
        self.files.iter().filter(|file| file.verdict() == Verdict::Delete)
    }

    /// Keeps those of the [deletions](Self::deletions) for which `is_spared`. Spare the newest, so that
    /// no snapshot stays without its logs.
    pub fn spare(&mut self, is_spared: impl Fn(&Path) -> bool) {
        let doomed = self.files.iter_mut().filter(|file| file.verdict() == Verdict::Delete);
        doomed
            .filter(|file| is_spared(&file.path))
            .for_each(|file| file.reason = Reason::Precaution);
    }

    /// Whether some folder lacks the room for one more file like those in it.
    pub fn is_nearly_full(&self) -> bool {
        self.files.iter().any(|file| free_space(&file.path).is_some_and(|free| free < file.bytes))
    }

    /// What was found amiss.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The sign of a wrong clock that makes the start of the period uncertain.
    pub fn clock_jump(&self) -> Option<ClockJump> {
        self.clock_jump
    }

    /// All that calls for attention, in words: such [notes](Self::notes), and a [jump](Self::clock_jump).
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let notes = self.notes.iter().filter(|note| note.is_warning()).map(Note::to_string);
        let kept = |jump| format!("{jump}; all that may belong to the period is kept");
        notes.chain(self.clock_jump.map(kept))
    }
}

impl PlannedFile {
    /// Whether it is kept or deleted.
    pub fn verdict(&self) -> Verdict {
        self.reason.verdict()
    }

    pub(crate) fn look_at(path: &Path) -> PlannedFile {
        let metadata = path.symlink_metadata().ok();
        PlannedFile {
            path: path.to_owned(),
            reason: Reason::NotData,
            bytes: metadata.as_ref().map_or(0, space_held),
            modified: metadata.and_then(|metadata| metadata.modified().ok()),
        }
    }
}
