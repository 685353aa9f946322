//! The cases in which no reader can know the truth, because a healthy server could have left the
//! very same files. `docs/format.md` lists them for users.

use zkstore_format::{FileName, Zxid};

use super::files::{File, Files, leading_records};
use super::fingerprint::Fingerprint;
use super::trial::Trial;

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
        let is_renamed_to_it = |(name, file): (FileName, &File)| {
            matches!(name, FileName::Snapshot(zxid, _) if zxid == state.zxid)
                && name.to_string() != file.born_as
        };
        if state.zxid.counter() == 0 && trial.files.data_files().any(is_renamed_to_it) {
            return Some(BlindSpot::OldTreeOpensEpoch);
        }
        (!trial.cluster.has_digests && lacks_an_epochs_end(trial, state))
            .then_some(BlindSpot::EpochEndWithoutDigests)
    }

    /// Whether a restore must still warn. Only another cluster's own state can look wholly sound.
    pub(super) fn calls_for_warning(self) -> bool {
        self != BlindSpot::AnotherClustersState
    }

    pub(super) fn row(self) -> &'static str {
        match self {
            BlindSpot::AnotherClustersState => "no reader can tell: another cluster's own state",
            BlindSpot::EpochEndWithoutDigests => {
                "no reader can tell: an epoch lost its end, with no digests"
            }
            BlindSpot::OldTreeOpensEpoch => "no reader can tell: an old tree opens a later epoch",
        }
    }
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
