//! Carrying out a plan on a restored tree, where every field of a stat can be set.

use zkstore_format::{Create, CreateKind, Lifetime, Op, SetData, Stat, Txn, TxnHeader};
use zkstore_tree::Tree;

use crate::{Action, Difference, Plan};

impl Plan<'_> {
    /// Puts the nodes into `tree`, from which the plan was made. They get their old stats and counters,
    /// and quotas and the digest follow.
    ///
    /// A present node that gets a value or a child also gets the tree's zxid and `time`, in
    /// milliseconds since 1970. So move the tree to a new epoch first: a client that reconnects then
    /// hears of the change through its watches.
    ///
    /// # Panics
    ///
    /// If the tree is partial, and lacks the [selection](crate::Subtree::selection) of the subtree.
    pub fn graft(&self, tree: &mut Tree, time: i64) {
        let header = TxnHeader { zxid: tree.zxid(), time, ..TxnHeader::default() };
        for (index, line) in self.lines.iter().enumerate() {
            match line.action {
                Action::Create => self.create(index, tree, header),
                Action::Overwrite(difference) => self.overwrite(index, difference, tree, header),
                _ => {}
            }
        }
        // A create changes the stat of its parent, so these come last.
        for (index, line) in self.lines.iter().enumerate() {
            if let Some(stat) = tree.get(line.path).map(|node| node.stat()) {
                tree.set_stat(line.path, self.final_stat(index, stat, header));
            }
        }
    }

    fn create(&self, index: usize, tree: &mut Tree, header: TxnHeader) {
        let old = self.old(index);
        let kind = match old.lifetime {
            Lifetime::Container => CreateKind::Container,
            Lifetime::Ttl { millis } => CreateKind::Ttl { millis },
            _ => CreateKind::Create { ephemeral: false },
        };
        let (path, data, acl) = (&*old.path, old.data.as_deref(), old.acl.as_acl());
        apply(tree, header, Op::Create(Create { path, data, acl, kind, parent_cversion: None }));
    }

    /// Versions only rise, or a client's old version would fit again one day.
    fn overwrite(&self, index: usize, difference: Difference, tree: &mut Tree, header: TxnHeader) {
        let (old, Some(found)) = (self.old(index), self.present[index].found()) else { return };
        if difference.value {
            let version = found.stat.version.wrapping_add(1);
            let version = old.stat.map_or(version, |stat| stat.version.max(version));
            let new = SetData { path: &old.path, data: old.data.as_deref(), version };
            apply(tree, header, Op::SetData(new));
        }
        if difference.acl {
            let version = found.stat.aversion.wrapping_add(1);
            apply(tree, header, Op::SetAcl { path: &old.path, acl: old.acl.as_acl(), version });
        }
    }

    /// `grafted` is what the creates and overwrites have left.
    fn final_stat(&self, index: usize, grafted: Stat, header: TxnHeader) -> Stat {
        let old = self.old(index);
        let mut stat = match (old.stat, self.present[index].found()) {
            (Some(was), None) => was,
            // It counted these children when they were first created.
            (Some(was), Some(found)) if was.czxid == found.stat.czxid && !self.subtree.is_moved => {
                Stat { cversion: found.stat.cversion, ..grafted }
            }
            _ => grafted,
        };
        if self.present[index].found().is_some() && self.new_children(index).next().is_some() {
            stat.pzxid = header.zxid;
        }
        if self.options.overwrite && self.lines[index].new_lifetime.is_some() {
            stat.ephemeral_owner = old.lifetime.to_owner();
        }
        if self.gets_old_counter(index) {
            stat.cversion =
                stat.cversion.max(old.fate.counter).max(self.new_children(index).count() as i32);
        }
        stat
    }
}

fn apply(tree: &mut Tree, header: TxnHeader, op: Op<'_>) {
    tree.apply(&Txn::new(header, op)).expect("the tree holds the subtree's selection");
}
