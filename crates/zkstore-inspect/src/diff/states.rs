//! Walking several trees side by side.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use zkstore_format::{SessionId, path};
use zkstore_tree::{Node, Order, View, Walk};

use super::odd_one_out;
use super::suspects::Suspects;
use crate::{Error, Field};

/// A node or session that is not the same in every state.
#[derive(Debug)]
#[non_exhaustive]
pub struct Difference<'a> {
    /// What it is, and what each state has of it.
    pub subject: Subject<'a>,
    /// Whether some lack it, and how it differs among those that do not.
    pub fields: Vec<Field>,
    /// With three states or more, the index of the only one that differs, if the rest agree.
    pub odd_one_out: Option<usize>,
}

/// What a [`Difference`] is about. The slices have an item for each state.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Subject<'a> {
    /// The node at a path.
    Node(&'a [u8], &'a [Option<Node<'a>>]),
    /// A session, and its timeouts.
    Session(SessionId, &'a [Option<i32>]),
}

/// Visits every difference among `states`: sessions by id, then nodes, parents first and siblings
/// in byte order.
///
/// The stat of `/zookeeper/config` is left out, because each member writes it by its own clock. So is its
/// absence while it is empty: ZooKeeper 3.4 has no such node, but a tree that no snapshot gave has one.
/// So is its `version` line, unless a reconfiguration has set that.
///
/// The trees may be partial. It then reads their snapshots again.
pub fn differences<E: From<Error>>(
    states: &[&View],
    mut visit: impl FnMut(&Difference<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let ids: BTreeSet<SessionId> =
        states.iter().flat_map(|state| state.sessions()).map(|session| session.id).collect();
    for id in ids {
        let timeouts: Vec<_> = states.iter().map(|s| Some(s.session(id)?.timeout)).collect();
        let subject = Subject::Session(id, &timeouts);
        compare(subject, &timeouts, &[Field::Timeout], |_, a, b| a == b, &mut visit)?;
    }

    if states.iter().all(|state| !state.is_whole() && state.omits_the_same(states[0])) {
        return compare_nodes(states.iter().copied(), |_| true, &mut visit);
    }
    let suspects = Suspects::among(states)?;
    if suspects.is_empty() {
        return Ok(());
    }
    let selected = states.iter().map(|state| suspects.select_in(state));
    let selected: Vec<View> = selected.collect::<Result<_, _>>()?;
    compare_nodes(selected.iter(), |path| suspects.include(path), &mut visit)
}

/// Each state must hold the nodes that it has at the paths which `may_differ`.
fn compare_nodes<'a, E>(
    states: impl Iterator<Item = &'a View>,
    may_differ: impl Fn(&[u8]) -> bool,
    visit: &mut impl FnMut(&Difference<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let mut cursors: Vec<TreeCursor<'_>> = states.map(TreeCursor::new).collect();
    let (mut path, mut path_lens, mut nodes) = (Vec::new(), Vec::new(), Vec::new());
    while let Some(place) = cursors.iter().filter_map(TreeCursor::place).min() {
        let (Reverse(depth), name) = place;
        path_lens.truncate(depth);
        if let Some(&parent_len) = path_lens.last() {
            path.truncate(parent_len);
            path.push(b'/');
            path.extend_from_slice(name);
        }
        path_lens.push(path.len());

        nodes.clear();
        nodes.extend(cursors.iter_mut().map(|cursor| cursor.take_if_at(place)));
        let is_logged = path::is_logged(&path);
        let is_no_change =
            !is_logged && (is_empty_or_absent(&nodes) || is_same_static_config(&nodes));
        if is_no_change || !may_differ(&path) {
            continue;
        }
        let fields = if is_logged { Field::OF_NODES } else { Field::CONTENT };
        let subject = Subject::Node(path::shown(&path), &nodes);
        compare(subject, &nodes, fields, Field::is_same, visit)?;
    }
    Ok(())
}

fn is_empty_or_absent(nodes: &[Option<Node<'_>>]) -> bool {
    nodes.iter().any(Option::is_none) && nodes.iter().flatten().all(|node| node.data_len() == 0)
}

/// A member writes its list of servers as version 0 at first, and with a leader's zxid once it has joined one.
fn is_same_static_config(nodes: &[Option<Node<'_>>]) -> bool {
    fn servers(node: Option<Node<'_>>) -> Option<&[u8]> {
        let value = node.filter(|node| !node.stat().mzxid.is_transaction())?.data()?;
        let last_line = value.iter().rposition(|&byte| byte == b'\n')? + 1;
        value[last_line..].starts_with(b"version=").then_some(&value[..last_line])
    }
    nodes.iter().all(|&node| servers(node).is_some() && servers(node) == servers(nodes[0]))
}

fn compare<T: Copy, E>(
    subject: Subject<'_>,
    items: &[Option<T>],
    candidates: &[Field],
    is_same: impl Fn(Field, T, T) -> bool,
    visit: &mut impl FnMut(&Difference<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let mut present = items.iter().flatten().copied();
    let Some(first) = present.next() else { return Ok(()) };
    let missing = items.iter().any(Option::is_none).then_some(Field::Exists);
    let differs = |&field: &Field| present.clone().any(|other| !is_same(field, first, other));
    let fields: Vec<Field> =
        missing.into_iter().chain(candidates.iter().copied().filter(differs)).collect();
    if fields.is_empty() {
        return Ok(());
    }
    let odd_one_out = odd_one_out(items.len(), |a, b| match (items[a], items[b]) {
        (Some(a), Some(b)) => candidates.iter().all(|&field| is_same(field, a, b)),
        (a, b) => a.is_none() && b.is_none(),
    });
    visit(&Difference { subject, fields, odd_one_out })
}

/// Every cursor's node has its parent on the path last visited. So the deepest comes next, and
/// among those the first by name.
type Place<'a> = (Reverse<usize>, &'a [u8]);

struct TreeCursor<'a> {
    walk: Walk<'a>,
    node: Option<Node<'a>>,
}

impl<'a> TreeCursor<'a> {
    fn new(state: &'a View) -> Self {
        let mut walk = state.root().walk(Order::ByName);
        let node = walk.next_node().map(|(_, node)| node);
        TreeCursor { walk, node }
    }

    fn place(&self) -> Option<Place<'a>> {
        Some((Reverse(self.walk.depth()), self.node?.name()))
    }

    fn take_if_at(&mut self, place: Place<'_>) -> Option<Node<'a>> {
        if self.place()? != place {
            return None;
        }
        std::mem::replace(&mut self.node, self.walk.next_node().map(|(_, node)| node))
    }
}
