//! Following one leader, for as long as the connection lasts.

use std::mem;
use std::sync::mpsc::Sender;
use std::thread::sleep;
use std::time::{Duration, Instant};

use zkstore_format::{Op, Txn, Zxid, path};
use zkstore_net::{Connection, Host};

use crate::backlog::{BacklogItem, weight};
use crate::observer::{Committed, Message, Observer};
use crate::packet::ConnectionFault;
use crate::status::Shared;
use crate::{Error, Options};

/// A leader may need this long to begin sending a large tree, or to gather its quorum.
const LEAST_SYNC_TIMEOUT: Duration = Duration::from_secs(60);
/// While more input is at hand, transactions are handed over in batches of this size.
const BATCH_BYTES: usize = 256 << 10;
/// Waking up and syncing cost far more than a transaction does. No client waits for us, so after a
/// small batch we let the next one gather in the socket for this long.
const GATHERING: Duration = Duration::from_millis(10);
const SMALL_BATCH_BYTES: usize = 32 << 10;

/// The end of what has been received.
#[derive(Debug, Default)]
pub(crate) struct ReceivedEnd {
    /// `None` before the first tree.
    pub(crate) zxid: Option<Zxid>,
    /// The transaction with that zxid, unless it came as part of a tree.
    pub(crate) payload: Option<Vec<u8>>,
    /// The value of `/zookeeper/config`.
    pub(crate) config: Vec<u8>,
    /// Only releases from 3.6 on send digests.
    pub(crate) has_seen_digest: bool,
}

impl ReceivedEnd {
    pub(crate) fn move_to(&mut self, zxid: Option<Zxid>, payload: Option<Vec<u8>>) {
        let has_digest = |payload| Txn::decode(payload).is_ok_and(|txn| txn.digest.is_some());
        self.has_seen_digest = self.has_seen_digest || payload.as_deref().is_some_and(has_digest);
        (self.zxid, self.payload) = (zxid, payload);
    }
}

/// Why a connection has ended.
#[derive(Debug)]
pub(crate) enum Disconnect {
    Lost(ConnectionFault),
    /// The peer lacks what we have. It may be a leader that is just being replaced, or a slow follower.
    Behind(String),
    /// Its transactions cannot bring us up to date, so its tree must.
    NeedsSnapshot,
    Overflow,
    /// With the id of the member that leads from now on.
    Reconfigured(i64),
    Fatal(Error),
}

impl From<ConnectionFault> for Disconnect {
    fn from(fault: ConnectionFault) -> Disconnect {
        match fault {
            ConnectionFault::TooLarge { zxid, cause } => {
                Disconnect::Fatal(Error::Unusable { zxid, why: cause.to_string() })
            }
            other => Disconnect::Lost(other),
        }
    }
}

/// One connection to one leader.
pub(crate) struct LeaderSession<'a> {
    pub(crate) observer: Observer<Connection>,
    pub(crate) position: &'a mut ReceivedEnd,
    pub(crate) backlog: &'a Sender<BacklogItem>,
    pub(crate) shared: &'a Shared,
    pub(crate) options: &'a Options,
}

impl LeaderSession<'_> {
    /// Reads until the leader says that we are up to date, and only then hands over what it sent.
    pub(crate) fn catch_up(&mut self, wants_snapshot: bool) -> Result<(), Disconnect> {
        let (epoch, last) = (self.observer.epoch, self.position.zxid.unwrap_or_default());
        if epoch < last.epoch() {
            return Err(Disconnect::Behind(format!(
                "the leader is in epoch {epoch}, but the mirror has data from epoch {}",
                last.epoch()
            )));
        }
        self.observer.set_timeout(self.options.timeout.max(LEAST_SYNC_TIMEOUT))?;
        // The leader is to send our last transaction again. If that is the same, so is all before it.
        let witness = self.position.payload.clone().filter(|_| !wants_snapshot);
        let tree_zxid = self.observer.ask(witness.as_ref().map(|_| last.previous()))?;
        match (tree_zxid, witness) {
            (Some(zxid), _) if zxid < last => Err(Disconnect::Behind(format!(
                "the leader is at {zxid}, but the mirror is at {last}"
            ))),
            (Some(zxid), _) => self.take_snapshot(zxid),
            (None, Some(witness)) => {
                self.find_witness(last, &witness).and_then(|()| self.take_transactions(last))
            }
            (None, None) => Err(ConnectionFault::Garbled("it did not send its tree".into()).into()),
        }?;
        Ok(self.observer.set_timeout(self.options.timeout)?)
    }

    /// Hands over each transaction as it comes. It returns only when the connection is over.
    pub(crate) fn follow(&mut self, host: &Host) -> Disconnect {
        self.shared.update(|status| {
            (status.following, status.trouble) = (Some(host.to_string()), None);
            (status.leader_zxid, status.caught_up_at) = (self.position.zxid, self.position.zxid);
            status.last_contact = Some(Instant::now());
        });
        let mut batch = Vec::new();
        let end = loop {
            let bytes = match self.read_batch(&mut batch) {
                Ok(bytes) => bytes,
                Err(end) => break end,
            };
            if self.hand_over(mem::take(&mut batch)) > self.options.backlog_bytes {
                break Disconnect::Overflow;
            }
            if (1..SMALL_BATCH_BYTES).contains(&bytes) {
                sleep(GATHERING);
            }
        };
        self.hand_over(batch);
        end
    }

    /// Returns its size.
    fn read_batch(&mut self, batch: &mut Vec<Committed>) -> Result<usize, Disconnect> {
        let mut bytes = 0;
        loop {
            let last = batch.last().map(|txn| txn.zxid).or(self.position.zxid).unwrap_or_default();
            match self.observer.next_message()? {
                Message::Txn(txn) if txn.zxid <= last => {}
                Message::Txn(txn) if !txn.zxid.follows(last) => {
                    return Err(Disconnect::NeedsSnapshot);
                }
                Message::Txn(txn) => {
                    let next_leader = txn.next_leader;
                    bytes += weight(&txn.payload);
                    batch.push(txn);
                    next_leader.map_or(Ok(()), |id| Err(Disconnect::Reconfigured(id)))?;
                }
                Message::Ping(zxid) => self.hear_of(zxid),
                Message::UpToDate => {}
            }
            if !self.observer.has_input() || bytes >= BATCH_BYTES {
                return Ok(bytes);
            }
        }
    }

    /// Reads until the leader has sent our `last` transaction again.
    fn find_witness(&mut self, last: Zxid, witness: &[u8]) -> Result<(), Disconnect> {
        loop {
            match self.observer.next_message()? {
                Message::UpToDate => {
                    let why =
                        format!("the leader does not have the mirror's last transaction, {last}");
                    return Err(Disconnect::Behind(why));
                }
                // Its log may only have a gap, from a time when it was sent a tree. So its tree must tell.
                Message::Txn(txn) if txn.zxid > last => return Err(Disconnect::NeedsSnapshot),
                Message::Txn(txn) if txn.zxid == last && Txn::are_same(&txn.payload, witness) => {
                    return Ok(());
                }
                Message::Txn(txn) if txn.zxid == last => {
                    let why = format!(
                        "the leader's transaction {last} is not the one that the mirror has"
                    );
                    return Err(Disconnect::Fatal(Error::Diverged(why)));
                }
                Message::Txn(_) | Message::Ping(_) => {}
            }
        }
    }

    fn take_transactions(&mut self, mut last: Zxid) -> Result<(), Disconnect> {
        let (mut missed, mut bytes) = (Vec::new(), 0);
        loop {
            match self.observer.next_message()? {
                Message::UpToDate => break,
                Message::Txn(txn) if txn.zxid > last => {
                    if !txn.zxid.follows(last) || bytes > self.options.backlog_bytes {
                        return Err(Disconnect::NeedsSnapshot);
                    }
                    (bytes, last) = (bytes + weight(&txn.payload), txn.zxid);
                    missed.push(txn);
                }
                Message::Txn(_) | Message::Ping(_) => {}
            }
        }
        self.hand_over(missed);
        Ok(())
    }

    fn take_snapshot(&mut self, announced: Zxid) -> Result<(), Disconnect> {
        let mut fuzzy = self.observer.read_snapshot(announced)?;
        let (mut last, mut is_up_to_date): (Option<Committed>, _) = (None, false);
        // The tree is no true state before the transactions through its reach are applied.
        while !is_up_to_date
            || last.as_ref().map_or(announced, |txn| txn.zxid.max(announced)) < fuzzy.reach()
        {
            match self.observer.next_message()? {
                Message::Txn(txn) if last.as_ref().is_none_or(|last| txn.zxid > last.zxid) => {
                    fuzzy.apply(&decode(&txn, self.options)?).map_err(ConnectionFault::Snapshot)?;
                    last = Some(txn);
                }
                Message::UpToDate => is_up_to_date = true,
                // A node with a zxid that never comes would keep us here for ever.
                Message::Ping(proposed) if is_up_to_date && proposed < fuzzy.reach() => break,
                _ => {}
            }
        }
        let tree = fuzzy.finish().map_err(ConnectionFault::Snapshot)?;
        let payload = last.filter(|txn| txn.zxid == tree.zxid()).map(|txn| txn.payload);
        let kept = self.position.payload.take().filter(|_| self.position.zxid == Some(tree.zxid()));
        self.position.config =
            tree.get(path::CONFIG).and_then(|node| node.data()).unwrap_or_default().to_vec();
        self.position.move_to(Some(tree.zxid()), payload.or(kept));
        self.push(BacklogItem::Tree(Box::new(tree)));
        Ok(())
    }

    /// Returns the size of the backlog.
    fn hand_over(&mut self, txns: Vec<Committed>) -> usize {
        let Some(last) = txns.last() else { return 0 };
        self.position.move_to(Some(last.zxid), Some(last.payload.clone()));
        self.hear_of(last.zxid);
        if let Some(config) = txns.iter().rev().find_map(|txn| new_config(&txn.payload)) {
            self.position.config = config.to_vec();
        }
        self.push(BacklogItem::Txns(txns.into_iter().map(|txn| txn.payload).collect()))
    }

    /// It never waits. Returns the size of the backlog.
    fn push(&self, item: BacklogItem) -> usize {
        let bytes = self.shared.update(|status| {
            status.backlog_bytes += item.bytes();
            status.backlog_bytes
        });
        // A writer that is gone has stopped the mirror.
        let _ = self.backlog.send(item);
        bytes
    }

    fn hear_of(&self, zxid: Zxid) {
        self.shared.update(|status| {
            (status.leader_zxid, status.last_contact) =
                (status.leader_zxid.max(Some(zxid)), Some(Instant::now()));
        });
    }
}

fn decode<'t>(txn: &'t Committed, options: &Options) -> Result<Txn<'t>, Disconnect> {
    let decoded = Txn::decode(&txn.payload)
        .and_then(|decoded| options.store.limits.check_txn(&decoded).map(|()| decoded));
    decoded.map_err(|cause| {
        Disconnect::Fatal(Error::Unusable { zxid: txn.zxid, why: cause.to_string() })
    })
}

fn new_config(payload: &[u8]) -> Option<&[u8]> {
    match Txn::decode(payload).ok()?.op {
        Op::Reconfig(config) => config.data,
        _ => None,
    }
}
