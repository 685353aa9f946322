//! Reading the present nodes from a server. It asks for each by name, since a list of children may
//! be too long for a reply.

use zkstore_format::Acl;

use super::hold::Key;
use super::link::{Setback, ask_all};
use crate::client::{Reply, Request, Session, code};
use crate::present::{Found, Present, is_same_acl};
use crate::subtree::OldNode;
use crate::{Difference, Error, Subtree};

pub(super) struct Survey<'a> {
    pub(super) subtree: &'a Subtree,
    pub(super) key: Option<&'a Key>,
    /// Called with the number of nodes that were just read.
    pub(super) tick: &'a mut dyn FnMut(usize),
}

enum Part {
    Value,
    Acl,
}

impl Survey<'_> {
    /// Reads level by level, and so never asks for the children of a missing node.
    pub(super) fn read_all(&mut self, session: &mut Session) -> Result<Vec<Present>, Setback> {
        let subtree = self.subtree;
        let (mut present, mut level) = (vec![Present::Missing; subtree.nodes.len()], vec![0]);
        while !level.is_empty() {
            self.read(session, &level, &mut present)?;
            level.retain(|&index| match &present[index] {
                Present::Found(found) => found.children > 0,
                other => matches!(other, Present::Unreadable),
            });
            level = level.into_iter().flat_map(|parent| subtree.children(parent)).collect();
            level.retain(|&index| !subtree.nodes[index].is_ephemeral());
        }
        Ok(present)
    }

    /// Brings `present` up to date for these nodes.
    pub(super) fn read(
        &mut self,
        session: &mut Session,
        indexes: &[usize],
        present: &mut [Present],
    ) -> Result<(), Setback> {
        let nodes = &self.subtree.nodes;
        let requests = indexes.iter().flat_map(|&index| {
            let OldNode { path, data, .. } = &nodes[index];
            let size = path.len() + data.as_ref().map_or(0, |data| data.len());
            [
                ((index, Part::Value), Request::GetData(path), size),
                ((index, Part::Acl), Request::GetAcl(path), path.len()),
            ]
        });
        ask_all(session, requests, |(index, part), reply| {
            let (old, present) = (&nodes[index], &mut present[index]);
            match (reply.code, part) {
                (code::NO_NODE, _) => *present = Present::Missing,
                (code::NO_AUTH, _) => *present = Present::Unreadable,
                (code::OK, Part::Value) => *present = with_value(old, reply)?,
                (code::OK, Part::Acl) => {
                    self.add_acl(old, reply.acl()?, present);
                    (self.tick)(1);
                }
                (other, _) => return Err(Error::Refused(old.path.to_vec(), other).into()),
            }
            Ok(())
        })
    }

    fn add_acl(&self, old: &OldNode, (acl, version): (Acl<'_>, i32), present: &mut Present) {
        let Present::Found(found) = present else { return };
        found.stat.aversion = version;
        if !is_same_acl(old.acl.as_acl(), acl) {
            found.acl = acl.into();
            found.is_held = self.key.is_some_and(|key| key.holds(acl));
            found.difference.acl = !found.is_held;
        }
    }
}

fn with_value(old: &OldNode, reply: Reply<'_>) -> Result<Present, Setback> {
    let node = reply.node()?;
    Ok(Present::Found(Box::new(Found {
        stat: node.stat,
        acl: old.acl.clone(),
        children: node.children,
        is_ephemeral: node.stat.ephemeral_owner != 0,
        difference: Difference { value: node.data != old.data.as_deref(), acl: false },
        is_held: false,
        is_contested: false,
    })))
}
