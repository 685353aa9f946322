//! Finding nodes by what they are like.

mod acl_pattern;

use std::mem::discriminant;
use std::ops::RangeInclusive;

pub use acl_pattern::AclPattern;
use globset::{Candidate, GlobSet};
use zkstore_format::snapshot::NodeRecord;
use zkstore_format::{Acl, Lifetime, SessionId, path};
use zkstore_tree::{Node, Order, Selection};

/// What a node must be like. It must meet every condition. One that is empty or `None` admits all.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Query {
    /// One of these matches its name.
    pub names: GlobSet,
    /// One of these matches its path.
    pub paths: GlobSet,
    /// Its ACL grants all of these.
    pub grants: Vec<AclPattern>,
    /// Its lifetime is of one of these kinds, whatever the session or the time to live.
    pub lifetimes: Vec<Lifetime>,
    /// It is an ephemeral of one of these sessions.
    pub owners: Vec<SessionId>,
    /// The size of its stored value.
    pub sizes: Option<RangeInclusive<u64>>,
    /// How many children it has.
    pub children: Option<RangeInclusive<u64>>,
    /// When it was last created or set, in milliseconds since 1970.
    pub times: Option<RangeInclusive<i64>>,
    /// How many levels below the top it may be.
    pub depth: Option<usize>,
}

/// Gives `found` the path and the node of each match from `top` down, in the order of their names.
/// A partial tree must hold the query's [selection](Query::selection).
///
/// An error from `found` ends the search. Test values there, with [`decode`](crate::decode) if they may be compressed.
pub fn find<E>(
    top: Node<'_>,
    query: &Query,
    mut found: impl FnMut(&[u8], Node<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let mut walk = top.walk(Order::ByName);
    while let Some((path, node)) = walk.next_node() {
        if query.admits(path, node) {
            found(path, node)?;
        }
        if query.depth == Some(walk.depth()) {
            walk.skip_children();
        }
    }
    Ok(())
}

impl Query {
    /// What a tree must hold for a search from `top`. Of the nodes that may match, it has only those whose
    /// value `may_match`, if that is given.
    pub fn selection(
        &self,
        top: &[u8],
        may_match: Option<impl Fn(Option<&[u8]>) -> bool + Send + Sync + 'static>,
    ) -> Selection {
        let selection = Selection::default().node(top);
        if may_match.is_none() && self.admits_all() {
            return selection.subtree(top);
        }
        let (query, top) = (self.clone(), path::stored(top).to_vec());
        selection.matching(self.children.clone().unwrap_or(0..=u64::MAX), move |node, acl| {
            let levels = || node.path[top.len()..].iter().filter(|&&byte| byte == b'/').count();
            // The kind of a node can depend on whether its owner is an open session, which replay may change.
            let lifetime =
                |is_open: bool| Lifetime::from_owner_among(node.stat.ephemeral_owner, |_| is_open);
            path::is_within(node.path, &top)
                && query.depth.is_none_or(|depth| levels() <= depth)
                && (query.admits_lifetime(lifetime(true)) || query.admits_lifetime(lifetime(false)))
                && query.admits_record(node, acl)
                && may_match.as_ref().is_none_or(|may_match| may_match(node.data))
        })
    }

    fn admits_all(&self) -> bool {
        let Query { names, paths, grants, lifetimes, owners, sizes, children, times, depth } = self;
        names.is_empty()
            && paths.is_empty()
            && grants.is_empty()
            && lifetimes.is_empty()
            && owners.is_empty()
            && [sizes, children].into_iter().flatten().all(|range| *range == (0..=u64::MAX))
            && times.as_ref().is_none_or(|times| *times == (i64::MIN..=i64::MAX))
            && depth.is_none()
    }

    fn admits(&self, path: &[u8], node: Node<'_>) -> bool {
        self.children.as_ref().is_none_or(|it| it.contains(&(node.child_count() as u64)))
            && self.admits_lifetime(node.lifetime())
            && self.admits_record(&node.to_record(path), node.acl())
    }

    fn admits_lifetime(&self, lifetime: Lifetime) -> bool {
        let has_kind = |kind: &Lifetime| discriminant(kind) == discriminant(&lifetime);
        let is_owned_by = |&session: &SessionId| lifetime == Lifetime::Ephemeral(session);
        (self.lifetimes.is_empty() || self.lifetimes.iter().any(has_kind))
            && (self.owners.is_empty() || self.owners.iter().any(is_owned_by))
    }

    fn admits_record(&self, node: &NodeRecord<'_>, acl: Option<Acl<'_>>) -> bool {
        let is_among = |globs: &GlobSet, text: &[u8]| {
            globs.is_empty() || globs.is_match_candidate(&Candidate::from_bytes(text))
        };
        let size = node.data.map_or(0, <[u8]>::len) as u64;
        self.sizes.as_ref().is_none_or(|sizes| sizes.contains(&size))
            && self.times.as_ref().is_none_or(|times| times.contains(&node.stat.mtime))
            && is_among(&self.names, path::split(node.path).map_or(b"", |(_, name)| name))
            && is_among(&self.paths, path::shown(node.path))
            && self.grants.iter().all(|grant| acl.is_some_and(|acl| grant.is_granted_by(acl)))
    }
}
