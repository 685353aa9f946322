//! Visiting every node of a state, whether it is held or not.

use std::iter::Peekable;
use std::ops::ControlFlow;
use std::sync::Arc;

use zkstore_format::path;
use zkstore_format::snapshot::{NodeRecord, OPEN_ACL_ID};

use super::{OriginError, Rest, Selection};
use crate::{Children, Node, Order, View, acls};

impl View {
    /// Whether it holds every node. If not, it finds and walks only its [selection](Self::selection).
    pub fn is_whole(&self) -> bool {
        self.rest.is_none()
    }

    /// Whether the nodes that neither holds are the very same, as when replay has led from one to the other.
    pub fn omits_the_same(&self, other: &View) -> bool {
        self.rest.as_ref().map(Arc::as_ptr) == other.rest.as_ref().map(Arc::as_ptr)
    }

    /// The nodes that it is sure to hold, unless it holds them all.
    pub fn selection(&self) -> Option<&Selection> {
        self.rest.as_deref().map(|rest| &rest.selection)
    }

    /// Shows `visit` every node of the state, depth first. The ACL ids are from [`View::acl_table`].
    ///
    /// Unless it is whole, it reads its origin again. Trust nothing that it showed unless that succeeds.
    #[inline]
    pub fn for_each_record(
        &self,
        mut visit: impl FnMut(&NodeRecord<'_>) -> ControlFlow<()>,
    ) -> Result<(), OriginError> {
        let Some(rest) = self.rest.as_deref() else {
            _ = visit_subtree(self.root(), &mut visit);
            return Ok(());
        };
        let mut merge = Merge { root: Some(self.root()), open: Vec::new(), visit };
        let mut built = rest.built.iter().cloned().flatten().peekable();
        let (mut place, mut flow) = (0, ControlFlow::Continue(()));
        rest.origin.read(&mut |record| {
            flow = match built.next_if_eq(&place) {
                Some(_) => merge.held(record.path),
                None => merge.omitted(NodeRecord { acl_id: rest.acl_id(record.acl_id), ..*record }),
            };
            place += 1;
            flow
        })?;
        if flow.is_continue() {
            _ = merge.close_below(None);
        }
        Ok(())
    }
}

impl Rest {
    /// The id in the tree's own table for an id in the origin's.
    #[inline(always)]
    fn acl_id(&self, in_origin: i64) -> i64 {
        acls::id_in_snapshot(match in_origin {
            OPEN_ACL_ID => acls::OPEN,
            _ => self.acl_ids.get(&in_origin).copied().unwrap_or(acls::MISSING),
        })
    }
}

/// Puts the held nodes, as they are now, among the others.
///
/// The held children of a node keep the origin's order, and new ones come after them.
struct Merge<'a, F> {
    root: Option<Node<'a>>,
    /// For each held ancestor, the length of its path and the held children that it has left.
    open: Vec<(usize, Peekable<Children<'a>>)>,
    visit: F,
}

impl<F: FnMut(&NodeRecord<'_>) -> ControlFlow<()>> Merge<'_, F> {
    #[inline(always)]
    fn omitted(&mut self, record: NodeRecord<'_>) -> ControlFlow<()> {
        self.close_below(path::split(record.path).map(|(parent, _)| parent.len()))?;
        (self.visit)(&record)
    }

    fn held(&mut self, path: &[u8]) -> ControlFlow<()> {
        let node = match path::split(path) {
            Some((parent, name)) => {
                self.close_below(Some(parent.len()))?;
                let siblings = self.open.last_mut().filter(|(len, _)| *len == parent.len());
                siblings.and_then(|(_, left)| left.next_if(|child| child.name() == name))
            }
            None => self.root.take(),
        };
        // If it is not next, it has been deleted.
        let Some(node) = node else { return ControlFlow::Continue(()) };
        self.open.push((path.len(), node.children().peekable()));
        (self.visit)(&node.to_record(path))
    }

    /// Shows the new children of each open node whose path is longer than `len`.
    #[inline(always)]
    fn close_below(&mut self, len: Option<usize>) -> ControlFlow<()> {
        while let Some((_, mut left)) = self.open.pop_if(|(open, _)| Some(*open) > len) {
            left.try_for_each(|child| visit_subtree(child, &mut self.visit))?;
        }
        ControlFlow::Continue(())
    }
}

fn visit_subtree(
    top: Node<'_>,
    visit: &mut impl FnMut(&NodeRecord<'_>) -> ControlFlow<()>,
) -> ControlFlow<()> {
    let mut walk = top.walk(Order::Any);
    while let Some((path, node)) = walk.next_node() {
        visit(&node.to_record(path))?;
    }
    ControlFlow::Continue(())
}
