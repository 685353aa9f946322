//! The one verdict on a state. Every caller states only the least that it accepts.

use std::fmt;

use zkstore_format::Zxid;

use crate::{Error, ErrorKind, Note, Options, Recovery, Report};

/// How sure it is that a state is the true one, and the latest that was asked for. More is surer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Certainty {
    /// Changes do not fit, files are of different histories, or the tree was replaced.
    Contradicted,
    /// Some file shows transactions that the state lacks.
    Incomplete,
    /// Nothing speaks against it, and a healthy server with no digests leaves no better proof.
    Unproven,
    /// It is proved.
    Exact,
}

impl Certainty {
    /// Whether nothing in the files speaks against such a state. By default, any other is refused.
    pub fn is_sound(self) -> bool {
        self >= Certainty::Unproven
    }
}

impl fmt::Display for Certainty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Certainty::Contradicted => "contradicted",
            Certainty::Incomplete => "incomplete",
            Certainty::Unproven => "unproven",
            Certainty::Exact => "exact",
        })
    }
}

impl Note {
    /// The most that a state with this note can be.
    pub fn certainty(&self) -> Certainty {
        match self {
            Note::Log(_)
            | Note::NoSnapshot
            | Note::Stray(_)
            | Note::LeftOut(_)
            | Note::OlderHistory(_)
            | Note::TailDropped(..) => Certainty::Exact,
            Note::UnprovenLatest(_)
            | Note::UnprovenMoment(_)
            | Note::UnprovenSnapshot(_)
            | Note::UnprovenEpochEnd(..)
            | Note::MissingAcls(_)
            | Note::SnapshotDigest(_) => Certainty::Unproven,
            Note::NoLogs
            | Note::PartialCopy
            | Note::MissingStart(_)
            | Note::Fuzzy(_)
            | Note::AclsTooEarly(_)
            | Note::LaterInSnapshot(..)
            | Note::LaterInStray(..)
            | Note::LostEpochStart(_) => Certainty::Incomplete,
            Note::DigestMismatch(_)
            | Note::Misfits(..)
            | Note::Replaced { .. }
            | Note::ForeignLog(..)
            | Note::ForeignSnapshot(_)
            | Note::ForeignStart(_)
            | Note::TwoHistories(..) => Certainty::Contradicted,
        }
    }
}

impl Report {
    /// The verdict on the state.
    pub fn certainty(&self) -> Certainty {
        let of_loss = self.loss.as_ref().map(|loss| loss.cause.certainty());
        self.notes.iter().map(Note::certainty).chain(of_loss).min().unwrap_or(Certainty::Exact)
    }

    /// Whether some file shows transactions that the state lacks.
    pub fn has_loss(&self) -> bool {
        self.loss.is_some() || self.doubts().any(|note| note.certainty() == Certainty::Incomplete)
    }

    /// The notes that keep the state from being exact.
    pub fn doubts(&self) -> impl Iterator<Item = &Note> + Clone {
        self.notes.iter().filter(|note| note.certainty() < Certainty::Exact)
    }

    /// The first of the gravest of them.
    pub fn gravest_doubt(&self) -> Option<&Note> {
        self.doubts().min_by_key(|note| note.certainty())
    }
}

impl Error {
    /// The most that a state can be which a best effort reaches despite this error.
    pub fn certainty(&self) -> Certainty {
        match &self.kind {
            ErrorKind::Refused { doubt, .. } => doubt.certainty(),
            ErrorKind::DigestMismatch(_)
            | ErrorKind::Contradicted { .. }
            | ErrorKind::Misnamed(_)
            | ErrorKind::Misfit(_) => Certainty::Contradicted,
            _ => Certainty::Incomplete,
        }
    }
}

impl Options {
    /// Refuses the state at `reached` for the gravest doubt in `report` that these options do not accept.
    pub(crate) fn refusal(&self, report: &Report, reached: Zxid) -> Option<ErrorKind> {
        let lacks_start = report.notes.iter().any(|note| matches!(note, Note::MissingStart(_)));
        let is_waived = |note: &Note| match note {
            _ if self.recovery == Recovery::BestEffort => true,
            Note::DigestMismatch(_) | Note::Misfits(..) => self.ignore_digests || lacks_start,
            Note::MissingStart(_) => self.trust_empty,
            _ => false,
        };
        let objections =
            report.doubts().filter(|note| note.certainty() < self.least && !is_waived(note));
        let doubt = objections.min_by_key(|note| note.certainty())?.clone();
        Some(ErrorKind::Refused { reached, doubt })
    }
}
