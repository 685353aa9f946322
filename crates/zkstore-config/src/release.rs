//! How ZooKeeper's releases differ in what they start on.

use std::ops::Range;
use std::str::FromStr;

use zkstore_format::{Lifetime, OpCode};

/// A release of ZooKeeper. It prints as, and parses from, `3.8.4`.
///
/// It also parses from what a server reports, such as `3.8.4-9316c2a7`. `3.8` stands for the last
/// release of that series that changed how a server reads its files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
#[display("{_0}.{_1}.{_2}")]
pub struct Release(u16, u16, u16);

const fn v3(minor: u16, patch: u16) -> Release {
    Release(3, minor, patch)
}

impl Release {
    /// What a `zoo.cfg` is read for if no release is named. It accepts the most.
    pub const NEWEST: Release = v3(10, 0);

    /// Each release that may behave otherwise than the one before it.
    pub const TURNING_POINTS: [Release; 29] = [
        v3(4, 0),
        v3(4, 6),
        v3(4, 9),
        v3(4, 10),
        v3(4, 12),
        v3(5, 0),
        v3(5, 1),
        v3(5, 2),
        v3(5, 3),
        v3(5, 4),
        v3(5, 5),
        v3(5, 6),
        v3(5, 7),
        v3(5, 10),
        v3(6, 0),
        v3(6, 3),
        v3(7, 0),
        v3(7, 1),
        v3(7, 2),
        v3(8, 0),
        v3(8, 1),
        v3(8, 2),
        v3(8, 4),
        v3(8, 5),
        v3(9, 0),
        v3(9, 2),
        v3(9, 3),
        v3(9, 4),
        v3(10, 0),
    ];

    /// The release with these three numbers.
    pub const fn new(major: u16, minor: u16, patch: u16) -> Release {
        Release(major, minor, patch)
    }

    /// The release with the next third number.
    #[must_use]
    pub const fn next_patch(self) -> Release {
        Release(self.0, self.1, self.2.saturating_add(1))
    }

    /// The turning points from 3.8.0 on.
    pub fn recent() -> impl Iterator<Item = Release> {
        Self::TURNING_POINTS.into_iter().filter(|&release| release >= v3(8, 0))
    }

    /// The greatest length that it reads from a file. With `None` the limit overflows, and it reads none.
    pub fn length_limit(self, max_buffer: u32) -> Option<u64> {
        const LARGEST: u64 = i32::MAX as u64;
        let margin = match self {
            _ if self < v3(4, 6) => 0,
            _ if self < v3(5, 7) => 1024,
            _ => max_buffer.max(1024),
        };
        let limit = u64::from(max_buffer) + u64::from(margin);
        let is_capped = self.is_in(v3(8, 5)..v3(9, 0)) || self >= v3(9, 3);
        (limit <= LARGEST || is_capped).then_some(limit.min(LARGEST))
    }

    /// At any other type, it drops the rest of the multi without a word.
    pub fn replays_in_multi(self, code: OpCode) -> bool {
        match code {
            OpCode::CREATE2 => self.is_in(v3(7, 2)..v3(8, 0)) || self >= v3(8, 2),
            OpCode::SET_ACL | OpCode::RECONFIG => false,
            OpCode::CHECK => true,
            _ => self.reads_type(code),
        }
    }

    /// Whether it knows what this owner of a node means. Otherwise it takes the node for an ephemeral
    /// whose session has ended, and deletes it.
    pub fn keeps(self, kind: NodeKind) -> bool {
        match kind {
            NodeKind::Container => self >= v3(5, 1),
            NodeKind::Ttl => self >= v3(5, 4),
            NodeKind::TtlOf353 => self == v3(5, 3),
        }
    }

    /// How it replays a log.
    pub fn replay_habits(self) -> Habits {
        Habits {
            counts_acl_users: self.is_in(v3(4, 9)..v3(5, 0)) || self >= v3(5, 2),
            marks_parent_on_any_delete: self >= v3(5, 5),
            expects_fuzzy_creates: self >= v3(6, 0),
            // Debian builds 3.8.0 with the later fix that brought this.
            fetches_acls: self == v3(8, 0) || self.is_in(v3(8, 4)..v3(9, 0)) || self >= v3(9, 2),
            reuses_existing_nodes: self.is_in(v3(8, 5)..v3(9, 0)) || self >= v3(9, 4),
        }
    }

    /// Before that, `dynamicConfigFile` and `standaloneEnabled` are unknown keys.
    pub(crate) fn reconfigures(self) -> bool {
        self >= v3(5, 0)
    }

    pub(crate) fn reads_purge_units(self) -> bool {
        self >= v3(10, 0)
    }

    /// Whether a `server.N` line may have an IPv6 address in brackets.
    pub(crate) fn reads_brackets(self) -> bool {
        self.is_in(v3(4, 9)..v3(5, 0)) || self >= v3(5, 2)
    }

    pub(crate) fn reads_several_addresses(self) -> bool {
        self >= v3(6, 0)
    }

    /// Whether a `server.N` line may have a port for clients with TLS.
    pub(crate) fn reads_secure_address(self) -> bool {
        self >= v3(10, 0)
    }

    pub(crate) fn has_sasl(self) -> bool {
        self.is_in(v3(4, 10)..v3(5, 0)) || self >= v3(5, 4)
    }

    /// Whether it reads the digest that may follow a snapshot's nodes.
    pub fn reads_digests(self) -> bool {
        self >= v3(6, 0)
    }

    /// Whether it reads the last zxid that may end a snapshot.
    pub fn reads_last_zxid(self) -> bool {
        self >= v3(9, 0)
    }

    /// Whether it knows `snapshot.trust.empty`.
    pub fn may_trust_empty(self) -> bool {
        self >= v3(5, 6)
    }

    fn is_in(self, range: Range<Release>) -> bool {
        range.contains(&self)
    }

    /// Whether it can read a transaction of this type from a log.
    pub fn reads_type(self, code: OpCode) -> bool {
        match code {
            OpCode::CHECK => false,
            OpCode::CREATE2 | OpCode::RECONFIG => self >= v3(5, 0),
            OpCode::CREATE_CONTAINER | OpCode::DELETE_CONTAINER => self >= v3(5, 1),
            OpCode::CREATE_TTL => self >= v3(5, 3),
            _ => code.name().is_some(),
        }
    }

    /// Whether it reads compressed snapshots: it takes `snapshot.5.gz` for data, and `log.1.bak` too.
    pub fn reads_suffixed_names(self) -> bool {
        self >= v3(6, 0)
    }

    /// Whether it refuses logs that have no snapshot.
    pub fn needs_a_snapshot(self) -> bool {
        self >= v3(5, 3)
    }

    /// Whether it refuses a log in the `dataDir`, or a snapshot in a separate `dataLogDir`.
    pub fn refuses_mixed_folders(self) -> bool {
        self.is_in(v3(4, 12)..v3(5, 0)) || self >= v3(5, 4)
    }

    /// Whether it deletes an empty last log, where others fail on it.
    pub fn deletes_empty_last_log(self) -> bool {
        self >= v3(9, 3)
    }

    /// Whether it refuses logs that skip a zxid.
    pub fn refuses_gaps(self) -> bool {
        self >= v3(9, 4)
    }

    /// Whether it finishes a write of `currentEpoch` that a crash interrupted.
    pub fn reads_pending_epoch(self) -> bool {
        self.is_in(v3(5, 10)..v3(6, 0)) || self.is_in(v3(6, 3)..v3(7, 0)) || self >= v3(7, 1)
    }

    /// Whether it looks for the file `updatingEpoch`.
    pub fn heeds_updating_epoch(self) -> bool {
        self.is_in(v3(4, 6)..v3(5, 0))
    }
}

/// The kinds of node that not every release knows. Each prints as what such nodes are called.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
pub enum NodeKind {
    /// A container.
    #[display("containers")]
    Container,
    /// A node with a time to live.
    #[display("nodes with a time to live")]
    Ttl,
    /// A node with a time to live, as only 3.5.3 marked it.
    #[display(
        "the nodes that 3.5.3 gave a time to live (unless zookeeper.emulate353TTLNodes is on)"
    )]
    TtlOf353,
}

impl NodeKind {
    /// The kind of a node with this lifetime and this `ephemeral_owner`. Every release knows the others.
    pub fn of(lifetime: Lifetime, owner: i64) -> Option<NodeKind> {
        match lifetime {
            Lifetime::Container => Some(NodeKind::Container),
            ttl @ Lifetime::Ttl { .. } if ttl.to_owner() == owner => Some(NodeKind::Ttl),
            Lifetime::Ttl { .. } => Some(NodeKind::TtlOf353),
            _ => None,
        }
    }
}

/// The ways in which releases differ when they replay.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Habits {
    /// It forgets an ACL once it has counted no more users.
    pub counts_acl_users: bool,
    /// A delete raises the parent's `pzxid` even if the node is missing, and never lowers it.
    pub marks_parent_on_any_delete: bool,
    /// A create never lowers the parent's counter, and adds its ACL even if the node exists.
    pub expects_fuzzy_creates: bool,
    /// Each change looks up the ACLs of its node and parent, and dies if one is missing.
    pub fetches_acls: bool,
    /// A create gives its ACL to an existing node, even to one that its parent no longer lists.
    pub reuses_existing_nodes: bool,
}

impl FromStr for Release {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Release, Self::Err> {
        let text = text.trim().trim_start_matches('v');
        let without_build = text.split(['-', '+']).next().unwrap_or(text);
        let numbers: Result<Vec<u16>, _> = without_build.split('.').map(str::parse).collect();
        let release = match numbers.as_deref() {
            Ok(&[major, minor, patch]) => Some(Release(major, minor, patch)),
            Ok(&[major, minor]) => {
                let is_in_series = |it: &Release| (it.0, it.1) == (major, minor);
                let last = Self::TURNING_POINTS.into_iter().rfind(is_in_series);
                last.or(Some(Release(major, minor, 0)))
            }
            _ => None,
        };
        release
            .filter(|&release| release >= v3(4, 0))
            .ok_or("a release is like 3.8.4 or 3.8, from 3.4.0 on")
    }
}
