//! The part of loading a node that needs no tree, so that other threads can do it ahead.

use std::sync::Arc;

use zkstore_format::path;
use zkstore_format::snapshot::NodeRecord;

use crate::path_hasher::PathHasher;
use crate::storage::{Crc, WarmUp};
use crate::{DigestForm, crc};

/// Hashes nodes for one [`TreeBuilder`](crate::TreeBuilder), on any thread.
#[derive(Clone, derive_more::Debug)]
#[debug("Hinter {{ .. }}")]
pub struct Hinter {
    pub(crate) hasher: PathHasher,
    pub(crate) other_form: DigestForm,
    pub(crate) pools: [Arc<dyn WarmUp>; 2],
}

/// What is worked out ahead for one node. With another node or builder, it makes a wrong tree.
#[derive(Debug, Clone, Copy)]
pub struct Hint {
    pub(crate) hash: u32,
    last_slash: u32,
    pub(crate) crc: Crc,
}

impl Hinter {
    /// Gets the memory for the builder's next nodes ready. Call it about once for each block.
    pub fn warm_up(&self) {
        self.pools.iter().for_each(|pool| pool.warm_up());
    }

    /// What is needed to add `node`.
    #[inline(always)]
    pub fn hint(&self, node: &NodeRecord<'_>) -> Hint {
        let path = path::stored(node.path);
        self.hint_at(path, Crc::of_node(path, node.data, &node.stat, self.other_form))
    }

    /// The same for a node whose CRC in UTF-8 is known.
    #[inline(always)]
    pub(crate) fn hint_with(&self, node: &NodeRecord<'_>, utf8: u32) -> Hint {
        if crc::is_ascii(node.path) {
            self.hint_at(node.path, Crc::same(utf8))
        } else {
            self.hint(node)
        }
    }

    #[inline(always)]
    fn hint_at(&self, path: &[u8], crc: Crc) -> Hint {
        let last_slash = path::split(path).map_or(u32::MAX, |(parent, _)| parent.len() as u32);
        Hint { hash: self.hasher.hash(path), last_slash, crc }
    }
}

impl Hint {
    /// What [`path::split`] gives for the path that this is about.
    #[inline]
    pub(crate) fn split<'a>(&self, path: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let (parent, rest) = path.split_at_checked(self.last_slash as usize)?;
        Some((parent, rest.get(1..)?))
    }
}
