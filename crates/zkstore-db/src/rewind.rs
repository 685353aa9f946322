//! Replacing history: truncation, and installing a leader's state. The caller holds the `saving`
//! lock and the log's.

use std::sync::atomic::Ordering;

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, Listing, SetAside};
use zkstore_history::History;
use zkstore_log::{LogWriter, ReadOptions, truncate_after};
use zkstore_restore::{ErrorKind, Restored, SkipReason, restore};
use zkstore_tree::{Tree, View};

use crate::engine::{Engine, log_writer};
use crate::open::refuse_unproven;
use crate::{Error, snapshots};

pub(crate) fn truncate(engine: &Engine, log: &mut LogWriter, zxid: Zxid) -> Result<Zxid, Error> {
    engine.fatal(log.roll())?;
    let mut unapplied = engine.unapplied.lock();
    let listing = engine.layout.list()?;
    let applied = engine.tree.read().zxid();
    if applied > zxid {
        let mut earlier = restore_up_to(engine, &listing, zxid)?;
        earlier.tree.keep_digest_in(engine.options.snapshot.digest.unwrap_or_default());
        refuse_unproven(&earlier.report)?;
        engine.fatal(retire_snapshots(engine, &listing, &earlier))?;
        // The old tree is freed once readers have the new one.
        let _old = std::mem::replace(&mut *engine.tree.write(), earlier.tree);
    }
    engine.fatal(cut_logs(engine, zxid))?;

    unapplied.retain(|(appended, _)| *appended <= zxid);
    let last = unapplied.back().map_or_else(|| engine.tree.read().zxid(), |(last, _)| *last);
    *log = log_writer(&engine.options, last);
    tracing::info!(zxid = %last, "truncated the history");
    Ok(last)
}

pub(crate) fn install(engine: &Engine, log: &mut LogWriter, mut tree: Tree) -> Result<(), Error> {
    tree.keep_digest_in(engine.options.snapshot.digest.unwrap_or_default());
    engine.fatal(log.roll())?;
    // After a failure either state may be the one on disk, so the old one cannot go on.
    engine.fatal(replace_files(engine, &tree))?;

    let mut unapplied = engine.unapplied.lock();
    unapplied.clear();
    *log = log_writer(&engine.options, tree.zxid());
    let _old = std::mem::replace(&mut *engine.tree.write(), tree);
    engine.has_database.store(true, Ordering::Release);
    Ok(())
}

/// Each step leaves a directory that restores, though the old history may not lead to `new` at all.
fn replace_files(engine: &Engine, new: &View) -> Result<(), Error> {
    let write_and_retire_rivals = |view: &View| {
        let written = snapshots::write(engine, view)?;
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

/// The state at `zxid`, or at the last transaction before it.
fn restore_up_to(engine: &Engine, listing: &Listing, zxid: Zxid) -> Result<Restored, Error> {
    let at = |zxid: Option<Zxid>| restore(listing, &engine.options.for_restore().at(zxid), &mut ());
    match at(Some(zxid)) {
        Err(error) if matches!(error.kind, ErrorKind::NoSuchZxid(_)) => Ok(at(error.last_good)?),
        restored => Ok(restored?),
    }
}

/// Works from the newest back, so that a crash at any step leaves a directory that restores.
fn retire_snapshots(engine: &Engine, listing: &Listing, earlier: &Restored) -> Result<(), Error> {
    let reaches_past = |snapshot: &&DataFile| {
        let mut skipped =
            earlier.report.skipped.iter().filter(|skipped| skipped.path == snapshot.path);
        snapshot.zxid > earlier.tree.zxid()
            || skipped.any(|skipped| matches!(skipped.reason, SkipReason::PastTarget))
    };
    for snapshot in listing.snapshots.iter().rev().filter(reaches_past) {
        // One that a leader sent bridges a gap, so the logs after it must go before it does.
        if snapshot.zxid > earlier.tree.zxid() && is_exact(engine, snapshot) {
            cut_logs(engine, snapshot.zxid)?;
        }
        SetAside::move_file(engine.disk(), &snapshot.path)?;
    }
    if earlier.report.base.is_none() {
        // ZooKeeper does not start on logs alone.
        snapshots::write(engine, &earlier.tree)?;
    }
    Ok(())
}

fn is_exact(engine: &Engine, snapshot: &DataFile) -> bool {
    zkstore_snapshot::verify(&snapshot.path, engine.options.limits)
        .is_ok_and(|summary| !summary.is_fuzzy())
}

fn cut_logs(engine: &Engine, zxid: Zxid) -> Result<(), Error> {
    let options = ReadOptions::default().limits(engine.options.limits);
    let history = History::new(&engine.layout.list()?, options);
    // Logs may overlap or be misnamed, so each is cut by what it holds, the latest first.
    for log in history.logs_that_may_pass(zxid).into_iter().rev() {
        truncate_after(engine.disk(), &[log], zxid)?;
    }
    Ok(())
}
