//! Reading the tree, which never waits for the disk.

use std::cell::Cell;

use zkstore_format::{AclBuf, Lifetime};
use zkstore_tree::{ClientStat, Node, Tree, View};

use crate::Store;

thread_local! {
    /// Whether this thread is inside [`Store::read`].
    static IS_READING: Cell<bool> = const { Cell::new(false) };
}

/// A copy of one node.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeData {
    /// Its data, or null.
    pub data: Option<Vec<u8>>,
    /// Its metadata, as a client of ZooKeeper sees it.
    pub stat: ClientStat,
    /// Its ACL, unless the snapshot that it came from lacked that.
    pub acl: Option<AclBuf>,
    /// What ends its life.
    pub lifetime: Lifetime,
}

impl Store {
    /// A copy of the node at `path`.
    pub fn get(&self, path: impl AsRef<[u8]>) -> Option<NodeData> {
        let copy = |node: Node<'_>| NodeData {
            data: node.data().map(Vec::from),
            stat: node.client_stat(),
            acl: node.acl().map(AclBuf::from),
            lifetime: node.lifetime(),
        };
        self.read(|tree| tree.get(path).map(copy))
    }

    /// The sorted names of the children of the node at `path`, or `None` if there is no such node.
    pub fn children(&self, path: impl AsRef<[u8]>) -> Option<Vec<String>> {
        let name = |child: Node<'_>| String::from_utf8_lossy(child.name()).into_owned();
        let mut names =
            self.read(|tree| Some(Vec::from_iter(tree.get(path)?.children().map(name))))?;
        names.sort_unstable();
        Some(names)
    }

    /// Whether there is a node at `path`.
    pub fn exists(&self, path: impl AsRef<[u8]>) -> bool {
        self.read(|tree| tree.get(path).is_some())
    }

    /// The present state, which later changes neither reach nor wait for.
    pub fn freeze(&self) -> View {
        self.read(Tree::freeze)
    }

    /// Reads the tree in place.
    ///
    /// Changes wait until `read` returns. So it may read this store again, but any other call to the
    /// store could deadlock. For long work, [freeze](Self::freeze).
    pub fn read<T>(&self, read: impl FnOnce(&Tree) -> T) -> T {
        let was_reading = scopeguard::guard(IS_READING.replace(true), |was| IS_READING.set(was));
        // A nested read must not queue behind a writer, who waits for the outer one.
        let tree = &self.engine.tree;
        let tree = if *was_reading { tree.read_recursive() } else { tree.read() };
        read(&tree)
    }
}
