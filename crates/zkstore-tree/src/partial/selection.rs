//! Which nodes a tree is to hold.

use std::hash::{BuildHasher, Hasher};
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};

use foldhash::quality::RandomState;
use foldhash::{HashMap, HashSet};
use zkstore_format::snapshot::NodeRecord;
use zkstore_format::{Acl, Lifetime, Op, Txn, path};

use super::hashes::Filter;

/// The nodes that a partial tree must hold. It also holds their ancestors, and all of `/zookeeper`.
///
/// Such a tree has the counts, the digest and the fingerprint of the whole state. But it finds and walks
/// only the nodes that it holds.
#[derive(Clone, derive_more::Debug)]
#[debug("Selection {{ paths: {} }}", paths.len())]
pub struct Selection {
    /// By their hashes. If two collide, one node too many is held.
    paths: Arc<HashMap<u64, Want>>,
    /// Those of the paths whose ancestors are all among them too.
    rooted: Arc<HashSet<u64>>,
    owners: HashSet<i64>,
    has_ephemerals: bool,
    has_mortals: bool,
    pub(super) test: Option<Arc<Test>>,
    /// How many children a node may have that passes the test.
    pub(super) children: RangeInclusive<u64>,
    pub(super) bytes_per_level: usize,
}

type Test = dyn Fn(&NodeRecord<'_>, Option<Acl<'_>>) -> bool + Send + Sync;

/// How much is held from one node down.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Want {
    #[default]
    Nothing,
    Node,
    Children,
    Subtree,
}

impl Want {
    /// What follows from it for each child.
    #[inline]
    pub(super) fn of_child(self) -> Want {
        match self {
            Want::Subtree => Want::Subtree,
            Want::Children => Want::Node,
            Want::Node | Want::Nothing => Want::Nothing,
        }
    }
}

impl Default for Selection {
    fn default() -> Selection {
        Selection {
            paths: Arc::new(HashMap::from_iter([(hash(path::SYSTEM), Want::Subtree)])),
            rooted: Arc::default(),
            owners: HashSet::default(),
            has_ephemerals: false,
            has_mortals: false,
            test: None,
            children: 0..=u64::MAX,
            bytes_per_level: 0,
        }
    }
}

impl Selection {
    /// Adds the node at `path`. If there is none, its nearest ancestor is held.
    #[must_use]
    pub fn node(self, path: impl AsRef<[u8]>) -> Selection {
        self.with(path.as_ref(), Want::Node)
    }

    /// Adds the node at `path` and its children.
    #[must_use]
    pub fn children(self, path: impl AsRef<[u8]>) -> Selection {
        self.with(path.as_ref(), Want::Children)
    }

    /// Adds the node at `path` and all below it.
    #[must_use]
    pub fn subtree(self, path: impl AsRef<[u8]>) -> Selection {
        self.with(path.as_ref(), Want::Subtree)
    }

    /// Adds the ephemerals. Some look like nodes with a time to live, so it adds those too.
    #[must_use]
    pub fn ephemerals(self) -> Selection {
        Selection { has_ephemerals: true, ..self }
    }

    /// Adds the ephemerals, the containers and the nodes with a time to live.
    #[must_use]
    pub fn mortals(self) -> Selection {
        Selection { has_mortals: true, ..self.ephemerals() }
    }

    /// Adds each node that has so many `children` and passes `test`, which gets its record and its ACL.
    /// The test runs on any thread, and replaces an earlier one.
    #[must_use]
    pub fn matching(
        self,
        children: RangeInclusive<u64>,
        test: impl Fn(&NodeRecord<'_>, Option<Acl<'_>>) -> bool + Send + Sync + 'static,
    ) -> Selection {
        Selection { test: Some(Arc::new(test)), children, ..self }
    }

    /// Adds the first nodes of each level near the root, up to about this many bytes for each.
    #[must_use]
    pub fn top_levels(self, bytes_per_level: usize) -> Selection {
        Selection { bytes_per_level: bytes_per_level.max(self.bytes_per_level), ..self }
    }

    /// Adds all that some transactions need.
    pub fn add(&mut self, needs: &Needs) {
        self.add_paths(needs.paths.iter().copied());
        self.owners.extend(&needs.owners);
    }

    /// Whether a tree with this selection can apply `txn`.
    #[inline]
    pub fn covers(&self, txn: &Txn<'_>) -> bool {
        let mut covers = true;
        for_each_need(txn, |need| {
            covers &= match need {
                Need::Path(path, want) => self.has(path, want),
                Need::Owner(owner) => self.has_owner(owner),
            }
        });
        covers
    }

    /// Whether it has all [mortals](Self::mortals).
    pub fn has_mortals(&self) -> bool {
        self.has_mortals
    }

    /// Whether it has the node at `path` and all below it.
    pub fn has_subtree(&self, path: &[u8]) -> bool {
        self.has(path::stored(path), Want::Subtree)
    }

    /// Whether it has `want` at a stored path.
    #[inline]
    pub(super) fn has(&self, path: &[u8], want: Want) -> bool {
        let at = |path: &[u8]| self.want_at(hash(path));
        at(path) >= want || path::ancestors(path).any(|above| at(above) == Want::Subtree)
    }

    /// What it has for a node with this `ephemeral_owner`, whatever its path.
    #[inline(always)]
    pub(super) fn want_for_owner(&self, owner: i64) -> Want {
        match Lifetime::from_owner(owner) {
            Lifetime::Persistent => Want::Nothing,
            // A session's end deletes its nodes, and a fuzzy snapshot may show children below them.
            _ if self.has_owner(owner) => Want::Subtree,
            Lifetime::Ttl { .. } if self.has_ephemerals => Want::Node,
            _ if self.has_mortals => Want::Node,
            _ => Want::Nothing,
        }
    }

    /// What it has for a path, whatever it has for the path's parent.
    #[inline(always)]
    pub(super) fn want_at(&self, path_hash: u64) -> Want {
        self.paths.get(&path_hash).copied().unwrap_or_default()
    }

    /// Lets pass the hash of each path that it names.
    pub(super) fn filter(&self) -> Filter {
        Filter::of(self.paths.keys().copied())
    }

    fn has_owner(&self, owner: i64) -> bool {
        let is_plain =
            matches!(Lifetime::from_owner(owner), Lifetime::Persistent | Lifetime::Ephemeral(_));
        (self.has_ephemerals && is_plain) || self.owners.contains(&owner)
    }

    fn with(mut self, path: &[u8], want: Want) -> Selection {
        let rooted = Arc::make_mut(&mut self.rooted);
        let ancestors = path::ancestors(path).map(hash).take_while(|&above| rooted.insert(above));
        let ancestors = Vec::from_iter(ancestors.map(|above| (above, Want::Node)));
        self.add_paths(ancestors.into_iter().chain([(hash(path::stored(path)), want)]));
        self
    }

    fn add_paths(&mut self, more: impl Iterator<Item = (u64, Want)>) {
        let paths = Arc::make_mut(&mut self.paths);
        for (hash, want) in more {
            let known = paths.entry(hash).or_default();
            *known = want.max(*known);
        }
    }
}

/// All that applying some transactions may read or change. Any thread can work it out.
#[derive(Debug, Default)]
pub struct Needs {
    paths: Vec<(u64, Want)>,
    owners: Vec<i64>,
}

impl Needs {
    /// Adds those of `txn`.
    #[inline]
    pub fn add(&mut self, txn: &Txn<'_>) {
        for_each_need(txn, |need| match need {
            Need::Path(path, want) => self.paths.push((hash(path), want)),
            Need::Owner(owner) => self.owners.push(owner),
        });
    }
}

/// The hash of a stored path. Clients choose the paths, so the seed is random.
#[inline(always)]
pub(super) fn hash(path: &[u8]) -> u64 {
    static STATE: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    let mut hasher = STATE.build_hasher();
    hasher.write(path);
    hasher.finish()
}

enum Need<'a> {
    Path(&'a [u8], Want),
    /// The nodes that a session owns.
    Owner(i64),
}

/// This must name every node that `apply.rs`, `sessions.rs` and the quotas look at.
#[inline(always)]
fn for_each_need(txn: &Txn<'_>, mut visit: impl FnMut(Need<'_>)) {
    txn.op.for_each_effect(|op| {
        let (want, changes_parent) = match op {
            Op::Create(_) => (Want::Node, true),
            Op::Delete { .. } | Op::DeleteContainer { .. } => (Want::Subtree, true),
            Op::SetData(_) | Op::Reconfig(_) | Op::SetAcl { .. } => (Want::Node, false),
            Op::CloseSession { .. } => {
                visit(Need::Owner(txn.header.session.0));
                (Want::Subtree, true)
            }
            _ => return,
        };
        for path in op.paths().map(path::stored) {
            visit(Need::Path(path, want));
            if changes_parent && let Some((parent, _)) = path::split(path) {
                visit(Need::Path(parent, Want::Node));
            }
            if let (Op::Create(_), Some((measured, path::QUOTA_LIMITS | path::QUOTA_STATS))) =
                (op, path::split_quota(path))
            {
                visit(Need::Path(measured, Want::Node));
            }
        }
    });
}
