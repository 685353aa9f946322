//! The changes that a rewrite can make. They are no transactions, and no log records them.

use zkstore_config::{NodeKind, Release};
use zkstore_format::{Lifetime, Op, SessionId, Stat, Txn, TxnHeader};
use zkstore_tree::{Needs, Selection};

use super::Rewrite;
use crate::rebuild::not_a_tree;
use crate::redact::redacted;
use crate::{Error, reselect};

impl Rewrite<'_> {
    /// Closes every session, and deletes every ephemeral, also those that have no session.
    pub fn drop_sessions(&mut self) -> Result<(), Error> {
        let owners = self.tree.owner_counts().into_keys();
        let owners = owners.filter_map(|owner| match self.tree.lifetime_of(owner) {
            Lifetime::Ephemeral(session) => Some(session),
            _ => None,
        });
        let mut sessions: Vec<SessionId> =
            owners.chain(self.tree.sessions().iter().map(|session| session.id)).collect();
        sessions.sort_unstable();
        sessions.dedup();
        self.hold_nodes_of(&sessions)?;
        for session in sessions {
            self.apply(session, Op::CloseSession { paths: None })?;
        }
        Ok(())
    }

    /// The paths of the nodes that this release would delete, in order. It takes a container or a node
    /// with a time to live that it does not know for an ephemeral with no session.
    pub fn unknown_to(&mut self, release: Release) -> Result<Vec<Vec<u8>>, Error> {
        self.hold_mortals()?;
        let unknown = self.tree.mortal_nodes().filter(|&(node, lifetime)| {
            NodeKind::of(lifetime, node.stat().ephemeral_owner)
                .is_some_and(|kind| !release.keeps(kind))
        });
        let mut paths = Vec::from_iter(unknown.map(|(node, _)| node.path()));
        paths.sort_unstable();
        Ok(paths)
    }

    /// Makes one of the nodes that are [unknown](Self::unknown_to) to a release a persistent one.
    pub fn make_persistent(&mut self, path: &[u8]) {
        if let Some(stat) = self.tree.get(path).map(|node| node.stat()) {
            self.tree.set_stat(path, Stat { ephemeral_owner: 0, ..stat });
        }
        self.is_changed = true;
    }

    /// Replaces each value by as many `*`, each identity in an ACL by `redacted-N`, and each session's
    /// id by a small number. Paths, sizes and times stay, and so do the numbers of quotas.
    pub fn redact(&mut self) -> Result<(), Error> {
        *self.tree = redacted(self.tree)?;
        (self.is_changed, self.is_redacted) = (true, true);
        Ok(())
    }

    fn hold_nodes_of(&mut self, sessions: &[SessionId]) -> Result<(), Error> {
        let close = |&session| {
            Txn::new(
                TxnHeader { session, ..TxnHeader::default() },
                Op::CloseSession { paths: None },
            )
        };
        let lacks_some = |it: &&Selection| !sessions.iter().all(|id| it.covers(&close(id)));
        if let Some(mut selection) = self.tree.selection().filter(lacks_some).cloned() {
            let mut needs = Needs::default();
            sessions.iter().for_each(|id| needs.add(&close(id)));
            selection.add(&needs);
            *self.tree = reselect(self.tree, Some(selection))?;
        }
        Ok(())
    }

    fn hold_mortals(&mut self) -> Result<(), Error> {
        if let Some(selection) = self.tree.selection().filter(|selection| !selection.has_mortals())
        {
            *self.tree = reselect(self.tree, Some(selection.clone().mortals()))?;
        }
        Ok(())
    }

    pub(super) fn apply(&mut self, session: SessionId, op: Op<'_>) -> Result<(), Error> {
        let header = TxnHeader { session, zxid: self.tree.zxid(), ..TxnHeader::default() };
        self.is_changed = true;
        self.tree.apply(&Txn::new(header, op)).map_err(not_a_tree)
    }
}
