//! What two trees say about each other, where no transactions join them.

use std::collections::BTreeSet;

use zkstore_format::{Txn, Zxid, path};
use zkstore_history::{MOST_UNCOMMITTED, TxnId};
use zkstore_restore::lineage;
use zkstore_tree::{Node, Order, Tree};

use super::common::is_untouched;
use crate::branch::{Branch, BranchStep};
use crate::local::Local;
use crate::{Archive, Error};

/// How a state of the directory stands to a branch.
pub(super) enum Relation {
    /// It is the branch's state at this zxid, and goes on from there with its own transactions.
    Same(Zxid),
    /// It has grown out of the branch's last state, by transactions that neither side has.
    Descendant,
    /// The branch has grown out of it.
    Ancestor,
    /// It is the branch's state at this earlier zxid, under a later epoch.
    WentBackTo(Zxid),
    /// The two have parted at this zxid or later.
    Diverged(Zxid),
    Unrelated,
}

pub(super) struct LocalState<'a> {
    pub(super) state: &'a Tree,
    pub(super) local: &'a Local,
    /// How far its logs lead from that state.
    pub(super) end: Zxid,
    /// An earlier transaction that both have.
    pub(super) common: Option<Zxid>,
}

pub(super) fn judge(
    archive: &Archive,
    branch: &Branch,
    tip: Zxid,
    ours: &LocalState<'_>,
) -> Result<Relation, Error> {
    let (state, zxid, latest) =
        (ours.state, ours.state.zxid(), archive.whole_state_at(branch, tip)?.tree);
    let is_epoch_start = !zxid.is_transaction();
    if (zxid == tip || (zxid > tip && is_epoch_start)) && state.has_same_data(&latest) {
        return Ok(Relation::Same(tip));
    }
    if !is_untouched(state) {
        let origin = if is_epoch_start { latest_mark(state) } else { Some(zxid) };
        let origin = origin.map(|origin| origin.max(branch.oldest)).filter(|&origin| origin <= tip);
        let most_later = if is_epoch_start { MOST_UNCOMMITTED } else { 0 };
        match origin
            .map(|origin| last_alike(archive, branch, origin, most_later, state))
            .transpose()?
        {
            Some(Some(then)) if zxid > tip => return Ok(Relation::WentBackTo(then)),
            Some(Some(then)) if then == zxid || (is_epoch_start && then < zxid) => {
                return Ok(Relation::Same(then));
            }
            _ => {}
        }
    }
    let mut shared = latest_shared_mark(state, &latest).max(ours.common);
    if zxid > tip
        && (shared.is_some() || is_untouched(&latest))
        && lineage::check(&latest, state).is_ok()
    {
        return Ok(Relation::Descendant);
    }
    let last = (ours.end > zxid).then(|| ours.local.whole_state_at(ours.end)).transpose()?;
    let last = last.as_ref().map_or(state, |last| &last.tree);
    shared = shared.or_else(|| latest_shared_mark(last, &latest));
    if ours.end < tip && shared.is_some() && lineage::check(last, &latest).is_ok() {
        return Ok(Relation::Ancestor);
    }
    Ok(shared.map_or(Relation::Unrelated, |shared| Relation::Diverged(shared.min(zxid))))
}

/// The last zxid at which the branch has this state, from `origin` to at `most` so many transactions later.
/// Sessions and ACLs leave no mark on a node, so the last mark does not tell.
fn last_alike(
    archive: &Archive,
    branch: &Branch,
    origin: Zxid,
    most: u64,
    state: &Tree,
) -> Result<Option<Zxid>, Error> {
    let is_alike = |then: &Tree| then.has_same_data(state);
    if archive.position_up_to(branch, origin)?.is_none_or(|position| position.zxid != origin) {
        return Ok(None);
    }
    let mut then = archive.whole_state_at(branch, origin)?.tree;
    let (mut found, mut left) = (is_alike(&then).then_some(origin), most);
    for step in branch.steps_after(origin) {
        let BranchStep::Log { log, until } = step else { continue };
        if left == 0 || log.after.zxid > then.zxid() {
            break;
        }
        archive.unpack(log, |header, payload| {
            let is_wanted = left > 0 && header.zxid > then.zxid() && header.zxid <= *until;
            if is_wanted && Txn::decode(payload).is_ok_and(|txn| then.apply(&txn).is_ok()) {
                left -= 1;
                found = if header.zxid <= state.zxid() && is_alike(&then) {
                    Some(header.zxid)
                } else {
                    found
                };
            }
            Ok(())
        })?;
    }
    Ok(found)
}

/// Whether no server has changed this copy of the state at `copied_at`. What zkstore changes bears its new epoch.
pub(super) fn is_as_copied(tree: &Tree, copied_at: Zxid) -> bool {
    let by_server = |_: &[u8], node: Node<'_>| {
        [node.stat().mzxid, node.stat().pzxid]
            .into_iter()
            .filter(|zxid| zxid.is_transaction())
            .max()
    };
    tree.zxid() == copied_at
        || (!tree.zxid().is_transaction() && latest(tree, by_server) <= Some(copied_at))
}

/// The latest transaction that has left its mark on both. A zxid together with its time does not recur by chance.
pub(super) fn latest_shared_mark(one: &Tree, other: &Tree) -> Option<Zxid> {
    latest(one, |path, node| {
        let (ours, theirs) = (node.stat(), other.get(path)?.stat());
        let created =
            ((ours.czxid, ours.ctime) == (theirs.czxid, theirs.ctime)).then_some(ours.czxid);
        created
            .max(((ours.mzxid, ours.mtime) == (theirs.mzxid, theirs.mtime)).then_some(ours.mzxid))
    })
}

/// The transactions after `zxid` that have left their stamp on a node, oldest first.
pub(super) fn txns_after(tree: &Tree, zxid: Zxid) -> Vec<TxnId> {
    let mut times = BTreeSet::new();
    latest(tree, |_, node| {
        times.extend(TxnId::of(&node.stat()).into_iter().filter(|txn| txn.zxid > zxid));
        None
    });
    Vec::from_iter(times)
}

/// The last transaction that changed any node.
fn latest_mark(tree: &Tree) -> Option<Zxid> {
    latest(tree, |_, node| Some(node.stat().mzxid.max(node.stat().pzxid)))
}

fn latest(tree: &Tree, mut mark: impl FnMut(&[u8], Node<'_>) -> Option<Zxid>) -> Option<Zxid> {
    debug_assert!(tree.is_whole());
    let (mut walk, mut latest) = (tree.root().walk(Order::Any), None);
    while let Some((path, node)) = walk.next_node() {
        if path::is_logged(path) {
            latest = latest.max(mark(path, node));
        }
    }
    latest.filter(|&zxid| zxid > Zxid::ZERO)
}
