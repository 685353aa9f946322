//! Replaying as a server does beside replaying rightly, for the few nodes on which they can differ.
//!
//! They can differ only while a fuzzy snapshot is ahead of the logs, or where a server replays what it
//! should not. So only the nodes that those transactions touch are loaded.

use foldhash::{HashMap, HashSet};
use zkstore_config::Habits;
use zkstore_format::snapshot::{NodeRecord, OPEN_ACL_ID};
use zkstore_format::{Acl, Op, Printable, SessionId, Stat, Txn, Zxid, path};
use zkstore_history::History;
use zkstore_log::Segment;
use zkstore_snapshot::{SnapshotReader, Tables};
use zkstore_tree::{Order, Tree, TreeBuilder};

use super::acl_cache::AclCache;
use super::tree::{Divergence, ServerTree};
use crate::{LogFile, Run, SnapshotFile};

/// How far past a snapshot's reach the comparison goes. A later change may put a wrong node right.
const TRANSACTIONS_PAST_REACH: usize = 20_000;
/// With more nodes than this in play, the outcome is left unknown.
const MOST_NODES: usize = 2_000_000;

/// One base and one sequence of records, which each release may replay in its own way.
#[derive(Default)]
pub(super) struct ServerReplay<'a> {
    base: Option<&'a SnapshotFile>,
    /// What a server replays, or nothing if that is the history itself.
    runs: Vec<(&'a LogFile, &'a Run)>,
    /// `None` if the files could not be read again, or there are too many nodes.
    prepared: Option<ReplayInputs>,
    outcomes: HashMap<Habits, Option<Divergence>>,
}

struct ReplayInputs {
    sample: Sample,
    /// The same nodes, replayed rightly.
    truth: Tree,
    /// Where the comparison ends, if that is before the logs do.
    until: Option<Zxid>,
}

/// Part of a snapshot.
#[derive(Default)]
struct Sample {
    tables: Tables,
    /// Parents first, each with the id of its ACL.
    nodes: Vec<(Vec<u8>, Stat, i64)>,
    /// For each ACL id, how many nodes of the whole snapshot name it.
    acl_users: HashMap<i64, u64>,
}

impl<'a> ServerReplay<'a> {
    pub(super) fn prepare(
        history: &History,
        base: Option<&'a SnapshotFile>,
        runs: &[(&'a LogFile, &'a Run)],
    ) -> ServerReplay<'a> {
        let mut replay = ServerReplay { base, runs: runs.to_vec(), ..ServerReplay::default() };
        replay.prepared = replay.load(history);
        replay
    }

    pub(super) fn is_of(&self, base: Option<&SnapshotFile>, runs: &[(&LogFile, &Run)]) -> bool {
        let same =
            |(one, other): (&(&LogFile, &Run), &(&LogFile, &Run))| std::ptr::eq(one.1, other.1);
        self.base.map(|base| &base.path) == base.map(|base| &base.path)
            && self.runs.len() == runs.len()
            && self.runs.iter().zip(runs).all(same)
    }

    /// Whether some node of the snapshot names an ACL that its table lacks.
    pub(super) fn lacks_acls(&self) -> bool {
        self.prepared.as_ref().is_some_and(|ReplayInputs { sample, .. }| {
            let table = HashSet::from_iter(sample.tables.acls.iter().map(|(id, _)| *id));
            sample.acl_users.keys().any(|id| *id != OPEN_ACL_ID && !table.contains(id))
        })
    }

    pub(super) fn divergence(&mut self, history: &History, habits: Habits) -> Option<Divergence> {
        if !self.outcomes.contains_key(&habits) {
            let unknown = || Err(Divergence::Differs("an unknown number of nodes".into()));
            let outcome = self
                .prepared
                .as_ref()
                .map_or_else(unknown, |prepared| self.run(history, prepared, habits));
            self.outcomes.insert(habits, outcome.err());
        }
        self.outcomes[&habits].clone()
    }

    fn start(&self) -> Zxid {
        self.base.map_or(Zxid::ZERO, |base| base.zxid)
    }

    fn load(&self, history: &History) -> Option<ReplayInputs> {
        let reach = self.base.map_or(Zxid::ZERO, SnapshotFile::reach);
        let (mut touched, mut until, mut past_reach) = (Touched::default(), None, 0);
        visit_history(history, self.start(), None, |txn| {
            touched.add(txn);
            past_reach += usize::from(txn.header.zxid > reach);
            let is_enough = self.runs.is_empty() && past_reach >= TRANSACTIONS_PAST_REACH;
            until = is_enough.then_some(txn.header.zxid);
            !is_enough && touched.paths.len() <= MOST_NODES
        });
        self.visit_runs(history, |txn| {
            touched.add(txn);
            touched.paths.len() <= MOST_NODES
        })?;
        if touched.paths.len() > MOST_NODES {
            return None;
        }
        let sample = self
            .base
            .map_or_else(|| Some(Sample::fresh()), |base| Sample::read(base, &touched, history))?;
        let mut truth = sample.to_tree(self.start())?;
        visit_history(history, self.start(), until, |txn| truth.apply(txn).is_ok());
        Some(ReplayInputs { sample, truth, until })
    }

    fn run(
        &self,
        history: &History,
        ReplayInputs { sample, truth, until }: &ReplayInputs,
        habits: Habits,
    ) -> Result<(), Divergence> {
        let acls = AclCache::load(&sample.tables.acls, &sample.acl_users, habits.counts_acl_users);
        let sessions = sample.tables.sessions.iter().map(|session| session.id).collect();
        let mut tree = ServerTree { acls, sessions, habits, ..ServerTree::default() };
        sample.nodes.iter().for_each(|(path, stat, acl)| tree.insert(path, *stat, *acl));
        let mut outcome = Ok(());
        let mut apply = |txn: &Txn<'_>| {
            outcome = tree.apply(txn);
            outcome.is_ok()
        };
        match self.runs.is_empty() {
            true => visit_history(history, self.start(), *until, apply),
            false => self.visit_runs(history, &mut apply).unwrap_or_default(),
        }
        outcome?;
        compare_nodes(&tree, truth)
            .and_then(|()| compare_acls(&tree, sample, until.is_some()))
            .map_err(Divergence::Differs)
    }

    /// Visits the records of the runs as a server meets them, for as long as `wants_more` says so.
    fn visit_runs(
        &self,
        history: &History,
        mut wants_more: impl FnMut(&Txn<'_>) -> bool,
    ) -> Option<()> {
        for (index, (log, run)) in self.runs.iter().enumerate() {
            let segment = Segment::open(&log.file, &history.buffered()).ok()?;
            for block in segment.within(run.bytes.clone()).blocks() {
                for record in
                    block.ok()?.records().filter(|record| index > 0 || record.zxid() > self.start())
                {
                    if !wants_more(&record.txn().ok()?) {
                        return Some(());
                    }
                }
            }
        }
        Some(())
    }
}

pub(super) fn visit_history(
    history: &History,
    after: Zxid,
    until: Option<Zxid>,
    mut wants_more: impl FnMut(&Txn<'_>) -> bool,
) {
    for block in history.read_after(after).until(until).blocks().map_while(Result::ok) {
        if !block.records().all(|record| record.txn().is_ok_and(|txn| wants_more(&txn))) {
            return;
        }
    }
}

fn compare_nodes(tree: &ServerTree, truth: &Tree) -> Result<(), String> {
    let name = |what: &str, path: &[u8]| format!("{what} {}", Printable(path::shown(path)));
    let mut walk = truth.root().walk(Order::ByName);
    while let Some((path, node)) = walk.next_node() {
        match tree.nodes.get(path::stored(path)).filter(|_| tree.is_listed(path::stored(path))) {
            None => return Err(name("the existence of", path)),
            Some(theirs) if theirs.stat != node.stat() => return Err(name("the stat of", path)),
            Some(theirs) if tree.acls.get(theirs.acl) != node.acl() => {
                return Err(name("the ACL of", path));
            }
            Some(_) => {}
        }
    }
    if let Some(extra) = tree.nodes.keys().filter(|path| truth.get(path).is_none()).min() {
        return Err(name("the existence of", extra));
    }
    let has_same_sessions = tree.sessions.len() == truth.session_count()
        && tree.sessions.iter().all(|&id| truth.session(id).is_some());
    if has_same_sessions { Ok(()) } else { Err("the open sessions".into()) }
}

/// The nodes that were not loaded must keep their ACLs too. If more transactions follow, an ACL whose
/// users are counted too low may still be lost.
fn compare_acls(tree: &ServerTree, sample: &Sample, has_more: bool) -> Result<(), String> {
    let mut users = sample.acl_users.clone();
    sample.nodes.iter().for_each(|(_, _, acl)| {
        _ = users.entry(*acl).and_modify(|count| *count = count.saturating_sub(1))
    });
    let is_lost = |(id, acl): &(i64, zkstore_format::AclBuf)| {
        users.get(id) > Some(&0) && tree.acls.get(*id) != Some(acl.as_acl())
    };
    if sample.tables.acls.iter().any(is_lost) {
        return Err("an ACL that other nodes share".into());
    }
    tree.nodes.values().for_each(|node| *users.entry(node.acl).or_default() += 1);
    let is_undercounted =
        |(id, real): (&i64, &u64)| tree.acls.users(*id).is_some_and(|counted| counted < *real);
    if has_more && users.iter().any(is_undercounted) {
        Err("the number of nodes that use an ACL".into())
    } else {
        Ok(())
    }
}

/// What some transactions name.
#[derive(Default)]
struct Touched {
    /// With all their ancestors, in stored form.
    paths: HashSet<Vec<u8>>,
    closed: HashSet<SessionId>,
}

impl Touched {
    fn add(&mut self, txn: &Txn<'_>) {
        txn.op.for_each_effect(|op| {
            self.closed.extend(matches!(op, Op::CloseSession { .. }).then_some(txn.header.session));
            op.paths().for_each(|path| self.add_path(path::stored(path)));
        });
    }

    fn add_path(&mut self, mut path: &[u8]) {
        while !self.paths.contains(path) {
            self.paths.insert(path.to_vec());
            path = path::split(path).map_or(path, |(parent, _)| parent);
        }
    }

    /// A closing session also changes the parents of the ephemerals that it does not list.
    fn wants(&self, node: &NodeRecord<'_>) -> bool {
        let path = path::stored(node.path);
        let is_closed = node.stat.ephemeral_owner != 0
            && self.closed.contains(&SessionId(node.stat.ephemeral_owner));
        path.is_empty()
            || self.paths.contains(path)
            || (is_closed
                && path::split(path).is_some_and(|(parent, _)| self.paths.contains(parent)))
    }
}

impl Sample {
    fn read(base: &SnapshotFile, touched: &Touched, history: &History) -> Option<Sample> {
        let (mut reader, tables) =
            SnapshotReader::open(&base.file, history.buffered().limits).ok()?;
        let mut sample = Sample { tables, ..Sample::default() };
        while let Some(block) = reader.next_block().ok()? {
            for node in block.nodes() {
                *sample.acl_users.entry(node.acl_id).or_default() += 1;
                if touched.wants(&node) {
                    sample.nodes.push((path::stored(node.path).to_vec(), node.stat, node.acl_id));
                }
            }
        }
        Some(sample)
    }

    fn fresh() -> Sample {
        let (tree, mut sample) = (Tree::new(), Sample::default());
        sample.tables.acls.push((1, Acl::READ_ONLY.into()));
        let mut walk = tree.root().walk(Order::Any);
        while let Some((path, node)) = walk.next_node() {
            let acl = if node.acl() == Some(Acl::OPEN) { OPEN_ACL_ID } else { 1 };
            *sample.acl_users.entry(acl).or_default() += 1;
            sample.nodes.push((path::stored(path).to_vec(), node.stat(), acl));
        }
        sample
    }

    fn to_tree(&self, zxid: Zxid) -> Option<Tree> {
        let mut builder = TreeBuilder::new();
        self.tables.sessions.iter().for_each(|&session| builder.add_session(session));
        self.tables.acls.iter().for_each(|(id, acl)| builder.add_acl(*id, acl.clone()));
        for (path, stat, acl_id) in &self.nodes {
            builder.add(&NodeRecord { path, data: None, acl_id: *acl_id, stat: *stat }).ok()?;
        }
        builder.finish(zxid).ok()
    }
}
