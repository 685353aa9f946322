//! Restoring the copy before anyone can see it.

use zkstore_fs::{Disk, NewDataDir, NoLogs, Origin};
use zkstore_restore::{self as restore, Listener, Report, Restored};
use zkstore_tree::{Selection, Tree};

use crate::{Error, Options};

pub(crate) struct CopyProof {
    pub(crate) restored: Restored,
    /// Whether ZooKeeper can be trusted to reach the same state from these files, without alarm.
    ///
    /// It refuses logs with no snapshot. And where a fuzzy snapshot names an ACL that its table
    /// lacks, ZooKeeper's replay may give the node another ACL, or throw.
    pub(crate) suits_zookeeper: bool,
}

struct MissingAcls {
    count: usize,
    selection: Selection,
}

impl Listener for MissingAcls {
    fn wants_transactions(&self) -> bool {
        false
    }

    fn started(&mut self, tree: &Tree) {
        self.count = tree.missing_acl_count();
    }

    fn selection(&self) -> Option<Selection> {
        Some(self.selection.clone())
    }
}

pub(crate) fn prove(
    disk: &dyn Disk,
    new: &NewDataDir<'_>,
    of_source: &Report,
    selection: Selection,
    options: &Options,
) -> Result<CopyProof, Error> {
    // If the source's logs may be elsewhere, the copy keeps that doubt.
    if of_source.listing.no_logs == NoLogs::Expected {
        Origin::record_written(disk, &new.layout())?;
    }
    let mut missing = MissingAcls { count: 0, selection };
    let restored = restore::restore(&new.layout().list()?, &options.for_copy(), &mut missing)?;
    let report = &restored.report;
    let suits_zookeeper = report.base.is_some() && missing.count == 0 && !has_false_alarm(report);
    Ok(CopyProof { restored, suits_zookeeper })
}

/// Whether the snapshot's own digest will not match in ZooKeeper, though those logged after it do.
/// A busy server can write a node of a transaction that its trailer has yet to count.
fn has_false_alarm(report: &Report) -> bool {
    let Some(base) = &report.base else { return false };
    let is_behind = base.summary.digest().is_some_and(|(zxid, _)| zxid < base.summary.reach);
    (is_behind || base.has_wrong_digest) && report.digests_verified > 0
}
