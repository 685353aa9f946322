use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use derive_setters::Setters;
use zkstore_check::State;
use zkstore_format::{Compression, FileName, Limits, Zxid};
use zkstore_fs::{AtomicFile, ChangeDetector, Layout, free_space, space_held};
use zkstore_restore::{
    Certainty, Note, Recovery, Restored, SaveOptions, Selection, restore, saved_size,
};
use zkstore_tree::Tree;

use super::needs;
use crate::Error;
use crate::rehearsal::read_all;

/// How a directory is compacted.
#[derive(Debug, Clone, Copy, Default, Setters)]
pub struct CompactOptions {
    /// Sets how the snapshot is compressed. With `None` it is like the one that a restore starts from.
    #[setters(into)]
    compression: Option<Compression>,
    /// Sets the sizes past which a file is not read.
    limits: Limits,
    /// Goes on where nothing can tell whether a server is using the directory. One that is seen still
    /// stops it.
    server_stopped: bool,
    /// Also compacts a state that is unproven, which then looks exact. One that a file speaks against is
    /// still refused.
    best_effort: bool,
    /// Sets the server that must read the snapshot.
    server: zkstore_check::Options,
    /// Spares a replay of the whole history, for a caller who does not ask what is [lost](Compaction::lost).
    #[setters(skip)]
    pub(crate) ignores_lost: bool,
}

/// A file, and the space that it takes on its disk.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SizedFile {
    /// Where it is.
    pub path: PathBuf,
    /// Its bytes. Sparse padding takes none, and nor does a file that has another hard link.
    pub bytes: u64,
}

/// A plan to replace all snapshots and logs by one exact snapshot of the latest state.
///
/// Carried out, it deletes the [useless](Self::useless) files, writes and verifies the
/// [snapshot](Self::snapshot), and only then deletes the files that this [covers](Self::covered).
/// So the latest state can be restored at every step.
#[derive(Debug)]
pub struct Compaction {
    pub(super) layout: Layout,
    pub(super) restoring: zkstore_restore::Options,
    pub(super) server_stopped: bool,
    pub(super) changes: ChangeDetector,
    pub(super) tree: Tree,
    pub(super) state: State,
    pub(super) format: SaveOptions,
    /// The snapshot that a restore starts from, and the logs that it replays.
    pub(super) needed: Vec<SizedFile>,
    pub(super) useless: Vec<SizedFile>,
    pub(super) snapshot: Option<SizedFile>,
    lost: Vec<RangeInclusive<Zxid>>,
    notes: Vec<Note>,
}

impl Compaction {
    /// Makes the plan, and changes nothing. It fails if the state cannot be restored, or if any file
    /// may hold something that the state lacks.
    pub fn plan(layout: &Layout, options: &CompactOptions) -> Result<Compaction, Error> {
        let changes = ChangeDetector::new(layout)?;
        let directory = read_all(layout, options.limits)?;
        let restoring = directory.restore_options();

        let restored = directory.restore(Recovery::default(), &mut Selection::default())?;
        let least = if options.best_effort { Certainty::Unproven } else { Certainty::Exact };
        let base = needs::base_unless_in_doubt(&restored, &directory, least)?;
        let state = State::of(&restored.tree);
        let needed = needs::needed_files(&base, &directory, &restored.report);
        let mut format = options.server.readable(SaveOptions::like(&restored.report));
        format.compression = options.compression.unwrap_or(base.summary.compression);
        let notes = restored.report.notes.clone();
        drop(restored);
        // This replays the whole history, so it waits until no other tree is in memory.
        let restorable = if options.ignores_lost { Vec::new() } else { directory.restorable() };

        // That the state comes out the same without the other files is the proof that they are useless.
        let Restored { tree, .. } = restore(&needed, &restoring, &mut Selection::default())?;
        if tree.fingerprint() != state.fingerprint {
            return Err(if changes.has_changed()? { Error::Changed } else { Error::Unverified });
        }
        let needed = Vec::from_iter(needed.data_files().map(|file| file.path.clone()));
        // Snapshots go before logs, so that none is ever left without the logs that it needs.
        let all = directory.survey.history().listing().data_files().map(|file| file.path.clone());
        let useless = AtomicFile::leftovers(layout)?
            .into_iter()
            .chain(all.filter(|path| !needed.contains(path)));

        let zxid = tree.zxid();
        let mut snapshot = None;
        if (base.summary.zxid, base.summary.compression) != (zxid, format.compression) {
            let path = layout
                .snapshot_dir()
                .join(FileName::Snapshot { zxid, compression: format.compression }.to_string());
            snapshot = Some(SizedFile { path, bytes: saved_size(&tree, &format)? });
        }
        let before_latest = |zxids: RangeInclusive<Zxid>| {
            let last = (*zxids.end()).min(zxid.previous());
            (*zxids.start() < zxid).then_some(*zxids.start()..=last)
        };
        Ok(Compaction {
            layout: layout.clone(),
            restoring,
            server_stopped: options.server_stopped,
            changes,
            tree,
            state,
            format,
            useless: useless.map(SizedFile::of).collect(),
            needed: needed.into_iter().map(SizedFile::of).collect(),
            snapshot,
            lost: restorable.into_iter().filter_map(before_latest).collect(),
            notes,
        })
    }

    /// The latest state, which is the one that stays.
    pub fn state(&self) -> State {
        self.state
    }

    /// The files that the latest state does not need, in the order in which they are deleted.
    pub fn useless(&self) -> &[SizedFile] {
        &self.useless
    }

    /// The snapshot to write, unless the directory has just that one already.
    pub fn snapshot(&self) -> Option<&SizedFile> {
        self.snapshot.as_ref()
    }

    /// The files that are deleted once the new snapshot has been verified.
    pub fn covered(&self) -> &[SizedFile] {
        if self.snapshot.is_some() { &self.needed } else { &[] }
    }

    /// The zxids whose states can be restored now, but not afterwards.
    pub fn lost(&self) -> &[RangeInclusive<Zxid>] {
        &self.lost
    }

    /// What a restore notes now, such as a torn tail. The files that show it will be gone.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The files that earlier repairs have set aside. They take space, but it never deletes them.
    pub fn set_aside(&self) -> Vec<SizedFile> {
        SizedFile::set_aside_in(&self.layout)
    }

    /// Makes it write nothing, and delete only those useless files that are not spared.
    pub(crate) fn only_delete(&mut self, is_spared: impl Fn(&Path) -> bool) {
        self.snapshot = None;
        self.useless.retain(|file| !is_spared(&file.path));
    }

    /// How many more free bytes the new snapshot is expected to need, once the useless files are gone.
    pub fn missing_space(&self) -> u64 {
        let folder = self.layout.snapshot_dir();
        let frees_that_disk = |file: &&SizedFile| {
            file.path.parent().is_some_and(|dir| zkstore_fs::on_one_disk(dir, folder))
        };
        let freed: u64 = self.useless.iter().filter(frees_that_disk).map(|file| file.bytes).sum();
        let room = free_space(folder).unwrap_or(u64::MAX).saturating_add(freed);
        self.snapshot.as_ref().map_or(0, |snapshot| snapshot.bytes.saturating_sub(room))
    }
}

impl SizedFile {
    pub(crate) fn set_aside_in(layout: &Layout) -> Vec<SizedFile> {
        needs::set_aside(layout).into_iter().map(SizedFile::of).collect()
    }

    pub(crate) fn of(path: PathBuf) -> SizedFile {
        SizedFile { bytes: path.symlink_metadata().as_ref().map_or(0, space_held), path }
    }
}
