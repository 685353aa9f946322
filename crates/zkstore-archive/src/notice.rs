use std::fmt;
use std::time::Duration;

use zkstore_format::{Zxid, counted, roughly};
use zkstore_restore::Certainty;

/// Something that a writer found or did, and that a person should know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// The timeline with this number has begun, as asked. It leaves the one before at this zxid, if it shares any.
    NewTimeline(u32, Option<Zxid>),
    /// The timeline with this number has begun, because an election dropped what came after this zxid.
    Election(u32, Zxid),
    /// The directory lacks the transactions between these two. The archive goes on from a snapshot.
    Gap(Zxid, Zxid),
    /// The directory has transactions after this one that a later leader went on without. They were not shipped.
    Uncommitted(Zxid),
    /// The directory is of this history, but ends at this zxid, before the archive does.
    Older(Zxid),
    /// The archive had history, and is now empty. All that the directory has was shipped again.
    Vanished,
    /// The directory's state has this verdict, which is less than exact.
    InDoubt(Certainty),
    /// This transaction is stamped clearly earlier than the one before it.
    ClockWentBack(Zxid),
    /// This many objects were missing, and were made again from the directory.
    Mended(usize),
    /// This many objects are missing, and the directory cannot replace them. The latest state does not need them.
    Lost(usize),
    /// A shorter period was given, but this one holds. With `None`, nothing expires.
    LongerPeriodHolds(Option<Duration>),
    /// The period is now this many minutes, which may have been meant as months.
    PeriodOfMinutes(u64),
}

impl Notice {
    /// Whether a person should look into it. The others happen to any healthy ensemble, or were asked for.
    pub fn is_warning(&self) -> bool {
        use Notice::{Election, NewTimeline, Older, Uncommitted};
        !matches!(self, NewTimeline(..) | Election(..) | Uncommitted(_) | Older(_))
    }

    /// Whether it is just what an election leaves behind.
    pub fn is_routine(&self) -> bool {
        matches!(self, Notice::Election(..) | Notice::Uncommitted(_))
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Notice::NewTimeline(number, Some(zxid)) => write!(
                f,
                "this data starts timeline {number}, which leaves the old history after {zxid}; the old side is kept"
            ),
            Notice::NewTimeline(number, None) => {
                write!(f, "this data starts timeline {number}; the older ones are kept")
            }
            Notice::Election(number, zxid) => write!(
                f,
                "an election dropped the uncommitted transactions after {zxid}, so history goes on as timeline {number}"
            ),
            Notice::Gap(after, zxid) => write!(
                f,
                "the archive has a gap between {after} and {zxid}, since this directory lacks those transactions; \
                 another member's files may still fill it"
            ),
            Notice::Uncommitted(zxid) => write!(
                f,
                "the old leader's last transactions after {zxid} were not shipped, since they were never committed"
            ),
            Notice::Vanished => f.write_str(
                "the archive has been emptied, and starts again with what this directory has",
            ),
            Notice::InDoubt(certainty) => write!(
                f,
                "the state of this directory is {certainty}, and a restore from the archive will not \
                 say so; `zkstore check` on the directory says why"
            ),
            Notice::Older(zxid) => write!(
                f,
                "this directory ends at {zxid}, and the archive is already further, so nothing was shipped"
            ),
            Notice::ClockWentBack(zxid) => write!(
                f,
                "the leader's clock went back at {zxid}, so the times before or after it are wrong"
            ),
            Notice::Mended(count) => write!(
                f,
                "the archive lacked {}, which this directory has replaced; find out what deletes objects",
                counted(count, "object")
            ),
            Notice::Lost(count) => write!(
                f,
                "the archive lacks {} that this directory cannot replace, so some earlier states are lost; \
                 `zkstore files URL` shows which are left",
                counted(count, "object")
            ),
            Notice::LongerPeriodHolds(period) => {
                let kept = period.map_or("all history".into(), roughly);
                write!(
                    f,
                    "the archive keeps {kept}, and that still holds; to keep less, add --shorten once"
                )
            }
            Notice::PeriodOfMinutes(minutes) => write!(
                f,
                "the archive now keeps only {}; for months, write {minutes}mo",
                counted(minutes, "minute")
            ),
        }
    }
}
