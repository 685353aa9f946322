use std::fmt;
use std::ops::RangeInclusive;

use zkstore_format::{Op, OpCode, SessionId, Txn, Zxid};
use zkstore_log::Record;

type PathTest = Box<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// Which transactions a [`Scan`](crate::Scan) gives: those that meet every condition set.
pub struct Filter {
    pub(super) zxids: RangeInclusive<Zxid>,
    pub(super) times: RangeInclusive<i64>,
    sessions: Vec<SessionId>,
    types: Vec<OpCode>,
    path: Option<PathTest>,
}

impl Filter {
    /// Keeps these zxids, both ends included. Logs outside the range are not read.
    #[must_use]
    pub fn zxids(self, from: Option<Zxid>, to: Option<Zxid>) -> Filter {
        Filter { zxids: from.unwrap_or(Zxid::ZERO)..=to.unwrap_or(Zxid(u64::MAX)), ..self }
    }

    /// Keeps these times, in milliseconds since 1970, both ends included.
    #[must_use]
    pub fn times(self, since: Option<i64>, until: Option<i64>) -> Filter {
        Filter { times: since.unwrap_or(i64::MIN)..=until.unwrap_or(i64::MAX), ..self }
    }

    /// Keeps these sessions, or all if there are none.
    #[must_use]
    pub fn sessions(self, sessions: impl IntoIterator<Item = SessionId>) -> Filter {
        Filter { sessions: sessions.into_iter().collect(), ..self }
    }

    /// Keeps these types, or all if there are none. A multi's type is `multi`, whatever it holds.
    #[must_use]
    pub fn types(self, types: impl IntoIterator<Item = OpCode>) -> Filter {
        Filter { types: types.into_iter().collect(), ..self }
    }

    /// Keeps what names a path that passes `test`: on its own, in a multi, or as an ephemeral that
    /// a closing session lists.
    #[must_use]
    pub fn path(self, test: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Filter {
        Filter { path: Some(Box::new(test)), ..self }
    }

    /// The conditions that need no decoding.
    pub(super) fn admits_header(&self, record: &Record<'_>) -> bool {
        self.zxids.contains(&record.zxid())
            && self.times.contains(&record.header.time)
            && (self.sessions.is_empty() || self.sessions.contains(&record.header.session))
            && (self.types.is_empty() || self.types.contains(&record.code))
    }

    pub(super) fn admits_body(&self, txn: &Txn<'_>) -> bool {
        let Some(test) = &self.path else { return true };
        match txn.op {
            Op::Multi(parts) => parts.iter().filter_map(|part| part.op.path()).any(test),
            Op::CloseSession { paths } => paths.into_iter().flatten().any(test),
            op => op.path().is_some_and(test),
        }
    }
}

/// Keeps everything.
impl Default for Filter {
    fn default() -> Filter {
        Filter {
            zxids: Zxid::ZERO..=Zxid(u64::MAX),
            times: i64::MIN..=i64::MAX,
            sessions: Vec::new(),
            types: Vec::new(),
            path: None,
        }
    }
}

impl fmt::Debug for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Filter")
            .field("zxids", &self.zxids)
            .field("times", &self.times)
            .field("sessions", &self.sessions)
            .field("types", &self.types)
            .finish_non_exhaustive()
    }
}
