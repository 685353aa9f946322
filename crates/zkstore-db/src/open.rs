//! The steps of opening a directory.

use std::path::PathBuf;
use std::time::SystemTime;

use zkstore_format::Zxid;
use zkstore_fs::{AtomicFile, Origin, Ownership, Takeover, parent_of};
use zkstore_log::millis_since_1970;
use zkstore_restore::{Listener, restore};
use zkstore_tree::{Tree, View};

use crate::commit_point::UpTo;
use crate::engine::Engine;
use crate::mend::{hole_left_by_power_cut, make_durable, tidy};
use crate::open_report::Recovered;
use crate::{Error, OpenReport, Options, commit_point, folders, snapshots};

/// The file by which an operator allows a fresh tree when `db.autocreate` is off.
const INITIALIZE: &str = "initialize";

pub(crate) fn prepare_directories(options: &Options) -> Result<Takeover, Error> {
    folders::refuse_wrong_ones(options)?;
    let (disk, layout) = (&*options.disk, options.layout());
    let folders = [layout.snapshot_dir(), layout.log_dir()];
    for folder in folders.into_iter().filter(|folder| !folder.is_dir()) {
        if !options.datadir_autocreate {
            return Err(zkstore_fs::Error::Missing(folder.to_owned()).into());
        }
        Ownership::of_owner(parent_of(folder)).create_dirs(disk, folder)?;
    }
    let takeover = Takeover::begin(&layout, options.server_stopped)?;
    for leftover in &AtomicFile::leftovers(&layout)? {
        disk.remove(leftover).map_err(zkstore_fs::Error::io("remove", leftover))?;
    }
    // Only trying shows whether a folder can be written.
    for folder in folders {
        AtomicFile::create(disk, &folder.join("probe"), Ownership::default())?;
    }
    Ok(takeover)
}

pub(crate) fn recover(
    options: &Options,
    takeover: &Takeover,
    listener: &mut dyn Listener,
) -> Result<(Recovered, OpenReport), Error> {
    let committed = options.commit_point.unwrap_or(Zxid(u64::MAX));
    let (tree, mut report) = recover_all(options, takeover, &mut UpTo { committed, listener })?;
    if tree.zxid() <= committed {
        return Ok((Recovered { tree, ..Recovered::default() }, report));
    }
    // The whole log had to be replayed to mend and verify it, but that tree is too new.
    let last = tree.zxid();
    drop(tree);
    let saved = report.restore.base.as_ref().map(|base| base.summary.reach);
    let committed = committed.max(saved.unwrap_or_default());
    let recovered = commit_point::recover(options, committed..last, listener)?;
    report.unapplied = recovered.uncommitted.iter().count();
    Ok((recovered, report))
}

fn recover_all(
    options: &Options,
    takeover: &Takeover,
    listener: &mut dyn Listener,
) -> Result<(Tree, OpenReport), Error> {
    let (disk, listing) = (&*options.disk, options.layout().list()?);
    if listing.is_empty() {
        let has_database = options.db_autocreate || initialize_file(options).exists();
        // An earlier start may have failed between making these folders and syncing them.
        disk.sync_parent(options.layout().snapshot_dir())?;
        disk.sync_parent(options.layout().log_dir())?;
        return Ok((Tree::new(), OpenReport { has_database, ..OpenReport::default() }));
    }

    let (restored, power_cut) = match restore(&listing, &options.for_restore(), listener) {
        Ok(restored) => (restored, None),
        Err(error) => {
            // In the log of any other writer, such a hole may have held acknowledged transactions.
            let may_cut = !options.accept.is_sound()
                || matches!(Origin::read(&options.layout()), Some(Origin::Store { .. }));
            let Some(hole) = hole_left_by_power_cut(&error, &listing).filter(|_| may_cut) else {
                return Err(error.into());
            };
            (restore(&listing, &options.for_restore().at(error.last_good), listener)?, Some(hole))
        }
    };

    let mut report = OpenReport {
        has_database: true,
        restore: restored.report,
        power_cut,
        ..OpenReport::default()
    };
    report.restore.notes.iter().for_each(|note| tracing::warn!("{note}"));
    // A server may have started during the restore.
    takeover.check_before_changing(options.layout().log_dir())?;
    make_durable(options, &report.restore)?;
    report.set_aside = tidy(options, &report)?;
    for kept in &report.set_aside {
        tracing::warn!(from = %kept.from.display(), offset = kept.offset, to = %kept.kept_in.display(), "set bytes aside");
    }
    Ok((restored.tree, report))
}

/// Writes `snapshot.0` or the snapshot after loading, and then uses up the `initialize` file.
pub(crate) fn save_first_snapshot(engine: &Engine, report: &OpenReport) -> Result<(), Error> {
    // With no log, only this lets the next start tell an idle store from a forgotten log folder.
    let origin = engine.options.origin(report.restore.listing.installed);
    if report.has_database {
        match origin.write(engine.disk(), &engine.layout) {
            Err(error) if error.is_disk_full() && report.restore.base.is_some() => {}
            written => written?,
        }
    }
    if report.has_database && report.restore.base.is_none() {
        snapshots::save(engine)?;
    } else if engine.options.snapshot_after_load
        && report.restore.transactions > report.unapplied as u64
    {
        // The store works without it, on a full disk too. The failure is in the metrics.
        let _ = snapshots::save(engine);
    }
    let initialize = initialize_file(&engine.options);
    if initialize.exists() {
        engine.disk().remove_durably(&initialize)?;
    }
    Ok(())
}

fn initialize_file(options: &Options) -> PathBuf {
    options.data_log_dir.as_ref().unwrap_or(&options.data_dir).join(INITIALIZE)
}

/// Like ZooKeeper's: the server, 40 bits of the time, and a count. The clock may have gone back, so
/// it is also above that server's open sessions.
pub(crate) fn first_session_id(server: u8, view: &View) -> i64 {
    let by_time =
        i64::from(server) << 56 | (millis_since_1970(SystemTime::now()) & ((1 << 40) - 1)) << 16;
    let open = view.sessions().into_iter().filter(|session| session.id.server() == server);
    open.map(|session| session.id.0.saturating_add(1)).fold(by_time, i64::max)
}
