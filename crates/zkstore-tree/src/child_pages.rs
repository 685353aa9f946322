//! Listing a large parent a part at a time.

use std::collections::VecDeque;

use itertools::Itertools;

use crate::storage::NodeId;
use crate::{Node, View};

/// Children are not kept in order, so finding the next ones takes a pass over all. Each pass looks twice
/// as far ahead as the last, up to this share of them.
const MOST_AHEAD_DIVISOR: usize = 4;

/// The sorted names of one node's children, in pages. All pages are of one moment.
#[derive(Debug)]
pub struct ChildPages {
    view: View,
    parent: NodeId,
    page_len: usize,
    /// The last name that a pass has found.
    found_through: Option<Vec<u8>>,
    ahead: VecDeque<NodeId>,
    next_pass_len: usize,
    is_all_found: bool,
}

impl View {
    /// Lists the children of the node at `path`, with `page_len` names or at least one on a page. The first
    /// page takes one pass over the children, and memory only for itself.
    pub fn into_child_pages(self, path: impl AsRef<[u8]>, page_len: usize) -> Option<ChildPages> {
        let (parent, page_len) = (self.get(path)?.id, page_len.max(1));
        Some(ChildPages {
            view: self,
            parent,
            page_len,
            found_through: None,
            ahead: VecDeque::new(),
            next_pass_len: page_len,
            is_all_found: false,
        })
    }
}

impl ChildPages {
    /// Goes on after this name, which need not be a child's.
    #[must_use]
    pub fn after(self, name: impl Into<Vec<u8>>) -> ChildPages {
        ChildPages {
            found_through: Some(name.into()),
            ahead: VecDeque::new(),
            is_all_found: false,
            ..self
        }
    }

    fn look_ahead(&mut self) {
        let children = Node { view: &self.view, id: self.parent }.children();
        let (count, wanted) = (children.len(), self.next_pass_len.min(children.len() + 1));
        let named = children.map(|child| (child.name(), child.id));
        let later = named.filter(|&(name, _)| Some(name) > self.found_through.as_deref());
        let found = Vec::from_iter(later.k_smallest_relaxed(wanted));
        self.is_all_found = found.len() < wanted;
        self.found_through = found.last().map(|(name, _)| name.to_vec());
        self.ahead.extend(found.iter().map(|&(_, id)| id));
        self.next_pass_len = (2 * wanted).min(count / MOST_AHEAD_DIVISOR).max(self.page_len);
    }
}

impl Iterator for ChildPages {
    type Item = Vec<String>;

    fn next(&mut self) -> Option<Vec<String>> {
        if self.ahead.len() < self.page_len && !self.is_all_found {
            self.look_ahead();
        }
        let name = |id: NodeId| String::from_utf8_lossy(self.view.nodes.name(id)).into_owned();
        let page =
            Vec::from_iter(self.ahead.drain(..self.page_len.min(self.ahead.len())).map(name));
        (!page.is_empty()).then_some(page)
    }
}
