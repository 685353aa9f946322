//! Building the selected nodes of a snapshot, and adding up the others.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use zkstore_format::snapshot::NodeRecord;
use zkstore_format::{Reader, Stat, Zxid};

use super::hashes::has_twins;
use super::rest::{Below, Origin, Rest, Sums};
use super::scanner::{Mark, NO_PARENT, Scan, Scanner, parent_len};
use super::selection::{Selection, Want};
use crate::storage::{NONE, NodeId, prefetch_lines};
use crate::{Error, Hinter, Tree, TreeBuilder};

/// How many levels below the root [`Selection::top_levels`] reaches.
const TOP_LEVELS: usize = 6;
/// So much of the root's first children is always held, since a history is recognised by them.
const FIRST_LEVEL_BYTES: usize = 256 << 10;
/// About what a held node takes besides its value.
const NODE_BYTES: usize = 200;
/// Another core may have made the marks and read the records, so they are asked for early.
const MARKS_AHEAD: usize = 48;
const RECORDS_AHEAD: usize = 16;

/// Makes a [`Tree`] that holds only a [`Selection`] of a snapshot's nodes.
///
/// The nodes must come depth first, as ZooKeeper writes them. A stack then shows that they make a tree.
#[derive(derive_more::Debug)]
#[debug("PartialBuilder {{ nodes: {count} }}")]
pub struct PartialBuilder {
    builder: TreeBuilder,
    hinter: Hinter,
    scanner: Scanner,
    /// The last node and its ancestors, the root first.
    open: Vec<Open>,
    /// How many of those are held. They are the first ones.
    held: usize,
    /// The last path of the call before. It starts with that of each open node from an earlier call.
    saved_path: Vec<u8>,
    /// The hashes of the children so far of each open node, to find a path that comes twice.
    siblings: Vec<u64>,
    level_room: [usize; TOP_LEVELS],
    /// How many nodes have come.
    count: u64,
    omitted: Sums,
    owners: HashMap<i64, u64>,
    below: Vec<Below>,
    built: Vec<Range<u64>>,
}

/// A node whose children may still come.
struct Open {
    mark: Mark,
    place: u64,
    /// [`NONE`] unless it is held.
    id: NodeId,
    /// Where its children start among the siblings.
    first_child: usize,
    below: Below,
    saved: Option<Box<Saved>>,
}

/// The record of an open node, once its block is no longer at hand.
struct Saved {
    data: Option<Vec<u8>>,
    acl_id: i64,
    stat: Stat,
}

impl PartialBuilder {
    /// The `builder` must have the snapshot's sessions and ACLs, and no node.
    pub fn new(builder: TreeBuilder, selection: Selection) -> PartialBuilder {
        let mut level_room = [selection.bytes_per_level; TOP_LEVELS];
        level_room[0] = level_room[0].max(FIRST_LEVEL_BYTES);
        PartialBuilder {
            hinter: builder.hinter(),
            level_room,
            scanner: Scanner::new(selection, builder.listed_acls()),
            builder,
            open: Vec::new(),
            held: 0,
            saved_path: Vec::new(),
            siblings: Vec::new(),
            count: 0,
            omitted: Sums::default(),
            owners: HashMap::default(),
            below: Vec::new(),
            built: Vec::new(),
        }
    }

    /// What other threads need to work ahead of [`PartialBuilder::add`].
    pub fn scanner(&self) -> Scanner {
        self.scanner.clone()
    }

    /// Adds the next `records`, with what this builder's [`Scanner`] found in them. After an error it is of
    /// no use. A [`TreeBuilder`] can then still take the nodes, or say what is wrong with them.
    #[inline(never)]
    pub fn add(&mut self, records: &[u8], scan: &Scan) -> Result<(), Error> {
        self.omitted += scan.sums;
        scan.owners.iter().for_each(|&owner| *self.owners.entry(owner).or_default() += 1);
        scan.acl_runs.iter().for_each(|&(id, count)| _ = self.builder.acquire_acl(id, count));
        if scan.marks.is_empty() {
            return Ok(());
        }
        if self.count > 0 && parent_len(&scan.first_path, &self.saved_path) == NO_PARENT {
            return Err(Error::NotDepthFirst);
        }
        for (at, &mark) in scan.marks.iter().enumerate() {
            prefetch_lines::<1, Mark>(scan.marks.as_ptr().wrapping_add(at + MARKS_AHEAD));
            if let Some(coming) =
                scan.marks.get(at + RECORDS_AHEAD).filter(|it| it.want != Want::Nothing)
            {
                prefetch_lines::<5, u8>(records.as_ptr().wrapping_add(coming.offset));
            }
            let want = self.enter(&mark, records)?;
            let place = self.count;
            self.count += 1;

            // Most nodes are leaves that nobody wants, and those need not be opened.
            let is_leaf =
                scan.marks.get(at + 1).is_some_and(|next| next.parent_len != mark.path_len);
            if let (true, Want::Nothing, false, Some(parent)) =
                (is_leaf, want, mark.passes_test, self.open.last_mut())
            {
                parent.omit_child(&mark, Below::default());
                continue;
            }
            self.open.push(Open {
                mark: Mark { want, ..mark },
                place,
                id: NONE,
                first_child: self.siblings.len(),
                below: Below::default(),
                saved: None,
            });
            if want != Want::Nothing {
                self.hold_open_nodes(records)?;
            }
        }
        self.saved_path.clone_from(&scan.last_path);
        self.save_open_nodes(records)
    }

    /// Completes the tree, as the state at `zxid`. The nodes that it does not hold stay in `origin`.
    pub fn finish(mut self, zxid: Zxid, origin: impl Origin + 'static) -> Result<Tree, Error> {
        while !self.open.is_empty() {
            self.close(&[])?;
        }
        let rest = Rest {
            selection: self.scanner.selection,
            owners: self.owners.into_iter().filter(|&(_, count)| count > 0).collect(),
            sums: self.omitted,
            below: self.below,
            origin: Box::new(origin),
            built: self.built,
            acl_ids: self.builder.acl_ids(),
        };
        let tree = self.builder.finish_with(zxid, (rest.sums.nodes > 0).then(|| Arc::new(rest)))?;

        let Some(selection) = tree.selection() else { return Ok(tree) };
        let is_unknown = |top: &&[u8]| tree.get(top).is_none() && !selection.has(top, Want::Node);
        let unknown = Vec::from_iter(tree.quota_tops().filter(is_unknown).map(Vec::from));
        if unknown.is_empty() { Ok(tree) } else { Err(Error::QuotasNotSelected(unknown)) }
    }

    /// Closes the nodes that are no ancestors of the next one, and returns how much of it is wanted.
    #[inline(always)]
    fn enter(&mut self, mark: &Mark, records: &[u8]) -> Result<Want, Error> {
        if self.count == 0 && mark.path_len == 0 {
            return Ok(mark.want.max(Want::Node));
        }
        let inherited = loop {
            match self.open.last() {
                Some(parent) if parent.mark.path_len == mark.parent_len => {
                    break parent.mark.want.of_child();
                }
                Some(_) => self.close(records)?,
                None => return Err(Error::NotDepthFirst),
            }
        };
        self.siblings.push(mark.hash);

        let size = NODE_BYTES + mark.data_len as usize;
        let room = self.level_room.get_mut(self.open.len() - 1).filter(|room| **room >= size);
        let on_top = room.map_or(Want::Nothing, |room| {
            *room -= size;
            Want::Node
        });
        Ok(mark.want.max(inherited).max(on_top))
    }

    /// Ends the last open node, whose children have all come.
    fn close(&mut self, records: &[u8]) -> Result<(), Error> {
        let Some(&Open { first_child, mark, .. }) = self.open.last() else { return Ok(()) };
        let children = &mut self.siblings[first_child..];
        if has_twins(children) {
            return Err(Error::NotDepthFirst);
        }
        if mark.passes_test && self.scanner.selection.children.contains(&(children.len() as u64)) {
            self.hold_open_nodes(records)?;
        }
        self.siblings.truncate(first_child);

        let Some(node) = self.open.pop() else { return Ok(()) };
        self.held = self.held.min(self.open.len());
        match self.open.last_mut() {
            Some(parent) if node.id == NONE => parent.omit_child(&mark, node.below),
            _ if node.below.children > 0 => {
                let id = node.id as usize;
                self.below.resize(self.below.len().max(id + 1), Below::default());
                self.below[id] = node.below;
            }
            _ => {}
        }
        Ok(())
    }

    /// Builds the last open node, after those of its ancestors that nobody wanted when they came.
    fn hold_open_nodes(&mut self, records: &[u8]) -> Result<(), Error> {
        for node in &mut self.open[self.held..] {
            let record = node.record(records, &self.saved_path)?;
            self.omitted -= self.scanner.sums(&record, node.mark.crc);
            self.owners.entry(record.stat.ephemeral_owner).and_modify(|count| *count -= 1);
            let hint = self.hinter.hint_with(&record, node.mark.crc);
            // It was counted with the others.
            node.id = self
                .builder
                .insert(&record, hint, |builder| builder.acquire_acl(record.acl_id, 0))?;
            match self.built.last_mut() {
                Some(last) if last.end == node.place => last.end += 1,
                _ => self.built.push(node.place..node.place + 1),
            }
        }
        self.held = self.open.len();
        Ok(())
    }

    /// Copies what is needed to build the open nodes later.
    fn save_open_nodes(&mut self, records: &[u8]) -> Result<(), Error> {
        let unsaved =
            self.open[self.held..].iter_mut().rev().take_while(|node| node.saved.is_none());
        for node in unsaved {
            let NodeRecord { data, acl_id, stat, .. } = node.record(records, &[])?;
            node.saved = Some(Box::new(Saved { data: data.map(Vec::from), acl_id, stat }));
        }
        Ok(())
    }
}

impl Open {
    #[inline(always)]
    fn omit_child(&mut self, child: &Mark, below: Below) {
        let bytes = below.bytes + u64::from(child.data_len);
        self.below += Below { children: 1, nodes: below.nodes + 1, bytes };
    }

    /// It fails only if the records are not those that were scanned.
    fn record<'a>(&'a self, records: &'a [u8], path: &'a [u8]) -> Result<NodeRecord<'a>, Error> {
        let record = match self.saved.as_deref() {
            Some(&Saved { ref data, acl_id, stat }) => path
                .get(..self.mark.path_len as usize)
                .map(|path| NodeRecord { path, data: data.as_deref(), acl_id, stat }),
            None => records
                .get(self.mark.offset..)
                .and_then(|bytes| NodeRecord::decode(&mut Reader::new(bytes)).ok()?),
        };
        record.ok_or(Error::NotDepthFirst)
    }
}
