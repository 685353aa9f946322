//! Writes by which a cluster can be recognised. No two clusters make the same write to the same
//! path with the same zxid in the same millisecond.

use std::collections::VecDeque;

use zkstore_format::{Lifetime, Op, Txn, Zxid, path};
use zkstore_tree::Tree;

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
    /// It leaves out the nodes below `deleted`, since those are probably gone.
    pub(crate) fn of(then: &Tree, deleted: &[u8]) -> Witnesses {
        let mut lasting = Vec::new();
        let mut queue = VecDeque::from_iter(then.root().children().take(OF_EACH_KIND));
        while let Some(node) = queue.pop_front().filter(|_| lasting.len() < OF_EACH_KIND) {
            let (path, stat) = (node.path(), node.stat());
            if path == path::SYSTEM || matches!(node.lifetime(), Lifetime::Ephemeral(_)) {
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
