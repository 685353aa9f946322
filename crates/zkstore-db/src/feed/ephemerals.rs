//! Naming the ephemerals that a closing session takes.
//!
//! The transaction usually lists them. It does not before ZooKeeper 3.6, or if they are too many. Then
//! the state before it is restored once, and the ephemerals are followed from there on.

use std::collections::{BTreeSet, HashMap};

use zkstore_format::{Lifetime, Op, SessionId, Txn};
use zkstore_restore::ErrorKind;

use crate::Error;
use crate::engine::Engine;
use crate::past::restore_up_to;

#[derive(Debug, Default)]
pub(super) struct Ephemerals {
    owners: Option<Owners>,
    last_digest: Option<u64>,
}

#[derive(Debug, Default)]
struct Owners {
    by_path: HashMap<Vec<u8>, SessionId>,
    by_session: HashMap<SessionId, BTreeSet<Vec<u8>>>,
}

impl Ephemerals {
    /// Of two at one position, the greater spares more restores.
    pub(super) fn knowledge(&self) -> impl Ord + use<> {
        (self.owners.is_some(), self.last_digest.is_some())
    }

    /// For a reader that goes on from here. The paths may be many, so only the first such reader gets them.
    pub(super) fn hand_on(&mut self) -> Ephemerals {
        Ephemerals { owners: self.owners.take(), last_digest: self.last_digest }
    }

    /// Takes in the next transaction, and returns the ephemerals that go with a session that it closes.
    pub(super) fn taken_by(
        &mut self,
        txn: &Txn<'_>,
        engine: &Engine,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let changes_digest =
            self.last_digest.zip(txn.tree_digest()).is_some_and(|(old, new)| old != new);
        self.last_digest = txn.tree_digest();
        if let (Op::CloseSession { paths }, None) = (txn.op, &self.owners) {
            // Older stores logged a list that was too long as an empty one.
            let listed = paths
                .filter(|paths| paths.iter().len() > 0 || !(paths.is_null() || changes_digest));
            if let Some(paths) = listed {
                return Ok(paths.iter().map(Vec::from).collect());
            }
            let zxid = txn.header.zxid;
            let before = match restore_up_to(&engine.options, zxid.previous(), &mut ()) {
                // A purge has left this log, but no snapshot from before it.
                Err(Error::Restore(error)) if matches!(error.kind, ErrorKind::TooOld(_)) => {
                    return Err(Error::NotInLog(zxid));
                }
                restored => restored?,
            };
            let owners = self.owners.insert(Owners::default());
            before.tree.mortal_nodes().for_each(|(node, life)| owners.add(&node.path(), life));
        }
        Ok(self.owners.as_mut().map(|owners| owners.follow(txn)).unwrap_or_default())
    }
}

impl Owners {
    fn follow(&mut self, txn: &Txn<'_>) -> Vec<Vec<u8>> {
        let (session, mut taken) = (txn.header.session, Vec::new());
        txn.op.for_each_effect(|op| match op {
            Op::Create(create) => self.add(create.path, create.kind.lifetime(session)),
            Op::Delete { path } => {
                let owned =
                    self.by_path.remove(*path).and_then(|owner| self.by_session.get_mut(&owner));
                owned.into_iter().for_each(|paths| _ = paths.remove(*path));
            }
            Op::CloseSession { .. } => {
                taken.extend(self.by_session.remove(&session).unwrap_or_default())
            }
            _ => {}
        });
        taken.iter().for_each(|path| _ = self.by_path.remove(path));
        taken
    }

    fn add(&mut self, path: &[u8], lifetime: Lifetime) {
        if let Lifetime::Ephemeral(session) = lifetime {
            self.by_path.insert(path.to_vec(), session);
            self.by_session.entry(session).or_default().insert(path.to_vec());
        }
    }
}
