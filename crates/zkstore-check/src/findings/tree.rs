//! What is wrong with the state itself, or soon will be.

use std::collections::BTreeMap;

use zkstore_format::{Lifetime, Printable, SessionId, counted, path};
use zkstore_history::{Survey, TxnId};
use zkstore_restore::{Restored, for_each_node};

use crate::Severity::{Error, Note, Warning};
use crate::{Code, Finding, Measures, Options};

pub(super) const ACL_MISSING: &str = "ERROR: ACL not available for long";
/// A string's length field.
const PREFIX: u64 = 4;
/// A `closeSession` with no paths: the header, their count and the digest.
const EMPTY_CLOSE: u64 = 48;
/// A reply with no children: the header and their count.
const EMPTY_LIST: u64 = 20;

/// Three quarters of the numbers that sequential names can have.
const HIGH_COUNTER: i32 = i32::MAX / 4 * 3;

/// Some nodes, with the first as an example.
#[derive(Default)]
struct NodeTally {
    count: u64,
    example: Vec<u8>,
}

impl NodeTally {
    fn add(&mut self, path: &[u8]) {
        if self.count == 0 {
            self.example = path.to_vec();
        }
        self.count += 1;
    }

    fn describe(&self, what: &str, noun: &str) -> Option<String> {
        let example = Printable(path::shown(&self.example));
        (self.count > 0).then(|| format!("{what} {}, such as {example}", counted(self.count, noun)))
    }
}

pub(crate) fn in_tree(
    restored: &Restored,
    survey: &Survey,
    options: &Options,
    measures: &mut Measures,
) -> Result<Vec<Finding>, zkstore_restore::Error> {
    let (tree, max_buffer) = (&restored.tree, u64::from(options.buffer_limit()));
    let is_near = |bytes: u64| bytes >= max_buffer / 4 * 3;
    let mut found = Vec::new();
    let [mut without_acl, mut orphans, mut with_ttl, mut large] = <[NodeTally; 4]>::default();
    let mut closes = BTreeMap::<SessionId, (u64, u64)>::new();
    let mut newest_write = None;

    let mut lists = ChildLists::default();
    let mut long_lists = Vec::new();
    let mut largest_list = 0;
    let mut judge_list = |path: &[u8], count: u64, bytes: u64| {
        largest_list = largest_list.max(bytes);
        if count > 0 && is_near(bytes) {
            long_lists.push(long_list(path, count, bytes, max_buffer));
        }
    };
    for_each_node(tree, |node| {
        let path = node.path;
        if tree.is_missing_acl(node.acl_id) {
            without_acl.add(path);
        }
        match tree.lifetime_of(node.stat.ephemeral_owner) {
            Lifetime::Ephemeral(session) if tree.session(session).is_none() => orphans.add(path),
            Lifetime::Ephemeral(session) => {
                let (count, bytes) = closes.entry(session).or_insert((0, EMPTY_CLOSE));
                (*count, *bytes) = (*count + 1, *bytes + PREFIX + path.len() as u64);
            }
            Lifetime::Ttl { .. } => with_ttl.add(path),
            _ => {}
        }
        if node.data.is_some_and(|value| is_near(value.len() as u64)) {
            large.add(path);
        }
        found.extend(high_counter(path, node.stat.cversion));
        lists.add(path, &mut judge_list);
        measures.add_node(node);
        newest_write = newest_write.max(TxnId::of_last_write(path, &node.stat));
        Ok::<_, zkstore_restore::Error>(())
    })?;
    lists.end_below(None, &mut judge_list);
    found.extend(long_lists);
    measures.largest_child_list = largest_list;

    measures.add_newest_write(newest_write, survey);
    measures.largest_session_close = closes.values().map(|&(_, bytes)| bytes).max().unwrap_or(0);
    for (session, (count, bytes)) in closes.into_iter().filter(|(_, (_, bytes))| is_near(*bytes)) {
        let message = format!(
            "closing session {session}, with its {count} ephemerals, will log {bytes} bytes; \
             jute.maxbuffer is {max_buffer}"
        );
        let finding = Finding::new(Warning, Code::SessionNearLimit, message);
        found.push(finding.server_says(crate::server::too_long(bytes)));
    }
    if let Some(message) = without_acl.describe("no file has the ACL of", "node") {
        let finding = Finding::new(Error, Code::AclMissing, message).server_says(ACL_MISSING);
        found.push(finding.in_file(restored.report.base.as_ref().map(|base| &base.path)));
    }
    if let Some(nodes) = large.describe("there is a very large value in", "node") {
        let largest = measures.largest_value;
        let message =
            format!("{nodes}. The largest has {largest} bytes; jute.maxbuffer is {max_buffer}");
        found.push(Finding::new(Warning, Code::ValueNearLimit, message));
    }
    let orphans = orphans.describe("no open session owns", "ephemeral");
    found.extend(orphans.map(|message| Finding::new(Warning, Code::OrphanEphemerals, message)));
    let with_ttl = with_ttl.describe("a time to live is set on", "node");
    found.extend(with_ttl.map(|message| Finding::new(Note, Code::TtlNodes, message)));
    Ok(found)
}

/// Measures the reply that lists each node's children, for nodes that come depth first.
#[derive(Default)]
struct ChildLists {
    /// That of the last node.
    path: Vec<u8>,
    /// For each node along it, the length of its path, and the count and bytes of its list so far.
    open: Vec<(usize, u64, u64)>,
}

impl ChildLists {
    /// It gives `ended` the path, the count and the bytes of each list that is now complete.
    #[inline]
    fn add(&mut self, path: &[u8], ended: impl FnMut(&[u8], u64, u64)) {
        if let Some((parent, name)) = path::split(path) {
            self.end_below(Some(parent.len()), ended);
            self.path.truncate(parent.len());
            self.path.extend_from_slice(&path[self.path.len()..]);
            if let Some((_, count, bytes)) = self.open.last_mut() {
                (*count, *bytes) = (*count + 1, *bytes + PREFIX + name.len() as u64);
            }
        }
        self.open.push((path.len(), 0, EMPTY_LIST));
    }

    #[inline]
    fn end_below(&mut self, parent_len: Option<usize>, mut ended: impl FnMut(&[u8], u64, u64)) {
        while let Some((len, count, bytes)) = self.open.pop_if(|(len, ..)| Some(*len) > parent_len)
        {
            ended(&self.path[..len], count, bytes);
        }
    }
}

fn long_list(path: &[u8], count: u64, bytes: u64, max_buffer: u64) -> Finding {
    let message = format!(
        "the {count} children of {} take {bytes} bytes to list; jute.maxbuffer is {max_buffer}",
        Printable(path::shown(path))
    );
    let finding = Finding::new(Warning, Code::ChildrenNearLimit, message);
    finding.server_says(format!("Packet len {bytes} is out of range!"))
}

/// A counter below zero has wrapped, but -1 may only mean that it was never set.
fn high_counter(path: &[u8], counter: i32) -> Option<Finding> {
    (!(-1..HIGH_COUNTER).contains(&counter)).then(|| {
        let message = format!(
            "the counter that numbers the children of {} is at {counter}, and ends at {}. After that, \
             sequential names repeat or turn negative, which breaks locks and queues",
            Printable(path::shown(path)),
            i32::MAX
        );
        Finding::new(Warning, Code::CounterNearLimit, message)
    })
}
