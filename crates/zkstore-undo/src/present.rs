//! What is now at the path of an old node, in a tree or on a server.

use zkstore_format::{Acl, AclBuf, AclEntry, Lifetime, Stat, Zxid};
use zkstore_tree::Tree;

use crate::subtree::OldNode;

/// How the user in a temporary ACL starts. The undo's zxid follows, then a dash and a hash.
pub(crate) const UNDO_USER: &str = "zkstore-undo-";

/// What sets a present node apart from the old one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// Whether its value does.
    pub value: bool,
    /// Whether its ACL does.
    pub acl: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Present {
    Missing,
    /// This undo created it, and it is gone again.
    DeletedAgain,
    /// It exists, but its ACL lets us see nothing of it.
    Unreadable,
    Found(Box<PresentNode>),
}

#[derive(Debug, Clone)]
pub(crate) struct PresentNode {
    /// As it is stored, so `cversion` is the sequence counter.
    pub(crate) stat: Stat,
    pub(crate) acl: AclBuf,
    pub(crate) children: usize,
    /// `None` for a node that is not ephemeral, on a server, if the files do not know it.
    pub(crate) lifetime: Option<Lifetime>,
    pub(crate) difference: Difference,
    /// It has the temporary ACL of this undo.
    pub(crate) is_held: bool,
    /// This run has created it.
    pub(crate) is_ours: bool,
    /// Another client has written to it since the undo began.
    pub(crate) is_contested: bool,
}

impl Present {
    pub(crate) fn in_tree(tree: &Tree, old: &OldNode) -> Present {
        let Some(node) = tree.get(&old.path) else { return Present::Missing };
        let acl = node.acl().unwrap_or(Acl::NULL);
        let difference = Difference {
            value: node.data() != old.data.as_deref(),
            acl: !is_same_acl(old.acl.as_acl(), acl),
        };
        Present::Found(Box::new(PresentNode {
            stat: node.stat(),
            acl: if difference.acl { acl.into() } else { old.acl.clone() },
            children: node.child_count(),
            lifetime: Some(node.lifetime()),
            difference,
            is_held: false,
            is_ours: false,
            is_contested: false,
        }))
    }

    pub(crate) fn found(&self) -> Option<&PresentNode> {
        if let Present::Found(found) = self { Some(found) } else { None }
    }
}

impl PresentNode {
    pub(crate) fn is_ephemeral(&self) -> bool {
        matches!(self.lifetime, Some(Lifetime::Ephemeral(_)))
    }

    /// If it has the temporary ACL of any undo, the point from which that one brings nodes back.
    pub(crate) fn held_for(&self) -> Option<Zxid> {
        self.acl.as_acl().iter().find_map(|entry| {
            let rest = str::from_utf8(entry.id?).ok()?.strip_prefix(UNDO_USER)?;
            rest.split_once('-')?.0.parse().ok()
        })
    }
}

/// Order and repeats mean nothing. A server shows a digest as `user:x` to a client that is no admin.
pub(crate) fn is_same_acl(old: Acl<'_>, shown: Acl<'_>) -> bool {
    let fits = |old: AclEntry<'_>, shown: AclEntry<'_>| {
        let hidden = shown.id.filter(|id| id.ends_with(b":x")).and_then(|id| id.strip_suffix(b"x"));
        let is_same_user = shown.scheme == Some(b"digest")
            && hidden.zip(old.id).is_some_and(|(user, id)| id.starts_with(user));
        (old.perms, old.scheme) == (shown.perms, shown.scheme)
            && (old.id == shown.id || is_same_user)
    };
    old == shown
        || (old.iter().all(|old| shown.iter().any(|shown| fits(old, shown)))
            && shown.iter().all(|shown| old.iter().any(|old| fits(old, shown))))
}
