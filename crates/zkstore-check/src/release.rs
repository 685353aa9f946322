//! How ZooKeeper's releases differ in what they start on.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use zkstore_format::OpCode;
use zkstore_tree::Node;

use crate::server::{Habits, NodeKind};

/// A release of ZooKeeper. It prints as, and parses from, `3.8.4`.
///
/// It also parses from what a server reports, such as `3.8.4-9316c2a7`. `3.8` stands for the last
/// release of that series that changed how a server reads its files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(u16, u16, u16);

const fn v3(minor: u16, patch: u16) -> Release {
    Release(3, minor, patch)
}

impl Release {
    /// Each release that may behave otherwise than the one before it.
    pub(crate) const TURNING_POINTS: [Release; 26] = [
        v3(4, 0),
        v3(4, 6),
        v3(4, 9),
        v3(4, 12),
        v3(5, 0),
        v3(5, 1),
        v3(5, 2),
        v3(5, 3),
        v3(5, 4),
        v3(5, 5),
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
    ];

    /// The release with these three numbers.
    pub const fn new(major: u16, minor: u16, patch: u16) -> Release {
        Release(major, minor, patch)
    }

    /// The release with the next third number.
    #[doc(hidden)]
    #[must_use]
    pub const fn next_patch(self) -> Release {
        Release(self.0, self.1, self.2.saturating_add(1))
    }

    /// Whether it would delete this node because it does not know its kind: a container, or a node with
    /// a time to live.
    pub fn would_delete(self, node: Node<'_>) -> bool {
        NodeKind::of(node).is_some_and(|kind| !self.keeps(kind))
    }

    /// Whether it reads compressed snapshots.
    pub fn reads_compression(self) -> bool {
        self.reads_suffixed_names()
    }

    pub(crate) fn recent() -> impl Iterator<Item = Release> {
        Self::TURNING_POINTS.into_iter().filter(|&release| release >= v3(8, 0))
    }

    /// The greatest length that it reads from a file. With `None` the limit overflows, and it reads none.
    pub(crate) fn length_limit(self, max_buffer: u32) -> Option<u64> {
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
    pub(crate) fn replays_in_multi(self, code: OpCode) -> bool {
        match code {
            OpCode::CREATE2 => self.is_in(v3(7, 2)..v3(8, 0)) || self >= v3(8, 2),
            OpCode::SET_ACL | OpCode::RECONFIG => false,
            OpCode::CHECK => true,
            _ => self.reads_type(code),
        }
    }

    /// Whether it knows what this owner of a node means. Otherwise it takes the node for an ephemeral
    /// whose session has ended, and deletes it.
    pub(crate) fn keeps(self, kind: NodeKind) -> bool {
        match kind {
            NodeKind::Container => self >= v3(5, 1),
            NodeKind::Ttl => self >= v3(5, 4),
            NodeKind::TtlOf353 => self == v3(5, 3),
        }
    }

    pub(crate) fn replay_habits(self) -> Habits {
        Habits {
            counts_acl_users: self.is_in(v3(4, 9)..v3(5, 0)) || self >= v3(5, 2),
            marks_parent_on_any_delete: self >= v3(5, 5),
            expects_fuzzy_creates: self >= v3(6, 0),
            // Debian builds 3.8.0 with the later fix that brought this.
            fetches_acls: self == v3(8, 0) || self.is_in(v3(8, 4)..v3(9, 0)) || self >= v3(9, 2),
            reuses_existing_nodes: self.is_in(v3(8, 5)..v3(9, 0)) || self >= v3(9, 4),
        }
    }

    fn is_in(self, range: Range<Release>) -> bool {
        range.contains(&self)
    }

    pub(crate) fn reads_type(self, code: OpCode) -> bool {
        match code {
            OpCode::CHECK => false,
            OpCode::CREATE2 | OpCode::RECONFIG => self >= v3(5, 0),
            OpCode::CREATE_CONTAINER | OpCode::DELETE_CONTAINER => self >= v3(5, 1),
            OpCode::CREATE_TTL => self >= v3(5, 3),
            _ => code.name().is_some(),
        }
    }

    /// Whether it takes `snapshot.5.gz` for data, and `log.1.bak` likewise.
    pub(crate) fn reads_suffixed_names(self) -> bool {
        self >= v3(6, 0)
    }

    pub(crate) fn needs_a_snapshot(self) -> bool {
        self >= v3(5, 3)
    }

    pub(crate) fn refuses_mixed_folders(self) -> bool {
        self.is_in(v3(4, 12)..v3(5, 0)) || self >= v3(5, 4)
    }

    pub(crate) fn deletes_empty_last_log(self) -> bool {
        self >= v3(9, 3)
    }

    pub(crate) fn refuses_gaps(self) -> bool {
        self >= v3(9, 4)
    }

    pub(crate) fn reads_pending_epoch(self) -> bool {
        self.is_in(v3(5, 10)..v3(6, 0)) || self.is_in(v3(6, 3)..v3(7, 0)) || self >= v3(7, 1)
    }

    pub(crate) fn heeds_updating_epoch(self) -> bool {
        self.is_in(v3(4, 6)..v3(5, 0))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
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
