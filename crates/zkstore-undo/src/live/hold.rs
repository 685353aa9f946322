//! Temporary ACLs. A node is *held* while it has one, and gets its old ACL at the end.
//!
//! There are two reasons to hold a node. Its old ACL may forbid us to add its children. Or another client
//! could ask it for a sequential name before its counter is back. The temporary ACL never grants
//! other clients more than the old one did.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha1::{Digest, Sha1};
use zkstore_format::{Acl, AclBuf, AclEntry};

use crate::Subtree;
use crate::present::UNDO_USER;

pub(super) const READ: i32 = 1;
pub(super) const WRITE: i32 = 2;
pub(super) const CREATE: i32 = 4;
pub(super) const DELETE: i32 = 8;
pub(super) const ADMIN: i32 = 16;
const ALL: i32 = 31;

/// A login of the undo's own, to which a held node is open.
///
/// It is a hash of the old nodes. So the same undo finds it again after a kill, and nothing is stored.
#[derive(Clone)]
pub(super) struct OwnLogin {
    /// `user:password`
    pub(super) login: String,
    /// `user:`, which starts its id in an ACL.
    user: String,
    /// Its whole id. With `None` the server does the hashing, since it has a way of its own. The entry
    /// then stands for the user's own logins as well.
    pub(super) id: Option<String>,
}

/// Why a node is held.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Hold {
    /// To let us in.
    ToEnter,
    /// Also to keep other clients from adding children.
    ToGuardCounter,
}

impl OwnLogin {
    pub(super) fn of(subtree: &Subtree) -> OwnLogin {
        let mut hash = Sha1::new();
        for node in &subtree.nodes[subtree.members()] {
            let stat = node.stat.unwrap_or_default();
            [stat.ctime, stat.mtime].iter().for_each(|time| hash.update(time.to_be_bytes()));
            hash.update(&node.path);
            hash.update(node.data.as_deref().unwrap_or_default());
            hash.update(node.acl.as_acl().as_bytes());
        }
        let password = format!("{:x}", hash.finalize());
        let user = format!("{UNDO_USER}{}-{:.8x}:", subtree.at(), Sha1::digest(&password));
        let login = format!("{user}{password}");
        let id = format!("{user}{}", BASE64_STANDARD.encode(Sha1::digest(&login)));
        OwnLogin { login, user, id: Some(id) }
    }

    pub(super) fn entry(&self) -> AclEntry<'_> {
        let (scheme, id) = self.id.as_ref().map_or(("auth", ""), |id| ("digest", id));
        AclEntry { perms: ALL, scheme: Some(scheme.as_bytes()), id: Some(id.as_bytes()) }
    }

    pub(super) fn temporary_acl(&self, old: Acl<'_>, hold: Hold) -> AclBuf {
        let denied = if hold == Hold::ToGuardCounter { CREATE } else { 0 };
        let others = old.iter().map(|entry| AclEntry { perms: entry.perms & !denied, ..entry });
        others.chain([self.entry()]).collect()
    }

    pub(super) fn holds(&self, acl: Acl<'_>) -> bool {
        acl.iter().any(|entry| entry.id.is_some_and(|id| id.starts_with(self.user.as_bytes())))
    }
}

/// Only the server knows which other entries fit us.
pub(super) fn lets_anyone(acl: Acl<'_>, wanted: i32) -> bool {
    let for_anyone = acl.iter().filter(|entry| entry.scheme == Some(b"world"));
    for_anyone.fold(0, |perms, entry| perms | entry.perms) & wanted == wanted
}
