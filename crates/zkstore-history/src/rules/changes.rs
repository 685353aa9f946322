//! What the last logged transactions did, and what a snapshot shows of that.

use std::collections::VecDeque;

use zkstore_format::{Lifetime, Op, SessionId, Stat, Zxid, digest, path};
use zkstore_log::{Location, Record};

use super::fits_an_election;
use crate::TxnId;

/// How many changes to nodes are compared, and how many changes to sessions.
const CHANGES_KEPT: usize = 32;

/// How many changes of a leader's last moments are compared. A multi has many.
const LAST_CHANGES_KEPT: usize = 64 << 10;

/// What a snapshot's nodes show of the transactions before and after some zxid.
#[derive(Debug, Clone, Copy, Default)]
pub struct ChangeTimes {
    /// The latest of them up to it.
    pub(crate) latest: Option<TxnId>,
    /// The earliest time of one after it.
    pub(crate) resumed_at: Option<i64>,
}

impl ChangeTimes {
    /// Takes in one node.
    #[inline]
    pub fn add(&mut self, path: &[u8], stat: &Stat, zxid: Zxid) {
        for id in TxnId::of(stat).into_iter().filter(|_| path::is_logged(path)) {
            if id.zxid > zxid {
                self.resumed_at = Some(self.resumed_at.map_or(id.time, |at| at.min(id.time)));
            } else if id.zxid > Zxid::ZERO {
                self.latest = self.latest.max(Some(id));
            }
        }
    }
}

/// What a snapshot holds, as far as the rule asks.
pub trait Contents {
    /// The node at a stored path.
    fn stat(&self, path: &[u8]) -> Option<Stat>;
    /// Whether this session is open.
    fn has_session(&self, session: SessionId) -> bool;
    /// All its nodes, [added](ChangeTimes::add) up for `zxid`.
    fn change_times(&self, zxid: Zxid) -> ChangeTimes;
}

/// The last transactions that are logged at or before some zxid.
#[derive(Debug, Clone)]
pub struct LastChanges {
    pub(crate) last: TxnId,
    pub(crate) location: Location,
    pub(crate) changes: NodeChanges,
    /// All that an election may have dropped and some more, if the zxid is of a later epoch.
    pub(crate) last_moments: NodeChanges,
}

impl LastChanges {
    /// The rule may look up these paths and their ancestors.
    pub fn paths(&self) -> impl Iterator<Item = &[u8]> {
        let changes = self.changes.nodes.iter().chain(&self.last_moments.nodes);
        changes.map(|change| &change.path[..])
    }

    /// Only those after `zxid`.
    pub(crate) fn after(&self, zxid: Zxid) -> LastChanges {
        let mut later = self.clone();
        later.changes.nodes.retain(|change| change.id.zxid > zxid);
        later.changes.sessions.retain(|&(.., at)| at > zxid);
        later
    }

    /// Whether they leave a node that outlives its session.
    pub(crate) fn leaves_lasting_node(&self) -> bool {
        let changes = &self.changes.nodes;
        let is_deleted = |top: &[u8]| {
            changes.iter().any(|change| change.kind == ChangeKind::Delete && change.path == top)
        };
        changes.iter().any(|change| {
            // A node with children is no ephemeral.
            let top = lineage(&change.path).take_while(|path| !path.is_empty()).last();
            top.is_some_and(|top| (change.is_lasting || top != change.path) && !is_deleted(top))
        })
    }

    /// The time of the transaction `zxid`, if that is the last of them.
    pub fn time_at(&self, zxid: Zxid) -> Option<i64> {
        (self.last.zxid == zxid).then_some(self.last.time)
    }

    /// The digest of the tree at `zxid`, if that is the last of them and the logs give one.
    pub fn digest_at(&self, zxid: Zxid) -> Option<u64> {
        self.changes.digest.filter(|_| self.last.zxid == zxid)
    }
}

/// What some consecutive records did.
#[derive(Debug, Clone, Default)]
pub(crate) struct NodeChanges {
    pub(crate) last: Option<(TxnId, u64)>,
    digest: Option<u64>,
    /// Oldest first.
    nodes: VecDeque<NodeChange>,
    /// Each with whether it was opened or closed, and when.
    pub(super) sessions: VecDeque<(SessionId, bool, Zxid)>,
    /// The session of the last record.
    pub(super) author: Option<SessionId>,
    pub(crate) records: usize,
}

#[derive(Debug, Clone)]
struct NodeChange {
    id: TxnId,
    path: Vec<u8>,
    kind: ChangeKind,
    /// Whether it creates a node that is no ephemeral.
    is_lasting: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ChangeKind {
    Create,
    SetData,
    SetAcl(i32),
    Delete,
}

/// What a snapshot has of one change.
#[derive(PartialEq)]
pub(super) enum Sign {
    Shows,
    /// Something that may be this change, or a later one.
    Compatible,
    /// Its node is missing, and nothing shows a delete. A fuzzy snapshot can hide one.
    Unexplained,
    Lacks,
}

impl NodeChanges {
    pub(crate) fn add(&mut self, record: &Record<'_>) {
        self.add_keeping(record, CHANGES_KEPT);
    }

    pub(crate) fn add_to_last_moments(&mut self, record: &Record<'_>) {
        self.add_keeping(record, LAST_CHANGES_KEPT);
    }

    fn add_keeping(&mut self, record: &Record<'_>, most: usize) {
        let Ok(txn) = record.txn() else { return };
        self.author = Some(txn.header.session);
        let id = TxnId { zxid: txn.header.zxid, time: txn.header.time };
        let goes_on = self.last.is_some_and(|(last, _)| id.zxid <= last.zxid.next());
        self.digest = txn.digest_after(self.digest.filter(|_| goes_on));
        (self.last, self.records) = (Some((id, record.offset)), self.records + 1);
        txn.op.for_each_effect(|op| {
            let kind = match op {
                Op::Create(_) => ChangeKind::Create,
                Op::SetData(_) => ChangeKind::SetData,
                Op::SetAcl { version, .. } => ChangeKind::SetAcl(*version),
                Op::Delete { .. } | Op::DeleteContainer { .. } => ChangeKind::Delete,
                Op::CreateSession { .. } | Op::CloseSession { .. } => {
                    self.sessions.retain(|&(other, ..)| other != txn.header.session);
                    let is_opened = matches!(op, Op::CreateSession { .. });
                    return push(
                        &mut self.sessions,
                        (txn.header.session, is_opened, id.zxid),
                        CHANGES_KEPT,
                    );
                }
                _ => return,
            };
            // A server changes its own nodes with no transaction.
            if let Some(path) = op.path().map(path::stored).filter(|path| digest::covers(path)) {
                let is_lasting = matches!(op, Op::Create(create)
                    if !matches!(create.kind.lifetime(txn.header.session), Lifetime::Ephemeral(_)));
                push(
                    &mut self.nodes,
                    NodeChange { id, path: path.to_vec(), kind, is_lasting },
                    most,
                );
            }
        });
    }

    pub(crate) fn node_changes(&self) -> usize {
        self.nodes.len()
    }

    /// Whether one of them leaves its zxid and time on a node. A delete leaves too little to compare.
    pub(crate) fn leaves_ids(&self) -> bool {
        self.nodes
            .iter()
            .any(|change| matches!(change.kind, ChangeKind::Create | ChangeKind::SetData))
    }

    /// Adds the changes to nodes that came before these.
    pub(crate) fn prepend(&mut self, earlier: NodeChanges) {
        self.records += earlier.records;
        earlier.nodes.into_iter().rev().for_each(|change| self.nodes.push_front(change));
    }

    pub(super) fn signs_in(&self, contents: &dyn Contents) -> Vec<Sign> {
        self.nodes.iter().map(|change| change.sign_in(contents)).collect()
    }
}

fn push<T>(queue: &mut VecDeque<T>, item: T, most: usize) {
    if queue.len() == most {
        queue.pop_front();
    }
    queue.push_back(item);
}

/// A stored path, and then each of its ancestors.
fn lineage(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(path), |path| path::split(path).map(|(parent, _)| parent))
}

/// Whether the changes show up to some point, and all after it was logged in one leader's last moments.
pub(super) fn lacks_only_tail(
    recent: &LastChanges,
    contents: &dyn Contents,
    resumed_at: Option<i64>,
) -> bool {
    let signs = recent.last_moments.signs_in(contents);
    let Some(first_lacked) = signs.iter().position(|sign| *sign == Sign::Lacks) else {
        return false;
    };
    let tail = recent.last_moments.nodes.range(first_lacked..).map(|change| change.id);
    !signs[first_lacked..].contains(&Sign::Shows)
        && fits_an_election(tail.chain([recent.last]), resumed_at)
}

impl NodeChange {
    fn sign_in(&self, contents: &dyn Contents) -> Sign {
        let zxid = self.id.zxid;
        let mut found = lineage(&self.path)
            .enumerate()
            .filter_map(|(up, path)| Some((up, contents.stat(path)?)));
        let Some((levels_up, stat)) = found.next() else { return Sign::Lacks };
        let compare = |id: TxnId| match id {
            _ if id == self.id => Sign::Shows,
            _ if id.zxid > zxid => Sign::Compatible,
            _ => Sign::Lacks,
        };
        let [created, modified] = TxnId::of(&stat);
        match (levels_up, self.kind) {
            (0, ChangeKind::Create) => compare(created),
            (0, ChangeKind::SetData) => compare(modified),
            // The node was made again.
            (0, _) if stat.czxid >= zxid => Sign::Compatible,
            (0, ChangeKind::SetAcl(version)) if stat.aversion >= version => Sign::Compatible,
            (0, _) => Sign::Lacks,
            // A server before 3.5.6 can miss a delete's mark in the parent when it replays.
            (_, ChangeKind::Delete) => Sign::Compatible,
            _ if stat.pzxid >= zxid => Sign::Compatible,
            (1, ChangeKind::Create) => Sign::Lacks,
            _ => Sign::Unexplained,
        }
    }
}
