use std::fmt;

use zkstore_format::Zxid;
use zkstore_restore::Certainty;

/// Something that a shipment found or did, and that a person should know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// The timeline with this number has begun. It leaves the one before at this zxid, if it shares any.
    NewTimeline(u32, Option<Zxid>),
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
}

impl Notice {
    /// Whether history is, or may be, missing from the archive.
    pub fn is_warning(&self) -> bool {
        matches!(
            self,
            Notice::Gap(..) | Notice::Uncommitted(_) | Notice::Vanished | Notice::InDoubt(_)
        )
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Notice::NewTimeline(number, Some(zxid)) => {
                write!(
                    f,
                    "history was rolled back to {zxid}, and goes on as timeline {number}; the old side is kept"
                )
            }
            Notice::NewTimeline(number, None) => {
                write!(f, "this data starts timeline {number}; the older ones are kept")
            }
            Notice::Gap(after, zxid) => write!(
                f,
                "the archive has a gap between {after} and {zxid}, since this directory lacks those transactions; \
                 another member's files may still fill it"
            ),
            Notice::Uncommitted(zxid) => write!(
                f,
                "the transactions after {zxid} in this directory were not shipped, since they were never committed"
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
        }
    }
}
