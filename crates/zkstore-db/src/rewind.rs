//! Replacing history: truncation, and installing a leader's state. The caller has paused the cleaner.

use std::mem;
use std::sync::atomic::Ordering;

use parking_lot::MutexGuard;
use zkstore_format::Zxid;
use zkstore_fs::{DataFile, SetAside};
use zkstore_history::History;
use zkstore_log::{LogWriter, cut_after};
use zkstore_restore::{Restored, SkipReason, Skipped};
use zkstore_tree::{Tree, View};

use crate::engine::{Engine, Planner};
use crate::log_index::Rewind;
use crate::past::restore_up_to;
use crate::{Error, snapshot_file};

/// A store in which nothing is being planned, written or saved, and all that was is durable.
struct Standstill<'e> {
    engine: &'e Engine,
    _saving: MutexGuard<'e, ()>,
    planner: MutexGuard<'e, Planner>,
    log: MutexGuard<'e, LogWriter>,
}

impl<'e> Standstill<'e> {
    fn of(engine: &'e Engine) -> Result<Self, Error> {
        let (_saving, planner) = (engine.saving.lock(), engine.planner.lock());
        let mut log = engine.log.lock();
        engine.roll(&mut log)?;
        engine.apply_durable_requests(planner.last)?;
        Ok(Standstill { engine, _saving, planner, log })
    }

    /// After a failure either history may be the one on disk, so the store cannot go on.
    fn rewind(
        mut self,
        rewind: Rewind,
        tree: Option<Tree>,
        change_files: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (engine, mut old_tree) = (self.engine, None);
        let (Rewind::Truncated(last) | Rewind::Installed(last)) = rewind;
        engine.index.rewind(rewind, || {
            engine.health.all_or_poison(change_files)?;
            // The old tree is freed only once readers have the new one.
            old_tree = tree.map(|tree| mem::replace(&mut *engine.tree.write(), tree));
            Ok(())
        })?;
        engine.has_database.store(true, Ordering::Release);
        (*self.planner, *self.log) = (Planner::new(last), engine.options.log_writer(last));
        engine.health.feed.wake();
        Ok(())
    }
}

pub(crate) fn truncate(engine: &Engine, zxid: Zxid) -> Result<Zxid, Error> {
    let standstill = Standstill::of(engine)?;
    let unapplied_last = {
        // Under this lock, a call to `apply` has either passed `zxid` or can no longer do so.
        let tree = engine.tree.read();
        let unapplied = &mut engine.backlog.lock().unapplied;
        (tree.zxid() <= zxid).then(|| {
            unapplied.truncate(zxid);
            unapplied.last().map_or(tree.zxid(), |(last, _)| last)
        })
    };
    let last = match unapplied_last {
        Some(last) => {
            let change_files =
                || retire_snapshots(engine, last, &[]).and_then(|()| cut_logs(engine, last));
            standstill.rewind(Rewind::Truncated(last), None, change_files)?;
            last
        }
        None => truncate_applied(standstill, zxid)?,
    };
    tracing::info!(zxid = %last, "truncated the history");
    Ok(last)
}

fn truncate_applied(standstill: Standstill<'_>, zxid: Zxid) -> Result<Zxid, Error> {
    let engine = standstill.engine;
    let Restored { mut tree, report, .. } = restore_up_to(&engine.options, zxid, &mut ())?;
    tree.keep_digest_in(engine.options.snapshot.digest.unwrap_or_default());
    let (last, view) = (tree.zxid(), report.base.is_none().then(|| tree.freeze()));
    if last != zxid {
        // That is the state at `zxid` only if no transaction is missing in between.
        engine.index.at_or_before(zxid)?;
    }
    engine.backlog.lock().unapplied.truncate(last);
    standstill.rewind(Rewind::Truncated(last), Some(tree), || {
        retire_snapshots(engine, last, &report.skipped)?;
        // ZooKeeper does not start on logs alone.
        view.map(|view| snapshot_file::write(engine, &view)).transpose()?;
        cut_logs(engine, last)
    })?;
    Ok(last)
}

pub(crate) fn install(engine: &Engine, mut tree: Tree) -> Result<(), Error> {
    tree.keep_digest_in(engine.options.snapshot.digest.unwrap_or_default());
    let (standstill, new) = (Standstill::of(engine)?, tree.freeze());
    let (applied, unapplied) = {
        let tree = engine.tree.read();
        (tree.zxid(), mem::take(&mut engine.backlog.lock().unapplied))
    };
    let leads_to_new = unapplied.iter().any(|(zxid, _)| zxid == new.zxid());
    standstill.rewind(Rewind::Installed(new.zxid()), Some(tree), || {
        // Without this, a tree that lacks what the logs built would be refused as one that was replaced.
        engine.options.origin(Some(new.zxid())).write(engine.disk(), &engine.layout)?;
        replace_files(engine, &new)?;
        // These may never have been committed, and must not pass for history later.
        let may_be_abandoned = unapplied.last().is_some() && !leads_to_new;
        if may_be_abandoned { cut_logs(engine, applied) } else { Ok(()) }
    })
}

/// Each step leaves a directory that restores, though the old history may not lead to `new` at all.
fn replace_files(engine: &Engine, new: &View) -> Result<(), Error> {
    let write_and_retire_rivals = |view: &View| {
        let written = snapshot_file::write(engine, view)?;
        for rival in engine.layout.list()?.snapshots.iter().rev() {
            if rival.zxid >= new.zxid() && rival.path != written {
                SetAside::move_file(engine.disk(), &rival.path)?;
            }
        }
        Ok(())
    };
    let old = engine.tree.read().freeze();
    if old.zxid() > new.zxid() {
        // An exact snapshot needs no logs, so it holds the old state while they are cut.
        write_and_retire_rivals(&old)?;
    }
    cut_logs(engine, new.zxid())?;
    write_and_retire_rivals(new)
}

/// Works from the newest back, so that a crash at any step leaves a directory that restores.
fn retire_snapshots(engine: &Engine, last: Zxid, skipped: &[Skipped]) -> Result<(), Error> {
    let reaches_past = |snapshot: &&DataFile| {
        let mut skipped = skipped.iter().filter(|skipped| skipped.path == snapshot.path);
        snapshot.zxid > last
            || skipped.any(|skipped| matches!(skipped.reason, SkipReason::PastTarget))
    };
    for snapshot in engine.layout.list()?.snapshots.iter().rev().filter(reaches_past) {
        // One that a leader sent bridges a gap, so the logs after it must go before it does.
        let verify = || zkstore_snapshot::verify(&snapshot.path, engine.options.limits);
        if snapshot.zxid > last && verify().is_ok_and(|summary| !summary.is_fuzzy()) {
            cut_logs(engine, snapshot.zxid)?;
        }
        SetAside::move_file(engine.disk(), &snapshot.path)?;
    }
    Ok(())
}

fn cut_logs(engine: &Engine, zxid: Zxid) -> Result<(), Error> {
    let history = History::new(&engine.layout.list()?, engine.options.for_reading());
    // Logs may overlap or be misnamed, so each is cut by what it holds, the latest first.
    for log in history.logs_that_may_pass(zxid).into_iter().rev() {
        cut_after(engine.disk(), &log, zxid)?;
    }
    Ok(())
}
