//! Can one tree have grown out of another?
//!
//! A mirror and an archive both meet a later tree with no transactions that lead to it. But each node
//! says when it was last changed, and how often.

use zkstore_format::{Lifetime, Printable, Zxid, path};
use zkstore_tree::{Node, Order, Tree};

/// The error says what `theirs` does that speaks against it. It is at our zxid or later.
pub fn check(ours: &Tree, theirs: &Tree) -> Result<(), String> {
    debug_assert!(ours.is_whole() && theirs.is_whole());
    let (last, mut walk) = (ours.zxid(), ours.root().walk(Order::Any));
    let (mut lasting, mut survivors) = (0u64, 0u64);
    while let Some((path, old)) = walk.next_node() {
        // Every tree has these nodes, so they show no descent.
        if path == path::SYSTEM {
            walk.skip_children();
            continue;
        }
        let is_lasting = old.parent().is_some() && is_lasting(old);
        lasting += u64::from(is_lasting);
        let Some(new) = theirs.get(path).filter(|new| new.stat().czxid <= last) else {
            // It was deleted, if its parent has changed since.
            let parent = path::split(path).and_then(|(parent, _)| theirs.get(parent));
            if is_lasting && parent.is_some_and(|parent| parent.stat().pzxid <= last) {
                return Err(format!("lacks {}, and shows no sign of deleting it", Printable(path)));
            }
            walk.skip_children();
            continue;
        };
        survivors += u64::from(is_lasting);
        if let Some(what) = lost_change(old, new, ours, last) {
            return Err(format!("has a node {} that {what}", Printable(path)));
        }
    }
    if lasting > 0 && survivors == 0 {
        return Err("has none of the old nodes".into());
    }
    Ok(())
}

/// Whether `theirs` lacks any lasting node or value of ours.
pub fn replaces_anything(ours: &Tree, theirs: &Tree) -> bool {
    debug_assert!(ours.is_whole() && theirs.is_whole());
    let mut walk = ours.root().walk(Order::Any);
    while let Some((path, old)) = walk.next_node() {
        if path == path::SYSTEM {
            walk.skip_children();
        } else if is_lasting(old) && theirs.get(path).is_none_or(|new| new.data() != old.data()) {
            return true;
        }
    }
    false
}

/// `new` claims to have been created no later than `last`.
fn lost_change(old: Node<'_>, new: Node<'_>, ours: &Tree, last: Zxid) -> Option<&'static str> {
    let (before, after) = (old.stat(), new.stat());
    if (before.czxid, before.ctime) != (after.czxid, after.ctime) {
        return Some("was created by another transaction");
    }
    let has_our_value = match after.mzxid > last {
        true => after.version.wrapping_sub(before.version) > 0,
        false => {
            (after.mzxid, after.mtime) == (before.mzxid, before.mtime) && old.data() == new.data()
        }
    };
    if !has_our_value || after.aversion.wrapping_sub(before.aversion) < 0 {
        return Some("lacks an earlier write");
    }
    let (mut later_children, mut has_stranger) = (0, false);
    for child in new.children() {
        later_children += i64::from(child.stat().czxid > last);
        has_stranger |=
            is_lasting(child) && child.stat().czxid <= last && ours.get(child.path()).is_none();
    }
    if has_stranger {
        return Some("has a child from long ago which the earlier tree lacks, as after a rollback");
    }
    // A counter that has run over stays where it is.
    let creates = i64::from(after.cversion) - i64::from(before.cversion);
    (creates < later_children && after.cversion != i32::MAX)
        .then_some("has counted too few children")
}

/// Old servers have faults that leave an ephemeral on one member alone, so those prove nothing.
fn is_lasting(node: Node<'_>) -> bool {
    !matches!(node.lifetime(), Lifetime::Ephemeral(_))
}

#[cfg(test)]
mod tests {
    use zkstore_testkit::{History, Style};
    use zkstore_tree::Tree;

    fn after(history: &History, count: usize) -> Tree {
        let mut tree = Tree::new();
        history.txns().take(count).for_each(|txn| tree.apply(&txn).unwrap());
        tree
    }

    #[test]
    fn a_true_descendant_is_refused_only_if_no_node_has_lasted() {
        let mut accepted = 0;
        for seed in 0..200 {
            let history = History::random(seed, 200, Style { digests: false, epochs: true });
            let (earlier, later) = (seed as usize / 2, seed as usize / 2 + seed as usize % 100);
            match super::check(&after(&history, earlier), &after(&history, later)) {
                Ok(()) => accepted += 1,
                Err(why) => {
                    assert_eq!(why, "has none of the old nodes", "seed {seed}")
                }
            }
        }
        assert!(accepted > 100, "too few of these small trees keep a node: {accepted}");
    }
}
