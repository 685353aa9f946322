//! Asking the server's own digests whether a transaction is what it logged.

use zkstore_format::Zxid;
use zkstore_history::History;
use zkstore_restore::Source;
use zkstore_tree::Tree;

use crate::options::{buffered, restoring};
use crate::{Inventory, SnapshotFile};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Proof {
    /// Replay through it matches the digest at this zxid.
    Matches(Zxid),
    Differs,
    /// No digest is within reach.
    Unknown,
}

/// Replays through `zxid` as far as the first digest that can be compared.
pub(super) fn prove(inventory: &Inventory, zxid: Zxid) -> Proof {
    let earlier = || inventory.sound_snapshots().rev().filter(|snapshot| snapshot.zxid < zxid);
    // One that is fuzzy at `zxid` could hide a wrong transaction, so it comes last.
    let exact = earlier().find(|snapshot| snapshot.reach() < zxid);
    let fuzzy = earlier().next().filter(|snapshot| snapshot.reach() >= zxid);
    let from_exact = replay(inventory, exact, zxid);
    from_exact.or_else(|| replay(inventory, Some(fuzzy?), zxid)).unwrap_or(Proof::Unknown)
}

fn replay(inventory: &Inventory, base: Option<&SnapshotFile>, wanted: Zxid) -> Option<Proof> {
    let mut tree = match base {
        Some(base) => {
            Source::Snapshot(base.content.clone()).restore(&restoring(inventory.limits)).ok()?.tree
        }
        None => Tree::new(),
    };
    let reach = base.map_or(Zxid::ZERO, SnapshotFile::reach);
    let (mut has_passed, mut was_right) = (false, true);
    // The inventory does not yet show a patch that is on trial, so the files are read afresh.
    let history = History::new(&inventory.listing(), buffered(inventory.limits));
    for stretch in history.read_after(tree.zxid()) {
        for record in stretch.ok()?.block.records() {
            let txn = record.txn().ok()?;
            tree.apply(&txn).ok()?;
            has_passed |= record.zxid() == wanted;
            let Some(logged) = txn.tree_digest().filter(|_| record.zxid() >= reach) else {
                continue;
            };
            let is_right =
                tree.has_digest(logged) || (was_right && is_in_other_charset(&mut tree, logged));
            match (has_passed, is_right) {
                (false, _) => was_right = is_right,
                (true, true) => return Some(Proof::Matches(record.zxid())),
                // A tree that was off before says nothing about this transaction.
                (true, false) => return was_right.then_some(Proof::Differs),
            }
        }
    }
    None
}

fn is_in_other_charset(tree: &mut Tree, digest: u64) -> bool {
    tree.form_of_digest(digest).map(|form| tree.keep_digest_in(form)).is_some()
}
