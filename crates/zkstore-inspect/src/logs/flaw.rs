use std::fmt;
use std::path::PathBuf;

use zkstore_format::{Printable, Zxid};
use zkstore_log::{ClockJump, End, Location};

/// Something in the logs that is not simply the next transaction.
#[derive(Debug)]
#[non_exhaustive]
pub enum Flaw {
    /// A torn tail or a log with no header, as a crash leaves. Nothing acknowledged was in it.
    Unfinished(End),
    /// Bytes that are no valid record.
    Damaged(End),
    /// A record that passes its checksum, but is too large or does not decode.
    Unreadable(zkstore_log::Error),
    /// This log was listed, but had gone when its turn came.
    Vanished(PathBuf),
    /// Transactions are missing.
    #[non_exhaustive]
    Gap {
        /// Where the logs go on.
        location: Location,
        /// The last zxid before the gap.
        after: Zxid,
        /// The first zxid after it.
        found: Zxid,
        /// Whether a snapshot holds their outcome, as on a member that was sent one.
        covered: bool,
    },
    /// Records that fit nowhere in this history. They are left out, and show only in a scan of
    /// their log alone.
    #[non_exhaustive]
    Foreign {
        /// Where the first of them in this log is.
        location: Location,
        /// Its zxid.
        found: Zxid,
    },
    /// The zxids go back, because logs overlap.
    #[non_exhaustive]
    Overlap {
        /// Where they do.
        location: Location,
        /// The zxid that they go back to.
        found: Zxid,
    },
    /// The logs end before a transaction that a snapshot shows.
    #[non_exhaustive]
    MissingTail {
        /// The last zxid in the logs.
        last: Zxid,
        /// The latest of which a snapshot shows a trace.
        reach: Zxid,
        /// Whether nothing is lost, as on a member that was just sent a snapshot, or on a running one
        /// that has applied transactions ahead of its log.
        restorable: bool,
    },
    /// The range asked for starts before the logs do.
    #[non_exhaustive]
    StartsLate {
        /// The first zxid in the logs.
        first: Zxid,
    },
    /// The range asked for ends after the logs do, and nothing shows that history went on.
    #[non_exhaustive]
    EndsEarly {
        /// The last zxid in the logs.
        last: Zxid,
    },
    /// A new epoch starts, and nothing shows that the logs have the last transactions of the old one.
    #[non_exhaustive]
    UnprovenEpochEnd {
        /// Where the new epoch starts.
        location: Location,
        /// The last zxid before it.
        after: Zxid,
    },
    /// A file that has no exact name, and so was not read, holds later transactions than the logs.
    #[non_exhaustive]
    NewerStray {
        /// The file.
        file: PathBuf,
        /// The latest of them.
        reach: Zxid,
    },
    /// A snapshot comes next that lacks what the logs have built so far.
    #[non_exhaustive]
    Replaced {
        /// The snapshot.
        snapshot: PathBuf,
        /// The last zxid before it.
        after: Zxid,
        /// Whether it lacks only their last changes, as after an ordinary election.
        is_election: bool,
    },
    /// The clock jumped, so the stamps of a [`Period`](crate::Period) do not all lie between its times.
    #[non_exhaustive]
    ClockJumped {
        /// The first sign of that.
        jump: ClockJump,
        /// The first zxids of the period at other places where the clock passed its start.
        other_starts: Vec<Zxid>,
        /// The last zxids at other places where the clock passed its end.
        other_ends: Vec<Zxid>,
    },
}

impl Flaw {
    /// Whether transactions may have gone unseen here, after the start of the logs.
    pub fn hides_transactions(&self) -> bool {
        !matches!(
            self,
            Flaw::Unfinished(_)
                | Flaw::Overlap { .. }
                | Flaw::StartsLate { .. }
                | Flaw::EndsEarly { .. }
                | Flaw::UnprovenEpochEnd { .. }
                | Flaw::ClockJumped { .. }
        )
    }

    /// Whether something is wrong, as opposed to being what healthy servers leave behind.
    pub fn is_damage(&self) -> bool {
        self.hides_transactions()
            && !matches!(
                self,
                Flaw::Gap { covered: true, .. }
                    | Flaw::MissingTail { restorable: true, .. }
                    | Flaw::Replaced { is_election: true, .. }
            )
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Flaw::Unfinished(end) | Flaw::Damaged(end) => end.fmt(f),
            Flaw::Unreadable(error) => error.fmt(f),
            Flaw::Vanished(path) => {
                write!(f, "{} was removed before it could be read", Printable::path(path))
            }
            Flaw::Gap { location, after, found, covered } => {
                write!(f, "{location}: a gap in the history, between {after} and {found}")?;
                f.write_str(if *covered { "; a snapshot holds its outcome" } else { "" })
            }
            Flaw::Foreign { location, found } => write!(
                f,
                "{location}: skipped records of another history, from {found} on; give this log alone to see them"
            ),
            Flaw::UnprovenEpochEnd { location, after } => write!(
                f,
                "{location}: a new epoch starts, and nothing shows that the one before it ended at {after}; \
                 transactions may be missing"
            ),
            Flaw::Replaced { snapshot, after, is_election: true } => write!(
                f,
                "{} lacks the last changes up to {after}: they were never committed, though the logs have them",
                Printable::path(snapshot)
            ),
            Flaw::Replaced { snapshot, after, .. } => write!(
                f,
                "{} replaced the tree after {after}: it lacks what the logs built, so nodes that \
                 they leave alive may be gone",
                Printable::path(snapshot)
            ),
            Flaw::NewerStray { file, reach } => write!(
                f,
                "{} holds transactions up to {reach}, but was not read: that is not the exact name of a log or snapshot",
                Printable::path(file)
            ),
            Flaw::Overlap { location, found } => {
                write!(f, "{location}: the logs overlap: history goes back to {found}")
            }
            Flaw::MissingTail { last, reach, .. } => write!(
                f,
                "the logs end at {last}, but a snapshot shows that history reached {reach}"
            ),
            Flaw::StartsLate { first } => {
                write!(
                    f,
                    "the logs start at {first}, so anything earlier in that range is not shown"
                )
            }
            Flaw::ClockJumped { jump, other_starts, other_ends } => {
                write!(f, "{jump}; the period is a stretch of history, whatever the stamps in it")?;
                for (bound, zxids) in [("start at", other_starts), ("end with", other_ends)] {
                    if !zxids.is_empty() {
                        let zxids = Vec::from_iter(zxids.iter().map(Zxid::to_string));
                        write!(f, ". It could also {bound} {}", zxids.join(" or "))?;
                    }
                }
                Ok(())
            }
            Flaw::EndsEarly { last } => {
                write!(f, "the logs end at {last}, before the end of the range")
            }
        }
    }
}
