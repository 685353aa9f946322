//! Writes by which a cluster can be recognised. No two clusters make the same write to the same
//! path with the same zxid in the same millisecond.

use std::collections::VecDeque;
use std::iter::successors;

use zkstore_format::{Lifetime, Op, Txn, Zxid, path};
use zkstore_tree::{Node, Tree};

/// How many are taken from the old tree, and how many from the end of the logs.
const OF_EACH_KIND: usize = 64;

/// A create or a new value, as the files have it.
#[derive(Debug, Default)]
pub(crate) struct Witness {
    pub(crate) path: Vec<u8>,
    pub(crate) zxid: Zxid,
    pub(crate) time: i64,
}

#[derive(Debug)]
pub(crate) struct Witnesses {
    /// The creates of the nodes nearest the root, which live longest.
    lasting: Vec<Witness>,
    /// These tell the cluster from one that was started on an earlier copy of its files.
    latest: VecDeque<Witness>,
}

impl Witnesses {
    /// The ancestors of `top` come first, since the user may read those if any. The nodes below it
    /// are left out, since they are probably gone.
    pub(crate) fn of(then: &Tree, top: Node<'_>) -> Witnesses {
        let (mut lasting, deleted) = (Vec::new(), top.path());
        let ancestors = successors(top.parent(), Node::parent).take(OF_EACH_KIND / 2);
        let mut queue = VecDeque::from_iter(ancestors.filter(|node| node.parent().is_some()));
        queue.extend(then.root().children().take(OF_EACH_KIND));
        while let Some(node) = queue.pop_front().filter(|_| lasting.len() < OF_EACH_KIND) {
            let (path, stat) = (node.path(), node.stat());
            let is_taken = lasting.iter().any(|witness: &Witness| witness.path == path);
            if is_taken || path == path::SYSTEM || matches!(node.lifetime(), Lifetime::Ephemeral(_))
            {
                continue;
            }
            if path != deleted {
                queue.extend(node.children().take(OF_EACH_KIND));
            }
            lasting.push(Witness { path, zxid: stat.czxid, time: stat.ctime });
        }
        Witnesses { lasting, latest: VecDeque::new() }
    }

    pub(crate) fn hear(&mut self, txn: &Txn<'_>) {
        let mut written = None;
        txn.op.for_each_effect(|op| {
            if matches!(op, Op::Create(_) | Op::SetData(_)) {
                written = op.path().filter(|path| !path::is_within(path, path::SYSTEM));
            }
        });
        let Some(path) = written else { return };
        if self.latest.len() == OF_EACH_KIND {
            self.latest.pop_front();
        }
        let (zxid, time) = (txn.header.zxid, txn.header.time);
        self.latest.push_back(Witness { path: path.to_vec(), zxid, time });
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Witness> {
        self.lasting.iter().chain(&self.latest)
    }
}
