use std::fmt;

/// What a purge does with a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// Leaves it.
    Keep,
    /// Deletes it.
    Delete,
}

/// Why a file has its [`Verdict`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// One of the newest good snapshots.
    Counted,
    /// A snapshot that serves the period that the policy keeps.
    InPeriod,
    /// A snapshot from which older logs may lead past a break in the newer ones.
    Fallback,
    /// A snapshot that a server has not finished.
    Unfinished,
    /// A snapshot that fails verification, and is evidence of how far history came.
    Damaged,
    /// A snapshot that this process cannot read, and that may well be sound.
    Unreadable,
    /// A sound snapshot whose fuzzy range the logs do not cover.
    Uncovered,
    /// A sound snapshot that the logs contradict.
    Foreign,
    /// A log that may hold transactions after the oldest snapshot kept.
    Needed,
    /// Nothing proves that it can be spared.
    Precaution,
    /// Not a snapshot or a log by its exact name: a stray, an epoch file or a folder.
    NotData,
    /// A snapshot older than all that the policy keeps.
    Superseded,
    /// A log whose transactions every kept snapshot holds.
    Covered,
    /// A sound snapshot that no server reads, since its suffix does not say how it is compressed.
    WrongSuffix,
}

impl Reason {
    /// The verdict that follows from it.
    pub fn verdict(self) -> Verdict {
        match self {
            Reason::Superseded | Reason::Covered => Verdict::Delete,
            _ => Verdict::Keep,
        }
    }

    /// A name for scripts, which does not change.
    pub fn code(self) -> &'static str {
        self.words().0
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Reason::Counted => ("counted", "one of the newest good snapshots"),
            Reason::InPeriod => {
                ("in-period", "needed for the period to keep, or for what is not archived yet")
            }
            Reason::Fallback => ("fallback", "may lead past a break in the logs"),
            Reason::Unfinished => ("unfinished", "cut short or still being written; not counted"),
            Reason::Damaged => ("damaged", "damaged; not counted"),
            Reason::Unreadable => ("unreadable", "cannot be read here; not counted"),
            Reason::Uncovered => ("uncovered", "fuzzy past what the logs hold; not counted"),
            Reason::Foreign => ("foreign", "the logs contradict it; not counted"),
            Reason::WrongSuffix => {
                ("wrong-suffix", "a server cannot read it under this name; not counted")
            }
            Reason::Needed => ("needed", "may hold transactions after a kept snapshot"),
            Reason::Precaution => ("precaution", "not proved to be spare"),
            Reason::NotData => ("not-data", "not a snapshot or a log"),
            Reason::Superseded => ("superseded", "older than every kept snapshot"),
            Reason::Covered => ("covered", "ends before every kept snapshot"),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.words().1)
    }
}
