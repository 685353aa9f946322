//! Mending what a crash left in a directory.

use std::path::Path;

use zkstore_fs::{Disk, Input, Listing, ReadMode, SetAside};
use zkstore_log::{End, EndKind, Location, cut_at, first_logged_zxid, is_power_cut};
use zkstore_restore::{ErrorKind, Note, Report, SkipReason};

use crate::{Error, OpenReport, Options};

/// Where the damage is, if a power cut during our own writing explains it.
pub(crate) fn hole_left_by_power_cut(
    error: &zkstore_restore::Error,
    listing: &Listing,
) -> Option<Location> {
    let ErrorKind::Log(zkstore_log::Error {
        kind: zkstore_log::ErrorKind::Damaged(_),
        location: Some(location),
        ..
    }) = &error.kind
    else {
        return None;
    };
    let last_log = listing.logs.last().filter(|log| log.path == *location.file)?;
    // A snapshot ends the log before it with a sync.
    let was_open = listing.snapshots.iter().all(|snapshot| snapshot.zxid < last_log.zxid);
    (was_open && is_power_cut(location).ok()?).then(|| location.clone())
}

/// A killed process leaves writes that can be read but are not yet on disk. History must not be
/// built on them until they are.
pub(crate) fn make_durable(options: &Options, report: &Report) -> Result<(), Error> {
    let (disk, layout) = (&*options.disk, options.layout());
    let listing = layout.list()?;
    let newest_logs =
        report.logs.last().into_iter().chain(listing.logs.last().map(|log| &log.path));
    for path in report.base.iter().map(|base| &base.path).chain(newest_logs) {
        disk.sync_file(path)?;
    }
    for folder in [layout.snapshot_dir(), layout.log_dir()] {
        disk.sync_dir(folder).map_err(zkstore_fs::Error::io("sync", folder))?;
    }
    Ok(())
}

/// Takes out of use whatever would clash with the history to come.
pub(crate) fn tidy(options: &Options, report: &OpenReport) -> Result<Vec<SetAside>, Error> {
    let (disk, mut kept) = (&*options.disk, Vec::new());
    // These hold parts of transactions whose zxids are about to be given out again.
    for skipped in
        report.restore.skipped.iter().filter(|skipped| {
            !matches!(skipped.reason, SkipReason::Unusable(_) | SkipReason::LacksAcl)
        })
    {
        kept.push(SetAside::move_file(disk, &skipped.path)?);
    }
    for path in
        report.restore.notes.iter().filter_map(holds_other_history).filter(|path| path.exists())
    {
        kept.push(SetAside::move_file(disk, path)?);
    }
    let torn_tails = report.restore.notes.iter().filter_map(|note| match note {
        Note::Log(zkstore_log::Note::Passed(End {
            location, kind: EndKind::Torn { .. }, ..
        })) => Some(location),
        _ => None,
    });
    for location in torn_tails.chain(&report.power_cut).filter(|location| location.file.exists()) {
        kept.push(cut_tail(disk, location)?);
    }
    // ZooKeeper refuses a log with no header, and the next log may need this one's name.
    for log in options.layout().list()?.logs.iter().rev() {
        if first_logged_zxid(&log.path)?.is_some() {
            break;
        }
        kept.push(SetAside::move_file(disk, &log.path)?);
    }
    Ok(kept)
}

/// The file that a note is about, if it holds transactions that are not ours under zxids to come.
fn holds_other_history(note: &Note) -> Option<&Path> {
    match note {
        Note::LaterInSnapshot { file: path, .. } | Note::LaterInStray { file: path, .. } => {
            Some(path)
        }
        Note::LeftOut(records) if records.is_whole_log() => Some(&records.location.file),
        _ => None,
    }
}

fn cut_tail(disk: &dyn Disk, location: &Location) -> Result<SetAside, Error> {
    let end = Input::open(&location.file, ReadMode::Buffered)?.data_end(location.offset)?;
    let kept = SetAside::copy_range(disk, &location.file, location.offset..end)?;
    cut_at(disk, location)?;
    Ok(kept)
}
