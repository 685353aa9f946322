use zkstore_format::path;

use crate::{Children, Node};

/// The order of siblings in a [`Walk`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Order {
    /// Whichever is quickest.
    Any,
    /// The byte order of their names.
    ByName,
}

/// A depth-first visit of a subtree, with no recursion.
///
/// It lends each path, so it is not an `Iterator`:
///
/// ```
/// # use zkstore_tree::{Order, Tree};
/// # let tree = Tree::new();
/// let mut walk = tree.root().walk(Order::ByName);
/// while let Some((path, node)) = walk.next_node() {
///     println!("{} has {} bytes", path.escape_ascii(), node.data_len());
/// }
/// ```
#[derive(Debug)]
pub struct Walk<'a> {
    order: Order,
    start: Option<Node<'a>>,
    /// The node last given, whose children come next.
    visited: Option<Node<'a>>,
    path: Vec<u8>,
    /// For each ancestor, the length of its path and the children that it has left.
    levels: Vec<(usize, Siblings<'a>)>,
}

#[derive(Debug)]
enum Siblings<'a> {
    Linked(Children<'a>),
    Sorted(std::vec::IntoIter<Node<'a>>),
}

impl<'a> Node<'a> {
    /// Visits it and everything below it that the tree holds, parents first.
    pub fn walk(&self, order: Order) -> Walk<'a> {
        let path = self.view.nodes.path(self.id);
        Walk { order, start: Some(*self), visited: None, path, levels: Vec::new() }
    }
}

impl<'a> Walk<'a> {
    /// The next node, with its path.
    #[inline]
    pub fn next_node(&mut self) -> Option<(&[u8], Node<'a>)> {
        if let Some(parent) = self.visited.filter(|node| node.children().len() > 0) {
            let siblings = match self.order {
                Order::Any => Siblings::Linked(parent.children()),
                Order::ByName => Siblings::Sorted(parent.sorted_children().into_iter()),
            };
            self.levels.push((self.path.len(), siblings));
        }
        self.visited = self.start.take().or_else(|| self.next_below());
        Some((path::shown(&self.path), self.visited?))
    }

    /// Leaves out everything below the node last given.
    pub fn skip_children(&mut self) {
        self.visited = None;
    }

    /// How many levels the node last given is below the first.
    pub fn depth(&self) -> usize {
        self.levels.len()
    }

    #[inline]
    fn next_below(&mut self) -> Option<Node<'a>> {
        loop {
            let (parent_len, siblings) = self.levels.last_mut()?;
            let next = match siblings {
                Siblings::Linked(children) => children.next(),
                Siblings::Sorted(children) => {
                    prefetch_coming(children.as_slice());
                    children.next()
                }
            };
            if let Some(node) = next {
                self.path.truncate(*parent_len);
                self.path.push(b'/');
                self.path.extend_from_slice(node.name());
                return Some(node);
            }
            self.levels.pop();
        }
    }
}

/// Sorted siblings lie all over memory.
#[inline]
fn prefetch_coming(siblings: &[Node<'_>]) {
    if let (Some(near), Some(far)) = (siblings.get(4), siblings.get(8)) {
        near.view.nodes.prefetch_blob(near.id);
        far.view.nodes.prefetch_slot(far.id);
    }
}
