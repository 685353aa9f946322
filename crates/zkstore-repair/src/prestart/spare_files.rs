//! Choosing the fewest files that make room, and the least valuable first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

use zkstore_check::{Code, Report};
use zkstore_format::Zxid;
use zkstore_fs::{Disk, Layout, Listing, Takeover};
use zkstore_retention::Policy;

use super::room::Room;
use crate::{Action, CompactOptions, Compaction, Error, SizedFile, StartOptions, Step};

/// Files that a compaction or a purge would delete, and that must go.
#[derive(Debug)]
pub(super) struct SpareFiles {
    files: Vec<SizedFile>,
    means: Means,
}

#[derive(Debug)]
enum Means {
    Compaction(Box<Compaction>),
    /// A purge still works where a compaction finds too much in doubt.
    Purge(zkstore_retention::Plan),
}

impl SpareFiles {
    /// There are none if there is room enough. It fails if even all of them would not let the server start.
    pub(super) fn choose(
        layout: &Layout,
        report: &Report,
        mut room: Room,
        options: &StartOptions,
    ) -> Result<Option<SpareFiles>, Error> {
        if room.is_ample() {
            return Ok(None);
        }
        let mut means = Means::find(layout, options)?;
        let mut files = enough(means.deletions(), &layout.list()?, report, &mut room);
        let chosen = BTreeSet::from_iter(files.iter().map(|file| file.path.clone()));
        let is_spared = |path: &Path| !chosen.contains(path);
        match &mut means {
            // A member with no log cannot drop what was never committed, so this is the last resort.
            Means::Compaction(all) if room.lack().is_some() && all.missing_space() == 0 => {
                files = [all.useless(), all.covered()].concat();
                all.covered().iter().for_each(|file| room.delete(file));
                all.snapshot().into_iter().for_each(|file| room.write(file));
            }
            Means::Compaction(compaction) => compaction.only_delete(is_spared),
            Means::Purge(purge) => purge.spare(is_spared),
        }
        let Some((folder, missing)) = room.lack() else {
            return Ok((!files.is_empty()).then_some(SpareFiles { files, means }));
        };
        let kept = SizedFile::set_aside_in(layout).into_iter().filter(|file| file.bytes > 0);
        let mut set_aside = Vec::from_iter(kept.map(|file| (file.path, file.bytes)));
        set_aside.sort_by_key(|&(_, bytes)| Reverse(bytes));
        Err(Error::NoRoom { folder: folder.to_owned(), missing, set_aside })
    }

    pub(super) fn steps(&self) -> Vec<Step> {
        let written = match &self.means {
            Means::Compaction(compaction) => compaction.snapshot(),
            Means::Purge(_) => None,
        };
        let write = |file: &SizedFile| {
            Step::new(
                Action::WriteSnapshot,
                &file.path,
                "it takes the place of all snapshots and logs",
            )
        };
        let delete = |file: &SizedFile| {
            let why = format!(
                "the disk is full, and the latest state does not need these {} bytes",
                file.bytes
            );
            Step::new(Action::Delete, &file.path, why)
        };
        written.map(write).into_iter().chain(self.files.iter().map(delete)).collect()
    }

    pub(super) fn delete(
        self,
        disk: &dyn Disk,
        layout: &Layout,
        server_stopped: bool,
    ) -> Result<(), Error> {
        match self.means {
            Means::Compaction(compaction) => compaction.apply(disk).map(drop),
            Means::Purge(purge) => {
                let _takeover = Takeover::begin(layout, server_stopped)?;
                purge.carry_out(disk)?.failures.pop().map_or(Ok(()), |failure| Err(failure.into()))
            }
        }
    }
}

impl Means {
    fn find(layout: &Layout, options: &StartOptions) -> Result<Means, Error> {
        let limits = options.server.read_limits();
        let mut compact = CompactOptions::default().limits(limits).server(options.server);
        compact.ignores_lost = true;
        Ok(match Compaction::plan(layout, &compact.server_stopped(options.server_stopped)) {
            Ok(compaction) => Means::Compaction(compaction.into()),
            Err(_) => Means::Purge(zkstore_retention::Plan::new(
                layout,
                &Policy::default().limits(limits),
                SystemTime::now(),
            )?),
        })
    }

    fn deletions(&self) -> Vec<SizedFile> {
        match self {
            Means::Compaction(compaction) => compaction.useless().to_vec(),
            Means::Purge(purge) => {
                purge.deletions().map(|file| SizedFile::of(file.path.clone())).collect()
            }
        }
    }
}

/// First come those of the `spare` files that hold no state, and then the oldest. A snapshot comes before
/// the logs that it needs, so whatever stays can still be restored.
fn enough(
    mut spare: Vec<SizedFile>,
    all: &Listing,
    report: &Report,
    room: &mut Room,
) -> Vec<SizedFile> {
    let mut ages: BTreeMap<&Path, (Zxid, bool)> = BTreeMap::new();
    for (index, log) in all.logs.iter().enumerate() {
        let end = all.logs.get(index + 1).map_or(Zxid(u64::MAX), |next| next.zxid.previous());
        ages.insert(&log.path, (end, false));
    }
    ages.extend(all.snapshots.iter().map(|file| (&*file.path, (file.zxid, true))));
    let unusable = report
        .findings
        .iter()
        .filter(|found| matches!(found.code, Code::SnapshotUnfinished | Code::SnapshotDamaged));
    unusable.filter_map(|found| found.file.as_deref()).for_each(|path| _ = ages.remove(path));
    spare.sort_by_key(|file| ages.get(&*file.path).copied());

    let (mut chosen, mut passed) = (Vec::new(), Vec::new());
    for file in spare {
        let is_snapshot = ages.get(&*file.path).map(|&(_, is_snapshot)| is_snapshot);
        if room.is_short_at(&file.path) {
            // The older snapshots on the other disk are of no use without this log.
            let stranded =
                if is_snapshot == Some(false) { std::mem::take(&mut passed) } else { Vec::new() };
            for file in stranded.into_iter().chain([file]) {
                room.delete(&file);
                chosen.push(file);
            }
        } else if is_snapshot == Some(true) {
            passed.push(file);
        }
    }
    chosen
}
