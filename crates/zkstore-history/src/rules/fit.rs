//! Whether a snapshot belongs with the logs.
//!
//! A snapshot holds every transaction up to the zxid in its name. So the last changes logged before
//! that must show in it, unless a later change has overwritten them.

use zkstore_format::{SessionId, Zxid};
use zkstore_log::Location;
use zkstore_snapshot::Summary;

use super::changes::{Sign, lacks_only_tail};
use super::{Contents, LastChanges};
use crate::TxnId;

/// How a snapshot fits the logs up to its name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fit {
    /// It has the digest that the logs have.
    Digest,
    /// It shows what the logs built.
    Changes,
    /// The logs have nothing to compare it with.
    Unknown,
    /// The logs end before it, and nothing in it is known to come from them.
    Unproven,
    /// The logs come to its name, and either they or the snapshot are of another history.
    Disagrees {
        /// Where the logged transaction is that it was compared with.
        location: Location,
        /// Its zxid.
        zxid: Zxid,
        /// Whether a digest showed it.
        by_digest: bool,
    },
    /// It is named after a later zxid than the logs have, but holds an earlier state.
    Misnamed,
    /// It follows the end of the logs, but lacks what they built.
    Replaces {
        /// Where they end.
        logs_end: Zxid,
        /// Whether it has part of what they built.
        is_related: bool,
    },
    /// It is of a later epoch, and lacks only the last few changes of the logs. A member that is sent
    /// a snapshot keeps the proposals that were never committed in its log.
    DropsTail {
        /// Where they end.
        logs_end: Zxid,
    },
}

impl Fit {
    /// The snapshot differs from the logs at the last transaction of `at`.
    pub(crate) fn disagrees(at: &LastChanges, by_digest: bool) -> Fit {
        Fit::Disagrees { location: at.location.clone(), zxid: at.last.zxid, by_digest }
    }

    /// Whether the logs vouch for the snapshot.
    pub fn holds(&self) -> bool {
        matches!(self, Fit::Digest | Fit::Changes)
    }

    /// Whether the logs contradict the snapshot.
    pub fn is_broken(&self) -> bool {
        matches!(self, Fit::Disagrees { .. } | Fit::Misnamed | Fit::Replaces { .. })
    }
}

/// What the rule asks of the other files. Each answer may cost a read.
pub(crate) trait Witness {
    /// Whether the logs have this very transaction, if they have its zxid.
    fn is_logged(&self, id: TxnId) -> Option<bool>;
    /// Whether they have a transaction with this zxid.
    fn has(&self, zxid: Zxid) -> bool;
    /// Whether a session ends shortly after a snapshot's name, and so may rightly be missing from it.
    fn may_close_soon(&self, snapshot: &Summary, session: SessionId) -> bool;
    /// Whether the member has caught up with a leader of this epoch, or of a later one.
    fn has_entered(&self, epoch: u32) -> bool;
}

/// Compares a snapshot with the `recent` transactions up to its name.
///
/// `digest_agrees` is the caller's comparison of digests, if it could make one.
pub(crate) fn judge(
    (summary, contents): (&Summary, &dyn Contents),
    recent: &LastChanges,
    digest_agrees: Option<bool>,
    files: &dyn Witness,
) -> Fit {
    let is_continued = || files.has(summary.zxid.next());
    let logs_end = recent.last.zxid;
    let logs_reach_it = logs_end == summary.zxid;
    let disagrees = |by_digest| Fit::disagrees(recent, by_digest);
    // An operator may have renamed it on purpose, and a server have gone on from that name.
    let misnamed = || if is_continued() { disagrees(false) } else { Fit::Misnamed };
    if digest_agrees == Some(false) {
        return disagrees(true);
    }
    // Only the zxid that opens an epoch can be later than all that a snapshot holds.
    let names_a_transaction = summary.zxid.is_transaction();
    let ends_at = summary.trailer.latest_zxid().filter(|&zxid| zxid > Zxid::ZERO);
    if !logs_reach_it && names_a_transaction && ends_at.is_some_and(|end| end < summary.zxid) {
        return misnamed();
    }
    let is_wrong =
        |&(session, is_opened, _): &(SessionId, bool, Zxid)| match contents.has_session(session) {
            true => !is_opened,
            false => is_opened && !files.may_close_soon(summary, session),
        };
    if logs_reach_it && recent.changes.sessions.iter().any(is_wrong) {
        return disagrees(false);
    }
    if digest_agrees == Some(true) && !summary.is_fuzzy() {
        return Fit::Digest;
    }

    let signs = recent.changes.signs_in(contents);
    let (shows, lacks) = (signs.contains(&Sign::Shows), signs.contains(&Sign::Lacks));
    if shows && !lacks {
        return Fit::Changes;
    }
    let around = contents.change_times(logs_end);
    let (id_agrees, goes_further) =
        (around.latest.and_then(|id| files.is_logged(id)), around.resumed_at.is_some());
    let is_excused = logs_reach_it && summary.is_fuzzy();
    // Later changes below the root can make any tree look as if all the old nodes had been deleted.
    let has_nothing_old = summary.zxid.epoch() > logs_end.epoch()
        && around.latest.is_none()
        && recent.leaves_lasting_node()
        && !recent.changes.author.is_some_and(|author| contents.has_session(author));
    let is_contradicted = lacks
        || id_agrees == Some(false)
        || has_nothing_old
        || (signs.contains(&Sign::Unexplained) && !is_excused);
    let claims_its_name = goes_further || ends_at >= Some(summary.zxid);
    // A snapshot for a rollback is named after no transaction.
    let fits_election = names_a_transaction
        && summary.zxid.epoch() > logs_end.epoch()
        && around.latest.is_some()
        && id_agrees != Some(false)
        && lacks_only_tail(recent, contents, around.resumed_at);
    match is_contradicted {
        true if logs_reach_it => disagrees(false),
        true if fits_election && (claims_its_name || is_continued()) => Fit::DropsTail { logs_end },
        // It is an old one under a new name, or its epoch has only opened sessions so far.
        true if fits_election && files.has_entered(summary.zxid.epoch()) => {
            Fit::Replaces { logs_end, is_related: true }
        }
        true if !claims_its_name && names_a_transaction => misnamed(),
        true => Fit::Replaces { logs_end, is_related: shows || id_agrees == Some(true) },
        false if id_agrees == Some(true) => Fit::Changes,
        false if goes_further && !logs_reach_it => Fit::Unproven,
        false => Fit::Unknown,
    }
}
