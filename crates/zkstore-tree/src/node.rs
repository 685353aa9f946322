use zkstore_format::snapshot::NodeRecord;
use zkstore_format::{Acl, Lifetime, Printable, Stat, path};

use crate::partial::Below;
use crate::storage::{NodeId, ROOT};
use crate::{View, acls};

/// One node of a [`View`].
#[derive(Clone, Copy, derive_more::Debug)]
#[debug("Node({})", Printable(&self.path()))]
pub struct Node<'a> {
    pub(crate) view: &'a View,
    pub(crate) id: NodeId,
}

/// A node's metadata as a client of ZooKeeper sees it. It dereferences to its [`Stat`], so that
/// `stat.version` and `stat.num_children` read alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Deref)]
#[non_exhaustive]
pub struct ClientStat {
    /// Here `cversion` counts deletes as well as creates, and only a session is an owner.
    #[deref]
    pub stat: Stat,
    /// The size of the data.
    pub data_length: usize,
    /// The number of children.
    pub num_children: usize,
}

impl ClientStat {
    pub(crate) fn new(
        stored: Stat,
        lifetime: Lifetime,
        data_length: usize,
        num_children: usize,
    ) -> ClientStat {
        let cversion = stored.cversion.wrapping_mul(2).wrapping_sub(num_children as i32);
        let ephemeral_owner =
            if let Lifetime::Ephemeral(session) = lifetime { session.0 } else { 0 };
        ClientStat { stat: Stat { cversion, ephemeral_owner, ..stored }, data_length, num_children }
    }
}

impl View {
    /// The node `/`.
    pub fn root(&self) -> Node<'_> {
        Node { view: self, id: ROOT }
    }

    /// The node at `path`. A partial tree finds only the nodes that it [holds](Self::selection).
    pub fn get(&self, path: impl AsRef<[u8]>) -> Option<Node<'_>> {
        self.find(path::stored(path.as_ref())).map(|id| Node { view: self, id })
    }
}

impl<'a> Node<'a> {
    /// The last part of its path. The root's is empty.
    #[inline]
    pub fn name(&self) -> &'a [u8] {
        self.view.nodes.name(self.id)
    }

    /// Its path, built by climbing to the root, whose own is `/`.
    pub fn path(&self) -> Vec<u8> {
        if self.id == ROOT { b"/".to_vec() } else { self.view.nodes.path(self.id) }
    }

    /// Its data, or null.
    #[inline]
    pub fn data(&self) -> Option<&'a [u8]> {
        self.view.nodes.data(self.id)
    }

    /// The size of its data.
    #[inline]
    pub fn data_len(&self) -> usize {
        self.data().map_or(0, <[u8]>::len)
    }

    /// Its metadata as it is stored.
    #[inline]
    pub fn stat(&self) -> Stat {
        self.view.nodes.stat(self.id).0
    }

    /// Its metadata as clients see it.
    pub fn client_stat(&self) -> ClientStat {
        ClientStat::new(self.stat(), self.lifetime(), self.data_len(), self.child_count())
    }

    /// Whether it is persistent, ephemeral, a container or has a time to live.
    pub fn lifetime(&self) -> Lifetime {
        self.view.lifetime_of(self.stat().ephemeral_owner)
    }

    /// Its ACL, unless that is [missing](View::missing_acl_count).
    pub fn acl(&self) -> Option<Acl<'a>> {
        self.view.acls.get(self.view.nodes.acl(self.id))
    }

    /// Its parent, unless it is the root.
    pub fn parent(&self) -> Option<Node<'a>> {
        (self.id != ROOT).then(|| Node { id: self.view.nodes.parent(self.id), ..*self })
    }

    /// How many children it has, whether or not the tree [holds](View::is_whole) them.
    pub fn child_count(&self) -> usize {
        self.children().len() + self.omitted().children as usize
    }

    /// What lies below it and is not held, apart from that below its held children.
    pub(crate) fn omitted(&self) -> Below {
        self.view
            .rest
            .as_ref()
            .and_then(|rest| rest.below.get(self.id as usize).copied())
            .unwrap_or_default()
    }

    /// Its children, in no promised order. A partial tree gives only those that it holds.
    #[inline]
    pub fn children(&self) -> Children<'a> {
        let (first, count) = self.view.nodes.children(self.id);
        Children { next: Node { id: first, ..*self }, remaining: count as usize }
    }

    /// Its children, in the byte order of their names.
    pub fn sorted_children(&self) -> Vec<Node<'a>> {
        let mut named: Vec<(u64, &[u8], NodeId)> =
            self.children().map(|child| (0, child.name(), child.id)).collect();
        // Siblings tend to start alike. The next eight bytes then settle most comparisons, with no
        // need to visit the names again.
        let first = named.first().map_or(&[][..], |&(_, name, _)| name);
        let shared = named.iter().fold(first.len(), |shared, (_, name, _)| {
            first[..shared].iter().zip(*name).take_while(|(one, other)| one == other).count()
        });
        for (key, name, _) in &mut named {
            let byte = |at: usize| name.get(shared + at).copied().unwrap_or(0);
            *key = u64::from_be_bytes(std::array::from_fn(byte));
        }
        named.sort_unstable();
        named.into_iter().map(|(_, _, id)| Node { id, ..*self }).collect()
    }

    /// Its entry in a snapshot, given its `path`. The ACL id is from [`View::acl_table`].
    #[inline]
    pub fn to_record<'p>(&self, path: &'p [u8]) -> NodeRecord<'p>
    where
        'a: 'p,
    {
        let acl_id = acls::id_in_snapshot(self.view.nodes.acl(self.id));
        NodeRecord { path: path::stored(path), data: self.data(), acl_id, stat: self.stat() }
    }
}

/// The children of a [`Node`].
#[derive(Clone, derive_more::Debug)]
#[debug("{:?}", Vec::from_iter(self.clone()))]
pub struct Children<'a> {
    next: Node<'a>,
    remaining: usize,
}

impl<'a> Iterator for Children<'a> {
    type Item = Node<'a>;

    #[inline]
    fn next(&mut self) -> Option<Node<'a>> {
        self.remaining = self.remaining.checked_sub(1)?;
        let child = self.next;
        self.next.id = child.view.nodes.next_sibling(child.id);
        Some(child)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl ExactSizeIterator for Children<'_> {}
