//! Finding a child by its name in a frozen view, which does not have the tree's index.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::Node;
use crate::index::Index;
use crate::storage::NodeId;

/// Up to this many children are simply compared one by one.
const FEW_CHILDREN: usize = 32;

/// Indexes the children of a large parent, the first time that one of them is looked for.
#[derive(Default)]
pub(crate) struct ChildFinder {
    hasher: RandomState,
    indexes: RwLock<HashMap<NodeId, Arc<OnceLock<Index>>>>,
}

impl ChildFinder {
    pub(crate) fn find<'a>(&self, parent: Node<'a>, name: &[u8]) -> Option<Node<'a>> {
        if parent.children().len() <= FEW_CHILDREN {
            return parent.children().find(|child| child.name() == name);
        }
        let child = |id: NodeId| Node { id, ..parent };
        let cell = self.cell_of(parent.id);
        let index = cell.get_or_init(|| self.index_children(parent));
        index.find(self.hash(name), |id| child(id).name() == name).map(child)
    }

    fn cell_of(&self, parent: NodeId) -> Arc<OnceLock<Index>> {
        let known =
            self.indexes.read().unwrap_or_else(PoisonError::into_inner).get(&parent).cloned();
        known.unwrap_or_else(|| {
            let mut indexes = self.indexes.write().unwrap_or_else(PoisonError::into_inner);
            Arc::clone(indexes.entry(parent).or_default())
        })
    }

    fn index_children(&self, parent: Node<'_>) -> Index {
        let mut index = Index::new();
        index.reserve(parent.children().len());
        for child in parent.children() {
            index.insert(self.hash(child.name()), child.id, |_| false);
        }
        index
    }

    fn hash(&self, name: &[u8]) -> u32 {
        (self.hasher.hash_one(name) >> 32) as u32
    }
}
