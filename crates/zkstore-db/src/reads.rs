//! Reading the tree, which never waits for the disk.

use zkstore_format::{AclBuf, Lifetime};
use zkstore_tree::{ChildPages, ClientStat, Node, Tree, View};

use crate::Store;

/// More than these are listed from a frozen view, so that no change waits for the list.
const FEW_CHILDREN: usize = 100;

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
        self.engine.tree.look(|tree| tree.get(path).map(copy))
    }

    /// The sorted names of the children of the node at `path`, or `None` if there is no such node.
    pub fn children(&self, path: impl AsRef<[u8]>) -> Option<Vec<String>> {
        let (path, name) =
            (path.as_ref(), |child: Node<'_>| String::from_utf8_lossy(child.name()).into_owned());
        let list = |view: &View| {
            Some(Vec::from_iter(view.get(path)?.sorted_children().into_iter().map(name)))
        };
        let listed = self.engine.tree.look(|tree| {
            match tree.get(path).is_some_and(|node| node.child_count() > FEW_CHILDREN) {
                true => Err(Box::new(tree.clone())),
                false => Ok(list(tree)),
            }
        });
        listed.unwrap_or_else(|view| list(&view))
    }

    /// Like [`Store::children`], in pages of `page_len` names. All pages are of the moment of this call.
    ///
    /// ```
    /// # use zkstore_db::{Options, Store};
    /// # let dir = tempfile::tempdir()?;
    /// # let store = Store::open(Options::new(dir.path()))?;
    /// let mut pages = store.child_pages("/zookeeper", 100).unwrap().after("config");
    /// assert_eq!(pages.next().unwrap(), ["quota"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn child_pages(&self, path: impl AsRef<[u8]>, page_len: usize) -> Option<ChildPages> {
        self.freeze().into_child_pages(path, page_len)
    }

    /// Whether there is a node at `path`.
    pub fn exists(&self, path: impl AsRef<[u8]>) -> bool {
        self.engine.tree.look(|tree| tree.get(path).is_some())
    }

    /// The present state, which later changes neither reach nor wait for.
    pub fn freeze(&self) -> View {
        self.engine.tree.look(View::clone)
    }

    /// Reads the tree in place.
    ///
    /// Changes wait until `read` returns. So it may read this store again, but any other call to the
    /// store could deadlock. For long work, [freeze](Self::freeze).
    pub fn read<T>(&self, read: impl FnOnce(&Tree) -> T) -> T {
        self.engine.tree.read_with(read)
    }
}
