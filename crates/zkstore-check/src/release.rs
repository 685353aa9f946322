//! How ZooKeeper's releases differ in what they start on.

use std::fmt;
use std::str::FromStr;

use zkstore_format::OpCode;

/// A release of ZooKeeper. It prints as, and parses from, `3.8.4`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(u16, u16, u16);

const fn v3(minor: u16, patch: u16) -> Release {
    Release(3, minor, patch)
}

impl Release {
    /// Each release that may behave otherwise than the one before it.
    pub(crate) const TURNING_POINTS: [Release; 16] = [
        v3(4, 0),
        v3(4, 6),
        v3(4, 12),
        v3(5, 0),
        v3(5, 1),
        v3(5, 3),
        v3(5, 4),
        v3(5, 7),
        v3(5, 10),
        v3(6, 0),
        v3(6, 3),
        v3(7, 0),
        v3(7, 1),
        v3(8, 0),
        v3(9, 3),
        v3(9, 4),
    ];

    /// The release with these three numbers.
    pub const fn new(major: u16, minor: u16, patch: u16) -> Release {
        Release(major, minor, patch)
    }

    pub(crate) fn recent() -> impl Iterator<Item = Release> {
        Self::TURNING_POINTS.into_iter().filter(|&release| release >= v3(8, 0))
    }

    /// The greatest length that it reads from a file.
    pub(crate) fn length_limit(self, max_buffer: u32) -> u64 {
        let margin = if self >= v3(5, 7) { max_buffer.max(1024) } else { 1024 };
        u64::from(max_buffer) + u64::from(margin)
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
        (v3(4, 12)..v3(5, 0)).contains(&self) || self >= v3(5, 4)
    }

    pub(crate) fn deletes_empty_last_log(self) -> bool {
        self >= v3(9, 3)
    }

    pub(crate) fn refuses_gaps(self) -> bool {
        self >= v3(9, 4)
    }

    pub(crate) fn reads_pending_epoch(self) -> bool {
        [v3(5, 10)..v3(6, 0), v3(6, 3)..v3(7, 0)].iter().any(|range| range.contains(&self))
            || self >= v3(7, 1)
    }

    pub(crate) fn heeds_updating_epoch(self) -> bool {
        (v3(4, 6)..v3(5, 0)).contains(&self)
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
        let numbers: Result<Vec<u16>, _> = text.split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[major, minor, patch]) if Release(major, minor, patch) >= v3(4, 0) => {
                Ok(Release(major, minor, patch))
            }
            _ => Err("a release is three numbers, such as 3.8.4, from 3.4.0 on"),
        }
    }
}
