//! What is wrong with the state itself, or soon will be.

use std::collections::BTreeMap;

use zkstore_format::{Lifetime, Printable, SessionId, counted, path};
use zkstore_history::{Survey, TxnId};
use zkstore_restore::Restored;
use zkstore_tree::Order;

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
) -> Vec<Finding> {
    let (tree, max_buffer) = (&restored.tree, u64::from(options.max_buffer));
    let is_near = |bytes: u64| bytes >= max_buffer / 4 * 3;
    let mut found = Vec::new();
    let [mut without_acl, mut orphans, mut with_ttl] = <[NodeTally; 3]>::default();
    let mut closes = BTreeMap::<SessionId, (u64, u64)>::new();
    let mut newest_write = None;

    let mut walk = tree.root().walk(Order::Any);
    while let Some((path, node)) = walk.next_node() {
        if node.acl().is_none() {
            without_acl.add(path);
        }
        match node.lifetime() {
            Lifetime::Ephemeral(session) if tree.session(session).is_none() => orphans.add(path),
            Lifetime::Ephemeral(session) => {
                let (count, bytes) = closes.entry(session).or_insert((0, EMPTY_CLOSE));
                (*count, *bytes) = (*count + 1, *bytes + PREFIX + path.len() as u64);
            }
            Lifetime::Ttl { .. } => with_ttl.add(path),
            _ => {}
        }
        found.extend(high_counter(path, node.stat().cversion));
        let names: u64 = node.children().map(|child| PREFIX + child.name().len() as u64).sum();
        measures.add_node(node, EMPTY_LIST + names);
        newest_write = newest_write.max(TxnId::of_last_write(path, &node.stat()));
        if names > 0 && is_near(EMPTY_LIST + names) {
            let (count, bytes) = (node.children().len(), EMPTY_LIST + names);
            let message = format!(
                "the {count} children of {} take {bytes} bytes to list; jute.maxbuffer is {max_buffer}",
                Printable(path::shown(path))
            );
            let finding = Finding::new(Warning, Code::ChildrenNearLimit, message);
            found.push(finding.server_says(format!("Packet len {bytes} is out of range!")));
        }
    }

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
    let orphans = orphans.describe("no open session owns", "ephemeral");
    found.extend(orphans.map(|message| Finding::new(Warning, Code::OrphanEphemerals, message)));
    let with_ttl = with_ttl.describe("a time to live is set on", "node");
    found.extend(with_ttl.map(|message| Finding::new(Note, Code::TtlNodes, message)));
    found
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
