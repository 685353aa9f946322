//! Some events, of which all subscribers that get them share one copy.

use std::sync::Arc;

use zkstore_format::{TxnHeader, Zxid};

use crate::{Change, Commit, Event};

#[derive(Debug, Default)]
pub(super) struct Parcel {
    /// Each payload is apart, since one transaction may go to thousands of subtrees.
    events: Vec<(Event, Arc<[u8]>)>,
    /// What it counts for in a mailbox.
    pub(super) bytes: usize,
}

impl Parcel {
    pub(super) fn of_rewind(zxid: Zxid) -> Parcel {
        Parcel { events: vec![(Event::Truncated(zxid), Arc::default())], bytes: size_of::<Event>() }
    }

    pub(super) fn is_rewind(&self) -> bool {
        matches!(self.events[..], [(Event::Truncated(_), _)])
    }

    pub(super) fn len(&self) -> usize {
        self.events.len()
    }

    /// A copy of one event, and its zxid.
    pub(super) fn get(&self, index: usize) -> (Event, Zxid) {
        match &self.events[index] {
            (Event::Committed(commit), payload) => (
                Event::Committed(Commit { payload: payload.to_vec(), ..commit.clone() }),
                commit.zxid,
            ),
            (Event::Truncated(zxid), _) => (Event::Truncated(*zxid), *zxid),
        }
    }

    /// Adds a change of the last transaction in it, or of a later one.
    pub(super) fn push(
        &mut self,
        TxnHeader { zxid, time, .. }: TxnHeader,
        payload: &Arc<[u8]>,
        change: Change,
    ) {
        self.bytes += size_of::<Change>();
        match self.events.last_mut() {
            Some((Event::Committed(commit), _)) if commit.zxid == zxid => {
                commit.changes.push(change)
            }
            _ => {
                // The changes repeat the payload's paths and values.
                self.bytes += size_of::<Event>() + 2 * payload.len();
                let commit = Commit { zxid, time, changes: vec![change], payload: Vec::new() };
                self.events.push((Event::Committed(commit), Arc::clone(payload)));
            }
        }
    }
}
