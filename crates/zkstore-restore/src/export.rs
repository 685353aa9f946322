//! From a tree to the JSON Lines that [`import`](crate::import) reads.

use std::io::{self, Write};

pub use zkstore_format::text::Object;
use zkstore_format::{Acl, Stat};
use zkstore_fs::{cores_for, pipeline};
use zkstore_tree::{Node, Order, View, Walk};

/// A run ends once its lines will have about this many bytes. Threads that wake each other more
/// often end up on one core.
const RUN_BYTES: usize = 1 << 20;
const LEAST_LINE: usize = 200;

/// Writes a line for the state, one for each session, and one for `top` and each node below it, in the
/// order of their names. Only an export from the root can be imported. `out` needs no buffer.
pub fn export(view: &View, top: Node<'_>, mut out: impl Write) -> io::Result<()> {
    if view.selection().is_some_and(|selection| !selection.has_subtree(&top.path())) {
        return Err(io::Error::other("the tree does not hold the whole subtree"));
    }
    let mut lines = Vec::new();
    Object::write_line(&mut lines, "state", |line| state_keys(line, view));
    for session in view.sessions() {
        Object::write_line(&mut lines, "session", |line| {
            line.hex("id", session.id.0 as u64).number("timeout", session.timeout);
        });
    }
    out.write_all(&lines)?;
    let mut walk = top.walk(Order::ByName);
    let cores = cores_for((view.node_count() * LEAST_LINE) as u64);
    let runs = std::iter::from_fn(move || NodeRun::take(&mut walk));
    pipeline(cores, runs, NodeRun::format, |lines| out.write_all(&lines))?;
    out.flush()
}

/// Adds the keys of a `state` line.
#[inline]
pub fn state_keys(line: &mut Object<'_>, view: &View) {
    line.hex("zxid", view.zxid().0).number("nodes", view.node_count());
    line.number("sessions", view.session_count()).hex("digest", view.digest());
}

/// Adds the key `acl`, as a `node` line has it.
#[inline]
pub fn acl_keys(line: &mut Object<'_>, acl: Option<Acl<'_>>) {
    match acl.filter(|acl| !acl.is_null()) {
        Some(acl) => line.objects("acl", acl, |object, entry| {
            object.number("perms", entry.perms).bytes("scheme", entry.scheme).bytes("id", entry.id);
        }),
        None => line.null("acl"),
    };
}

/// Adds the keys for the stat of a `node` line.
#[inline]
pub fn stat_keys(line: &mut Object<'_>, stat: &Stat) {
    line.hex("czxid", stat.czxid.0).hex("mzxid", stat.mzxid.0).hex("pzxid", stat.pzxid.0);
    line.number("ctime", stat.ctime).number("mtime", stat.mtime);
    line.number("version", stat.version)
        .number("cversion", stat.cversion)
        .number("aversion", stat.aversion);
    line.hex("ephemeral_owner", stat.ephemeral_owner as u64);
}

/// Some nodes that follow each other.
#[derive(Default)]
struct NodeRun<'a> {
    paths: Vec<u8>,
    /// Each node, after the length of its path.
    nodes: Vec<(usize, Node<'a>)>,
    /// About how long their lines will be.
    bytes: usize,
}

impl<'a> NodeRun<'a> {
    /// The next nodes, if there are any.
    fn take(walk: &mut Walk<'a>) -> Option<NodeRun<'a>> {
        let mut run = NodeRun::default();
        while run.bytes < RUN_BYTES
            && let Some((path, node)) = walk.next_node()
        {
            run.paths.extend_from_slice(path);
            run.nodes.push((path.len(), node));
            run.bytes += LEAST_LINE + path.len() + node.data_len();
        }
        (run.bytes > 0).then_some(run)
    }

    fn format(self) -> Vec<u8> {
        let mut lines = Vec::with_capacity(self.bytes * 2);
        let mut paths = &self.paths[..];
        for nodes in self.nodes.chunks(64) {
            // In a tight loop, the waits for the nodes' memory overlap.
            let ends = nodes.iter().filter_map(|(_, node)| node.data()?.last());
            std::hint::black_box(ends.fold(0, |any, byte| any | byte));
            for &(path_len, node) in nodes {
                let path = paths.split_off(..path_len).unwrap_or_default();
                Object::write_line(&mut lines, "node", |line| {
                    line.bytes("path", Some(path)).bytes("data", node.data());
                    acl_keys(line, node.acl());
                    stat_keys(line, &node.stat());
                });
            }
        }
        lines
    }
}
