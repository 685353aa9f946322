//! The cases in which no reader can know the truth, because a healthy server could have left the
//! very same files. `docs/history.md` lists them for users.

use zkstore_format::{FileName, Op, Txn, Zxid};

use super::files::{File, Files, Record, leading_records, zxid_of};
use super::fingerprint::Fingerprint;
use super::trial::{Trial, reach_of};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum BlindSpot {
    /// The state is a true one of the cluster that some files came from. Nothing in a file says which
    /// of two clusters a directory is meant for.
    AnotherClustersState,
    /// An epoch's last records are gone with no trace, and there are no digests. A follower that joins
    /// a new leader leaves just such logs.
    EpochEndWithoutDigests,
    /// An older snapshot stands under the name that opens a later epoch. A leader can send just that.
    OldTreeOpensEpoch,
    /// A snapshot that does not say where it ends has a later name, and no log goes past what it holds.
    /// A follower that was sent a snapshot after many sessions came and went has just such files.
    RenamedPastTheLogs,
    /// The files of two clusters join, and what follows the join has no digests and changes no node. A
    /// server that had those sessions could have logged the same.
    OnlySessionsFollow,
}

impl BlindSpot {
    /// Why a reader cannot know that `state` is not a true one.
    pub(super) fn of(trial: &Trial<'_>, state: Fingerprint) -> Option<BlindSpot> {
        if trial.is_true(state) {
            return None;
        }
        let has_foreign_files = trial.files.by_name.values().any(|file| file.is_foreign);
        if has_foreign_files && trial.stranger.had(state) {
            return Some(BlindSpot::AnotherClustersState);
        }
        if has_foreign_files && only_sessions_follow(trial, state) {
            return Some(BlindSpot::OnlySessionsFollow);
        }
        let is_misnamed = |(name, file): &(FileName, &File)| {
            matches!(name, FileName::Snapshot(..)) && name.to_string() != file.born_as
        };
        let mut misnamed = trial.files.data_files().filter(is_misnamed);
        match misnamed.find(|(name, _)| zxid_of(*name) == state.zxid) {
            Some(_) if state.zxid.counter() == 0 => Some(BlindSpot::OldTreeOpensEpoch),
            _ if trial.cluster.has_digests => None,
            Some((_, file)) if outlasts_the_logs(trial, file) => {
                Some(BlindSpot::RenamedPastTheLogs)
            }
            _ => lacks_an_epochs_end(trial, state).then_some(BlindSpot::EpochEndWithoutDigests),
        }
    }

    /// Whether the files still give a reason for doubt, which a restore must pass on.
    pub(super) fn calls_for_warning(self) -> bool {
        matches!(self, BlindSpot::EpochEndWithoutDigests | BlindSpot::OldTreeOpensEpoch)
    }

    pub(super) fn row(self) -> &'static str {
        match self {
            BlindSpot::AnotherClustersState => "no reader can tell: another cluster's own state",
            BlindSpot::EpochEndWithoutDigests => {
                "no reader can tell: an epoch lost its end, with no digests"
            }
            BlindSpot::OnlySessionsFollow => {
                "no reader can tell: only sessions follow another cluster's file"
            }
            BlindSpot::OldTreeOpensEpoch => "no reader can tell: an old tree opens a later epoch",
            BlindSpot::RenamedPastTheLogs => {
                "no reader can tell: a snapshot with no digest was renamed past the logs"
            }
        }
    }
}

/// Whether `state` lies in a log with no digests, before that log's first change to a node.
fn only_sessions_follow(trial: &Trial<'_>, state: Fingerprint) -> bool {
    let changes_nothing = |record: &Record<'_>| {
        let is_bare = |txn: Txn<'_>| {
            txn.digest.is_none() && matches!(txn.op, Op::CreateSession { .. } | Op::Error { .. })
        };
        Txn::decode(record.payload).is_ok_and(is_bare)
    };
    let mut logs = trial.files.logs();
    logs.any(|(_, log)| {
        leading_records(&log.bytes)
            .take_while(changes_nothing)
            .any(|record| record.zxid == state.zxid)
    })
}

/// Whether the snapshot shows the last change to a node that the cluster's own logs still have.
fn outlasts_the_logs(trial: &Trial<'_>, snapshot: &File) -> bool {
    let logs = trial.files.logs().filter(|(_, log)| !log.is_foreign);
    let mut records = logs.flat_map(|(_, log)| leading_records(&log.bytes));
    let changes_nodes =
        |payload: &[u8]| Txn::decode(payload).is_ok_and(|txn| txn.op.path().is_some());
    let reach = reach_of(snapshot).unwrap_or_default();
    !records.any(|record| record.zxid > reach && changes_nodes(record.payload))
}

/// Whether the last transaction of an epoch before that of `state` has gone from the logs.
fn lacks_an_epochs_end(trial: &Trial<'_>, state: Fingerprint) -> bool {
    let has = |files: &Files, zxid: Zxid| {
        files.logs().any(|(_, log)| leading_records(&log.bytes).any(|record| record.zxid == zxid))
    };
    let mut ends =
        (1..=state.zxid.epoch()).map(|epoch| trial.cluster.last_up_to(Zxid::new(epoch, 0)));
    ends.any(|end| has(&trial.member.files, end) && !has(&trial.files, end))
}
