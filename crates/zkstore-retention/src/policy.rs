use std::time::Duration;

use zkstore_format::{Limits, Zxid};

use crate::Error;

/// What a purge must keep. The default is ZooKeeper's: three snapshots, and the logs after them.
#[derive(Debug, Clone, Copy)]
pub struct Policy {
    count: usize,
    pub(crate) period: Option<Duration>,
    pub(crate) spared_from: Option<Zxid>,
    pub(crate) limits: Limits,
}

impl Default for Policy {
    fn default() -> Policy {
        Policy {
            count: Policy::MIN_COUNT,
            period: None,
            spared_from: None,
            limits: Limits::default(),
        }
    }
}

impl Policy {
    /// The fewest snapshots that a policy can keep.
    pub const MIN_COUNT: usize = 3;

    /// Keeps the `count` newest good snapshots. Like `PurgeTxnLog`, it refuses too low a count.
    pub fn keep(count: usize) -> Result<Policy, Error> {
        if count < Policy::MIN_COUNT {
            return Err(Error::CountTooLow(count));
        }
        Ok(Policy { count, ..Policy::default() })
    }

    /// The policy for `autopurge.snapRetainCount`. Like a server, it raises too low a count and
    /// logs a warning.
    pub fn from_retain_count(count: i64) -> Policy {
        Policy::keep(usize::try_from(count.max(0)).unwrap_or(usize::MAX)).unwrap_or_else(|_| {
            tracing::warn!(count, "raised autopurge.snapRetainCount to {}", Policy::MIN_COUNT);
            Policy::default()
        })
    }

    /// Also keeps all that is needed to restore any moment of the last `period`, going by the times
    /// in the transactions. Where a clock jumped, it keeps all that may belong to the period.
    #[must_use]
    pub fn keep_for(self, period: impl Into<Option<Duration>>) -> Policy {
        Policy { period: period.into(), ..self }
    }

    /// Also keeps all that is needed to restore this zxid and every later one, such as those that an archive lacks.
    #[must_use]
    pub fn keep_from(self, zxid: impl Into<Option<Zxid>>) -> Policy {
        Policy { spared_from: zxid.into(), ..self }
    }

    /// Sets the sizes past which a file is not read. Give those that restores use.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Policy {
        Policy { limits, ..self }
    }

    /// How many good snapshots it keeps at least.
    pub fn count(&self) -> usize {
        self.count
    }
}

/// Reads a value of `autopurge.purgeInterval`: hours, unless it ends in `ms`, `s`, `m`, `h` or `d`.
/// Zero or less gives [`Duration::ZERO`], which switches a [`Cleaner`](crate::Cleaner) off.
///
/// ```
/// # use zkstore_retention::parse_purge_interval;
/// assert_eq!(parse_purge_interval("2")?, parse_purge_interval("120m")?);
/// assert!(parse_purge_interval("-1")?.is_zero());
/// # Ok::<(), zkstore_retention::Error>(())
/// ```
pub fn parse_purge_interval(text: &str) -> Result<Duration, Error> {
    let text = text.trim().to_ascii_lowercase();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit_millis: u64 = match &text[number.len()..] {
        "ms" => 1,
        "s" => 1_000,
        "m" => 60_000,
        "h" | "" => 3_600_000,
        "d" => 86_400_000,
        _ => return Err(Error::BadInterval),
    };
    let number: i64 = number.parse().map_err(|_| Error::BadInterval)?;
    let millis = number.max(0).unsigned_abs().checked_mul(unit_millis);
    millis.map(Duration::from_millis).ok_or(Error::BadInterval)
}
