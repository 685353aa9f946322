//! The part of a partial load that needs no tree, so that all cores can do it.

use std::iter;
use std::sync::Arc;

use foldhash::HashMap;
use zkstore_format::snapshot::{NodeRecord, OPEN_ACL_ID};
use zkstore_format::{Acl, AclBuf, Reader, digest, path};

use super::hashes::Filter;
use super::rest::Sums;
use super::selection::{self, Selection, Want};
use crate::storage::{prefetch_lines, prefetch_to_write};
use crate::{crc, node_hash};

/// The length of the parent's path where there is no parent, or the node before is not within it.
pub(super) const NO_PARENT: u32 = u32::MAX;
/// Few records are shorter, so a scan seldom has to grow.
const SHORT_RECORD: usize = 128;
/// Another core may have read the records last.
const PREFETCH_DISTANCE: usize = 4096;
/// And another core has read the memory that the marks go to.
const MARKS_AHEAD: usize = 16;
/// So many stay in the nearest cache.
const NODES_COPIED: usize = 32;

/// Looks at the nodes for one [`PartialBuilder`](crate::PartialBuilder), on any thread.
#[derive(Debug, Clone)]
pub struct Scanner {
    pub(super) selection: Selection,
    named: Arc<Filter>,
    /// Each ACL by the snapshot's id, with its part in a fingerprint.
    acls: HashMap<i64, (AclBuf, u64)>,
    open_acl: u64,
}

/// What a [`Scanner`] has found in some consecutive nodes.
#[derive(Debug, Default)]
pub struct Scan {
    pub(super) marks: Vec<Mark>,
    pub(super) sums: Sums,
    /// The `ephemeral_owner` of each that has one.
    pub(super) owners: Vec<i64>,
    /// Each ACL id in turn, and how many consecutive nodes have it.
    pub(super) acl_runs: Vec<(i64, u32)>,
    pub(super) first_path: Vec<u8>,
    pub(super) last_path: Vec<u8>,
}

/// All that the builder needs of a node which it does not hold.
#[derive(Debug, Clone, Copy)]
pub(super) struct Mark {
    pub(super) hash: u64,
    /// Where its record starts.
    pub(super) offset: usize,
    pub(super) path_len: u32,
    /// That of its parent's path. The first of a scan must still be compared with the node before it.
    pub(super) parent_len: u32,
    pub(super) data_len: u32,
    /// With the path in UTF-8.
    pub(super) crc: u32,
    pub(super) want: Want,
    pub(super) passes_test: bool,
    pub(super) has_data: bool,
    pub(super) is_ascii: bool,
}

impl Scanner {
    pub(super) fn new<'a>(
        selection: Selection,
        acls: impl Iterator<Item = (i64, &'a AclBuf)>,
    ) -> Scanner {
        // To ZooKeeper, null means open.
        let entry = |(id, acl): (i64, &AclBuf)| {
            let acl = if acl.as_acl().is_null() { Acl::OPEN.into() } else { acl.clone() };
            let hash = node_hash::of_acl(Some(acl.as_acl()));
            (id, (acl, hash))
        };
        let open_acl = node_hash::of_acl(Some(Acl::OPEN));
        Scanner {
            named: Arc::new(selection.filter()),
            selection,
            acls: acls.map(entry).collect(),
            open_acl,
        }
    }

    /// Looks at `records`, which are whole nodes as a snapshot has them.
    #[inline(never)]
    pub fn scan(&self, records: &[u8]) -> Scan {
        let marks = Vec::with_capacity(records.len() / SHORT_RECORD);
        let mut scan = Scan { marks, ..Scan::default() };
        // Several short loops are quicker than one long one, which runs out of registers.
        self.mark(records, &mut scan);
        add_crcs(records, &mut scan.marks);
        self.add_up(records, &mut scan);
        self.look_up_paths(&mut scan.marks);
        if let Some(test) = &self.selection.test {
            for (mark, node) in scan.marks.iter_mut().zip(nodes(records)) {
                mark.passes_test = test(&node, self.acl(node.acl_id).0);
            }
        }
        scan
    }

    /// What one node adds to a state.
    pub(super) fn sums(&self, node: &NodeRecord<'_>, crc: u32) -> Sums {
        Sums::of(node, crc, self.acl(node.acl_id).1)
    }

    #[inline(never)]
    fn mark(&self, records: &[u8], scan: &mut Scan) {
        let mut input = Reader::new(records);
        let mut before = nodes(records).next().map_or(&[][..], |node| node.path);
        let mut is_ascii = crc::is_ascii(before);
        scan.first_path = before.to_vec();
        loop {
            let offset = records.len() - input.rest().len();
            prefetch_lines::<5, u8>(input.rest().as_ptr().wrapping_add(PREFETCH_DISTANCE));
            prefetch_to_write(scan.marks.as_ptr_range().end.wrapping_add(MARKS_AHEAD));
            let Ok(Some(node)) = NodeRecord::decode(&mut input) else { break };
            let NodeRecord { path, data, acl_id, stat } = node;
            let parent_len = parent_len(path, before);
            // The path before has the same start.
            let unseen = path.get(parent_len as usize..).filter(|_| is_ascii);
            is_ascii = crc::is_ascii(unseen.unwrap_or(path));
            scan.marks.push(Mark {
                hash: selection::hash(path),
                offset,
                path_len: path.len() as u32,
                parent_len,
                data_len: data.map_or(0, <[u8]>::len) as u32,
                crc: 0,
                want: self.selection.want_for_owner(stat.ephemeral_owner),
                passes_test: false,
                has_data: data.is_some(),
                is_ascii,
            });
            match scan.acl_runs.last_mut() {
                Some((id, count)) if *id == acl_id => *count += 1,
                _ => scan.acl_runs.push((acl_id, 1)),
            }
            if stat.ephemeral_owner != 0 {
                scan.owners.push(stat.ephemeral_owner);
            }
            before = path;
        }
        scan.last_path = before.to_vec();
    }

    #[inline(never)]
    fn add_up(&self, records: &[u8], scan: &mut Scan) {
        let (mut sums, mut marks) = (Sums::default(), scan.marks.iter());
        for &(id, count) in &scan.acl_runs {
            let of_acl = self.acl(id).1;
            for mark in marks.by_ref().take(count as usize) {
                if mark.is_ascii && mark.crc != 0 {
                    let len = mark.has_data.then_some(mark.data_len as usize);
                    sums += Sums::of_plain(mark.crc, len, of_acl);
                } else if let Some(node) = nodes(&records[mark.offset..]).next() {
                    scan.sums += self.sums(&node, mark.crc);
                }
            }
        }
        scan.sums += sums;
    }

    /// In loops of their own, these look-ups wait for memory together.
    fn look_up_paths(&self, marks: &mut [Mark]) {
        let (mut places, mut count) = (vec![0; marks.len()], 0);
        for (place, mark) in marks.iter().enumerate() {
            places[count] = place;
            count += usize::from(self.named.may_have(mark.hash));
        }
        for &place in &places[..count] {
            marks[place].want = marks[place].want.max(self.selection.want_at(marks[place].hash));
        }
    }

    #[inline(always)]
    fn acl(&self, id: i64) -> (Option<Acl<'_>>, u64) {
        if id == OPEN_ACL_ID {
            return (Some(Acl::OPEN), self.open_acl);
        }
        let listed = self.acls.get(&id).map(|(acl, hash)| (Some(acl.as_acl()), *hash));
        listed.unwrap_or_else(|| (None, node_hash::of_acl(None)))
    }
}

#[inline(always)]
fn nodes(records: &[u8]) -> impl Iterator<Item = NodeRecord<'_>> {
    let mut input = Reader::new(records);
    iter::from_fn(
        #[inline(always)]
        move || NodeRecord::decode(&mut input).ok()?,
    )
}

/// Siblings share the CRC of their parent's path. The rest of each node is copied into one piece, and
/// for some nodes at a time, since a CRC would wait for bytes that were only just written.
#[inline(never)]
fn add_crcs(records: &[u8], marks: &mut [Mark]) {
    let (mut nodes, mut copies) = (nodes(records), Vec::new());
    let (mut parent_len, mut parent_crc) = (NO_PARENT, 0);
    for marks in marks.chunks_mut(NODES_COPIED) {
        let mut ends = [0; NODES_COPIED + 1];
        copies.clear();
        for ((mark, end), node) in marks.iter_mut().zip(&mut ends[1..]).zip(&mut nodes) {
            let parts = node.path.split_at_checked(mark.parent_len as usize);
            let (parent, name) = parts.unwrap_or((&[], node.path));
            if mark.parent_len != parent_len {
                (parent_len, parent_crc) = (mark.parent_len, crc32fast::hash(parent));
            }
            if digest::covers(node.path) {
                mark.crc = parent_crc;
                copies.extend_from_slice(name);
                copies.extend_from_slice(node.data.unwrap_or_default());
                copies.extend_from_slice(&digest::stat_bytes(&node.stat));
            }
            *end = copies.len();
        }
        for (mark, &[start, end]) in marks.iter_mut().zip(ends.array_windows()) {
            let mut hasher = crc32fast::Hasher::new_with_initial(mark.crc);
            hasher.update(copies.get(start..end).unwrap_or_default());
            mark.crc = hasher.finalize();
        }
    }
}

/// In depth-first order, the node before is the parent, or lies below it.
#[inline(always)]
pub(super) fn parent_len(path: &[u8], path_before: &[u8]) -> u32 {
    let is_open = |parent: &[u8]| matches!(path_before.strip_prefix(parent), Some([] | [b'/', ..]));
    path::split(path)
        .filter(|(parent, _)| is_open(parent))
        .map_or(NO_PARENT, |(it, _)| it.len() as u32)
}
