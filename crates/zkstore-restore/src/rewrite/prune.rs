//! Leaving subtrees out of a tree, which need not hold them.

use std::ops::ControlFlow;

use fixedbitset::FixedBitSet;
use zkstore_format::snapshot::NodeRecord;
use zkstore_format::{Op, SessionId, Stat, Txn, TxnHeader, path};
use zkstore_tree::{Origin, OriginError, Tree, View, Visitor};

use super::Rewrite;
use crate::rebuild::rebuild;
use crate::save::tables_of;
use crate::{Error, for_each_node};

/// What [`Rewrite::prune`] did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruned {
    /// How many matching subtrees it deleted.
    pub subtrees: u64,
    /// How many nodes they had.
    pub nodes: u64,
    /// The size of their values.
    pub bytes: u64,
    /// How many matching subtrees it kept, because they are too young.
    pub too_young: u64,
}

impl Rewrite<'_> {
    /// Deletes the node at each of `paths` and all below it, unless it [is built in](path::is_builtin).
    /// Their quotas go too, since those repeat their paths.
    pub fn exclude(&mut self, paths: &[&[u8]]) -> Result<(), Error> {
        if !paths.is_empty() {
            self.prune(|path| paths.contains(&path), None)?;
        }
        Ok(())
    }

    /// Excludes each subtree whose top has a path that `matches`. Parents keep their counters, so
    /// sequential names are never used again.
    ///
    /// With `older_than`, in milliseconds since 1970, a subtree stays whole if any of its nodes was created
    /// or given a value at that time or later.
    pub fn prune(
        &mut self,
        matches: impl Fn(&[u8]) -> bool,
        older_than: Option<i64>,
    ) -> Result<Pruned, Error> {
        let mut search = Search::new(self.tree, older_than);
        for_each_node(self.tree, |node| {
            search.add(node, &matches);
            Ok::<_, Error>(())
        })?;
        search.end_match();

        let Search { pruned, deletes, without, .. } = search;
        if !without.doomed.is_clear() {
            let (tables, selection) = (tables_of(self.tree), self.tree.selection().cloned());
            *self.tree = rebuild(self.tree, &tables, selection, without)?;
            self.is_changed = true;
        } else {
            // While it lives, the tree copies each page that it changes.
            drop(without);
        }
        for path in &deletes {
            self.apply(SessionId::default(), Op::Delete { path })?;
        }
        Ok(pruned)
    }
}

/// Finds the subtrees to delete, among nodes that come depth first.
struct Search<'a> {
    tree: &'a Tree,
    older_than: Option<i64>,
    /// How many nodes have come.
    count: usize,
    /// The length of the path, and the place, of each ancestor of the next node.
    ancestors: Vec<(usize, usize)>,
    current: Option<Match>,
    pruned: Pruned,
    /// The subtrees that the tree holds, and so can delete by itself.
    deletes: Vec<Vec<u8>>,
    without: Without,
}

/// A subtree whose top matches, as far as it has come.
struct Match {
    top: Vec<u8>,
    place: usize,
    bytes: u64,
    last_write: i64,
}

impl<'a> Search<'a> {
    fn new(tree: &'a Tree, older_than: Option<i64>) -> Search<'a> {
        let (doomed, parents) = Default::default();
        Search {
            tree,
            older_than,
            count: 0,
            ancestors: Vec::new(),
            current: None,
            pruned: Pruned::default(),
            deletes: Vec::new(),
            without: Without { view: tree.freeze(), doomed, parents },
        }
    }

    #[inline]
    fn add(&mut self, node: &NodeRecord<'_>, matches: impl Fn(&[u8]) -> bool) {
        let parent_len = path::split(node.path).map(|(parent, _)| parent.len());
        if self.current.as_ref().is_some_and(|found| parent_len < Some(found.top.len())) {
            self.end_match();
        }
        if self.current.is_none() {
            while self.ancestors.pop_if(|(len, _)| Some(*len) > parent_len).is_some() {}
            if matches(node.path) && !path::is_builtin(node.path) {
                let (top, place) = (node.path.to_vec(), self.count);
                self.current = Some(Match { top, place, bytes: 0, last_write: i64::MIN });
            } else {
                self.ancestors.push((node.path.len(), self.count));
            }
        }
        if let Some(found) = &mut self.current {
            found.bytes += node.data.map_or(0, <[u8]>::len) as u64;
            found.last_write = found.last_write.max(node.stat.mtime);
        }
        self.count += 1;
    }

    fn end_match(&mut self) {
        let Some(Match { top, place, bytes, last_write }) = self.current.take() else { return };
        if self.older_than.is_some_and(|time| last_write >= time) {
            self.pruned.too_young += 1;
            return;
        }
        self.pruned.subtrees += 1;
        self.pruned.nodes += (self.count - place) as u64;
        self.pruned.bytes += bytes;

        let quota = [path::QUOTA, &top].concat();
        if self.tree.selection().is_none_or(|selection| {
            selection.covers(&Txn::new(TxnHeader::default(), Op::Delete { path: &top }))
        }) {
            self.deletes.push(top);
        } else if let Some(&(_, parent)) = self.ancestors.last() {
            self.without.doomed.grow(self.count);
            self.without.doomed.insert_range(place..self.count);
            self.without.parents.grow_and_insert(parent);
        }
        // A leaf there is the quota of the parent, whose child happens to have such a name.
        if self.tree.get(&quota).is_some_and(|node| node.child_count() > 0) {
            self.deletes.push(quota);
        }
    }
}

/// A state without some of its nodes, which are known by their places in it.
struct Without {
    view: View,
    doomed: FixedBitSet,
    /// The nodes that lose a child.
    parents: FixedBitSet,
}

impl Origin for Without {
    fn read(&self, visit: &mut Visitor<'_>) -> Result<(), OriginError> {
        let mut places = 0..;
        self.view.for_each_record(|node| match places.next().unwrap_or_default() {
            place if self.doomed.contains(place) => ControlFlow::Continue(()),
            place if self.parents.contains(place) => {
                let pzxid = node.stat.pzxid.max(self.view.zxid());
                visit(&NodeRecord { stat: Stat { pzxid, ..node.stat }, ..*node })
            }
            _ => visit(node),
        })
    }
}
