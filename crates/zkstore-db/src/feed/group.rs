//! The subscribers that are at one position in history, and so are served together.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;
use std::task::Waker;

use zkstore_format::Zxid;

use super::chunk::Chunk;
use super::ephemerals::Ephemerals;
use super::mailbox::{Mailbox, Progress};
use super::parcel::Parcel;
use crate::engine::Engine;
use crate::log_index::{Position, Rewind};
use crate::{Error, LogRecords};

/// The root of those that subscribe to everything.
const EVERYTHING: &[u8] = b"";

#[derive(Debug, Default)]
pub(super) struct Group {
    pub(super) position: Position,
    /// How much of the log it has been given since the store was closed.
    pub(super) bytes_since_close: usize,
    /// By their root, and then by their id.
    members: HashMap<Vec<u8>, BTreeMap<u64, Arc<Mailbox>>>,
    len: usize,
    longest_root: usize,
    progress: Progress,
    ephemerals: Rc<RefCell<Ephemerals>>,
    reader: Option<LogRecords>,
}

impl Group {
    pub(super) fn of_one(mailbox: Arc<Mailbox>, position: Position) -> Group {
        let mut group = Group { position, ..Group::default() };
        group.progress.set(position.zxid);
        group.add(mailbox);
        group
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The other must be at the same position.
    pub(super) fn merge(self, other: Group) -> Group {
        let (mut larger, smaller) =
            if self.len >= other.len { (self, other) } else { (other, self) };
        larger.bytes_since_close = larger.bytes_since_close.min(smaller.bytes_since_close);
        if smaller.ephemerals.borrow().knowledge() > larger.ephemerals.borrow().knowledge() {
            larger.ephemerals = Rc::clone(&smaller.ephemerals);
        }
        smaller.mailboxes().for_each(|mailbox| larger.add(Arc::clone(mailbox)));
        larger
    }

    pub(super) fn remove(&mut self, mailbox: &Mailbox) {
        let Some(alike) = self.members.get_mut(&mailbox.root) else { return };
        self.len -= usize::from(alike.remove(&mailbox.id).is_some());
        if alike.is_empty() {
            self.members.remove(&mailbox.root);
        }
    }

    /// Leaves a member behind, in a group of its own.
    pub(super) fn split_off(&mut self, mailbox: Arc<Mailbox>) -> Group {
        self.remove(&mailbox);
        Group { ephemerals: Rc::clone(&self.ephemerals), ..Group::of_one(mailbox, self.position) }
    }

    pub(super) fn end(self, error: Option<&Error>, wakers: &mut Vec<Waker>) {
        wakers.extend(self.mailboxes().filter_map(|mailbox| mailbox.end(error.cloned())));
    }

    pub(super) fn rewind(&mut self, rewind: Rewind, wakers: &mut Vec<Waker>) -> Result<(), Error> {
        self.position.rewinds += 1;
        (self.reader, self.ephemerals) = (None, Rc::default());
        match rewind {
            Rewind::Installed(zxid) => return Err(Error::NotInLog(zxid)),
            Rewind::Truncated(zxid) if zxid < self.position.zxid => {
                let parcel = Arc::new(Parcel::of_rewind(zxid));
                self.mailboxes().for_each(|mailbox| _ = mailbox.put(&parcel, zxid, wakers));
                self.move_to(zxid);
                self.mailboxes().for_each(|mailbox| mailbox.follow(&self.progress));
            }
            Rewind::Truncated(_) => {}
        }
        Ok(())
    }

    /// Reads the next block of the log, up to `visible`. With none, the caller must look again.
    pub(super) fn read(&mut self, engine: &Engine, visible: Zxid) -> Result<Option<Chunk>, Error> {
        let after = self.position.zxid;
        let mut reader =
            self.reader.take().map_or_else(|| engine.index.read(after, visible), Ok)?;
        match reader.next() {
            Some(Ok(block)) => {
                let chunk =
                    Chunk::new(&block, after, self.ephemerals.borrow_mut().hand_on(), engine)?;
                // An open log would keep its space on the disk after a purge.
                self.reader = (chunk.last < visible).then_some(reader);
                Ok(Some(chunk))
            }
            // The next look at the index says which history a purge has taken.
            Some(Err(error)) if !error.is_not_found() => Err(error.into()),
            _ => Ok(None),
        }
    }

    /// For a chunk that was read for another group.
    pub(super) fn skip_reading(&mut self) {
        self.reader = None;
    }

    /// Gives each member its events, and returns those that are full now.
    pub(super) fn deliver(
        &mut self,
        chunk: &Chunk,
        wakers: &mut Vec<Waker>,
    ) -> Result<Vec<Arc<Mailbox>>, Error> {
        let (after, mut parcels) = (self.position.zxid, Vec::new());
        if self.members.contains_key(EVERYTHING) {
            parcels.push((EVERYTHING, chunk.all_events(after)?));
        }
        if self.members.len() > parcels.len() {
            let by_root =
                chunk.events_by_root(after, |path, roots| self.add_roots_of(path, roots))?;
            parcels.extend(by_root.into_iter().map(|(root, parcel)| (root, Arc::new(parcel))));
        }
        let mut full = Vec::new();
        for (root, parcel) in parcels.iter().filter(|(_, parcel)| parcel.len() > 0) {
            let fills = |mailbox: &&Arc<Mailbox>| mailbox.put(parcel, chunk.last, wakers);
            full.extend(self.members[*root].values().filter(fills).cloned());
        }
        self.ephemerals = Rc::clone(&chunk.ephemerals);
        self.move_to(chunk.last);
        Ok(full)
    }

    /// Adds those of the members' subtrees that have this path.
    fn add_roots_of<'g>(&'g self, path: &[u8], roots: &mut Vec<&'g [u8]>) {
        let ends_a_name = |&len: &usize| len == 1 || path.get(len).is_none_or(|&next| next == b'/');
        let lengths = (1..=path.len().min(self.longest_root)).filter(ends_a_name);
        let found = lengths.filter_map(|len| self.members.get_key_value(&path[..len]));
        roots.extend(found.map(|(root, _)| &root[..]));
    }

    fn move_to(&mut self, zxid: Zxid) {
        self.position.zxid = zxid;
        self.progress.set(zxid);
    }

    fn add(&mut self, mailbox: Arc<Mailbox>) {
        mailbox.follow(&self.progress);
        self.longest_root = self.longest_root.max(mailbox.root.len());
        self.members.entry(mailbox.root.clone()).or_default().insert(mailbox.id, mailbox);
        self.len += 1;
    }

    fn mailboxes(&self) -> impl Iterator<Item = &Arc<Mailbox>> {
        self.members.values().flat_map(BTreeMap::values)
    }
}
