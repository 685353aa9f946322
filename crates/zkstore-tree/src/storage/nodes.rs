//! The nodes and the links between them.

use zkstore_format::{Stat, Zxid};

use super::blobs::{Blob, BlobId, Blobs};
use super::{NONE, Slab, prefetch};

pub(crate) type NodeId = u32;

/// The first node added.
pub(crate) const ROOT: NodeId = NONE + 1;

/// A parent with this many children keeps its whole path, so that confirming a path need not climb
/// past it. If every parent did, a bushy tree would be half as large again.
const CHILDREN_TO_KEEP_PATH: u32 = 8;

/// A node's share of the digest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Crc {
    pub(crate) utf8: u32,
    /// With the path in the tree's other [form](crate::DigestForm).
    pub(crate) legacy: u32,
}

/// What every node has: 64 bytes.
#[derive(Clone, Default)]
struct Slot {
    czxid: Zxid,
    mzxid: Zxid,
    ctime: i64,
    mtime: i64,
    version: i32,
    crc: u32,
    acl: u32,
    blob: BlobId,
    extra: u32,
    parent: NodeId,
    /// Siblings form a ring, so that one of millions is unlinked at once.
    next: NodeId,
    previous: NodeId,
}

/// What a plain leaf does without. Its default is right for one, so reads need no check.
#[derive(Clone, Default)]
struct Extra {
    /// How far `pzxid` is past `czxid`, wrapping.
    pzxid_lead: u64,
    owner: i64,
    cversion: i32,
    aversion: i32,
    first_child: NodeId,
    children: u32,
    /// The whole path, as the data of a blob.
    path: BlobId,
    /// The bits in which the two forms of the CRC differ.
    legacy_flips: u32,
}

#[derive(Default)]
pub(crate) struct Nodes {
    slots: Slab<Slot>,
    extras: Slab<Extra>,
    blobs: Blobs,
    len: usize,
}

impl Nodes {
    pub(crate) fn share(&self) -> Nodes {
        Nodes {
            slots: self.slots.share(),
            extras: self.extras.share(),
            blobs: self.blobs.share(),
            len: self.len,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn name(&self, id: NodeId) -> &[u8] {
        self.blobs.get(self.slots[id].blob).name
    }

    #[inline]
    pub(crate) fn data(&self, id: NodeId) -> Option<&[u8]> {
        self.blobs.get(self.slots[id].blob).data
    }

    #[inline]
    pub(crate) fn acl(&self, id: NodeId) -> u32 {
        self.slots[id].acl
    }

    #[inline]
    pub(crate) fn parent(&self, id: NodeId) -> NodeId {
        self.slots[id].parent
    }

    #[inline]
    pub(crate) fn next_sibling(&self, id: NodeId) -> NodeId {
        self.slots[id].next
    }

    /// The first child and the number of children.
    #[inline]
    pub(crate) fn children(&self, id: NodeId) -> (NodeId, u32) {
        let extra = &self.extras[self.slots[id].extra];
        (extra.first_child, extra.children)
    }

    #[inline]
    pub(crate) fn stat(&self, id: NodeId) -> (Stat, Crc) {
        let slot = &self.slots[id];
        let extra = &self.extras[slot.extra];
        let stat = Stat {
            czxid: slot.czxid,
            mzxid: slot.mzxid,
            ctime: slot.ctime,
            mtime: slot.mtime,
            version: slot.version,
            cversion: extra.cversion,
            aversion: extra.aversion,
            ephemeral_owner: extra.owner,
            pzxid: Zxid(slot.czxid.0.wrapping_add(extra.pzxid_lead)),
        };
        (stat, Crc { utf8: slot.crc, legacy: slot.crc ^ extra.legacy_flips })
    }

    /// The stored path: the root's is empty.
    pub(crate) fn path(&self, id: NodeId) -> Vec<u8> {
        let up = |&id: &NodeId| Some(self.parent(id));
        let lineage = std::iter::successors(Some(id), up).take_while(|&id| id != ROOT);
        let mut names: Vec<&[u8]> = lineage.map(|id| self.name(id)).collect();
        names.push(b"");
        names.reverse();
        names.join(&b'/')
    }

    /// Whether `path`, in its stored form, is the node's.
    #[inline]
    pub(crate) fn has_path(&self, mut id: NodeId, mut path: &[u8]) -> bool {
        while id != ROOT {
            let slot = &self.slots[id];
            let kept = self.extras[slot.extra].path;
            if kept != NONE {
                return self.blobs.get(kept).data == Some(path);
            }
            match path.strip_suffix(self.blobs.get(slot.blob).name) {
                Some([above @ .., b'/']) => (id, path) = (slot.parent, above),
                _ => return false,
            }
        }
        path.is_empty()
    }

    #[inline]
    pub(crate) fn prefetch_slot(&self, id: NodeId) {
        prefetch(&self.slots[id]);
    }

    #[inline]
    pub(crate) fn prefetch_contents(&self, id: NodeId) {
        let slot = &self.slots[id];
        self.blobs.prefetch(slot.blob);
        prefetch(&self.extras[slot.extra]);
    }

    #[inline]
    pub(crate) fn prefetch_siblings(&self, id: NodeId) {
        let slot = &self.slots[id];
        self.prefetch_slot(slot.next);
        self.prefetch_slot(slot.previous);
    }

    /// Adds a node that is not yet linked to a parent.
    #[inline]
    pub(crate) fn insert(
        &mut self,
        name: &[u8],
        data: Option<&[u8]>,
        acl: u32,
        stat: &Stat,
        crc: Crc,
    ) -> NodeId {
        let blob = self.blobs.insert(Blob { name, data });
        let id = self.slots.insert(Slot { blob, acl, ..Slot::default() });
        self.set_stat(id, stat, crc);
        self.len += 1;
        id
    }

    /// Makes `id` the last child of `parent`.
    #[inline]
    pub(crate) fn link(&mut self, id: NodeId, parent: NodeId, parent_path: &[u8]) {
        let family = self.extra_mut(parent);
        family.children += 1;
        if family.first_child == NONE {
            family.first_child = id;
        }
        let first = family.first_child;
        if family.children == CHILDREN_TO_KEEP_PATH && family.path == NONE {
            let path = self.blobs.insert(Blob { name: b"", data: Some(parent_path) });
            self.extra_mut(parent).path = path;
        }

        let last =
            if first == id { id } else { std::mem::replace(&mut self.slots[first].previous, id) };
        self.slots[last].next = id;
        let slot = &mut self.slots[id];
        (slot.parent, slot.next, slot.previous) = (parent, first, last);
    }

    /// Removes a node that has no children, and returns the length of its value.
    #[inline]
    pub(crate) fn remove(&mut self, id: NodeId) -> usize {
        let slot = self.slots.remove(id);
        let (_, data_len) = self.blobs.remove(slot.blob);
        if slot.extra != NONE {
            let path = self.extras.remove(slot.extra).path;
            if path != NONE {
                self.blobs.remove(path);
            }
        }
        let only_child = slot.next == id;
        let family = self.extra_mut(slot.parent);
        family.children -= 1;
        if family.first_child == id {
            family.first_child = if only_child { NONE } else { slot.next };
        }
        if !only_child {
            self.slots[slot.previous].next = slot.next;
            self.slots[slot.next].previous = slot.previous;
        }
        self.len -= 1;
        data_len
    }

    #[inline(always)]
    pub(crate) fn set_stat(&mut self, id: NodeId, stat: &Stat, crc: Crc) {
        let slot = &mut self.slots[id];
        (slot.czxid, slot.mzxid, slot.ctime, slot.mtime) =
            (stat.czxid, stat.mzxid, stat.ctime, stat.mtime);
        (slot.version, slot.crc) = (stat.version, crc.utf8);

        let pzxid_lead = stat.pzxid.0.wrapping_sub(stat.czxid.0);
        let rare =
            (pzxid_lead, stat.ephemeral_owner, stat.cversion, stat.aversion, crc.utf8 ^ crc.legacy);
        if slot.extra != NONE || rare != (0, 0, 0, 0, 0) {
            let extra = self.extra_mut(id);
            (extra.pzxid_lead, extra.owner, extra.cversion, extra.aversion, extra.legacy_flips) =
                rare;
        }
    }

    /// Returns the length of the old value. `path` must end with the node's name.
    #[inline(always)]
    pub(crate) fn set_data(&mut self, id: NodeId, path: &[u8], data: Option<&[u8]>) -> usize {
        let blob = &mut self.slots[id].blob;
        let (name_len, old_len) = self.blobs.remove(*blob);
        *blob = self.blobs.insert(Blob { name: &path[path.len() - name_len..], data });
        old_len
    }

    pub(crate) fn set_acl(&mut self, id: NodeId, acl: u32) {
        self.slots[id].acl = acl;
    }

    /// Makes the room of freed blobs fit for any size again, once that is most of it.
    #[inline]
    pub(crate) fn tidy(&mut self) {
        if self.blobs.is_mostly_vacant(self.slots.ids().len()) {
            self.repack();
        }
    }

    #[cold]
    fn repack(&mut self) {
        let old = self.blobs.take_packed();
        for id in self.slots.ids() {
            self.slots[id].blob = self.blobs.keep(&old, self.slots[id].blob);
        }
        for id in self.extras.ids() {
            self.extras[id].path = self.blobs.keep(&old, self.extras[id].path);
        }
    }

    #[inline(always)]
    fn extra_mut(&mut self, id: NodeId) -> &mut Extra {
        let extra = match self.slots[id].extra {
            NONE => self.add_extra(id),
            extra => extra,
        };
        &mut self.extras[extra]
    }

    #[inline(never)]
    fn add_extra(&mut self, id: NodeId) -> u32 {
        let extra = self.extras.insert(Extra::default());
        self.slots[id].extra = extra;
        extra
    }
}
