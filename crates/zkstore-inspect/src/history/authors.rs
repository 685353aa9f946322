use foldhash::HashMap;
use zkstore_format::{Op, SessionId, Txn};

use crate::SessionLife;

/// The lives of the sessions that touched a node, and of the open ones, which may yet.
#[derive(Default)]
pub(super) struct Authors {
    lives: HashMap<SessionId, (SessionLife, bool)>,
    involved: Vec<SessionId>,
}

impl Authors {
    pub(super) fn meet(&mut self, txn: &Txn<'_>, touches_node: bool) {
        let id = txn.header.session;
        let (life, is_involved) = self.lives.entry(id).or_insert((SessionLife::new(id), false));
        life.meet(txn);
        // A server that sweeps away an expired node does so as session 0.
        if touches_node && !*is_involved && id != SessionId(0) {
            *is_involved = true;
            self.involved.push(id);
        }
        if !*is_involved && matches!(txn.op, Op::CloseSession { .. }) {
            self.lives.remove(&id);
        }
    }

    pub(super) fn into_involved(self) -> Vec<SessionLife> {
        self.involved.iter().filter_map(|id| Some(self.lives.get(id)?.0)).collect()
    }
}
