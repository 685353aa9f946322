//! The one verdict on a state. Every caller states only the least that it accepts.

use zkstore_format::Zxid;

use crate::{Certainty, Error, ErrorKind, Note, Options, Recovery, Report};

impl Note {
    /// Whether a snapshot lacks some of what the logs before it built. One member's files cannot always
    /// tell an election's dropped tail from a replaced tree, but a comparison with another copy can.
    pub fn may_be_dropped_tail(&self) -> bool {
        matches!(self, Note::Replaced { is_related: true, .. })
    }

    /// The most that a state with this note can be.
    pub fn certainty(&self) -> Certainty {
        match self {
            Note::Log(_)
            | Note::NoSnapshot
            | Note::Stray(_)
            | Note::LeftOut(_)
            | Note::OlderHistory(_)
            | Note::TailDropped { .. } => Certainty::Exact,
            Note::UnprovenLatest(_)
            | Note::UnprovenMoment(_)
            | Note::UnprovenSnapshot(_)
            | Note::UnprovenEpochEnd { .. }
            | Note::MissingAcls(_)
            | Note::SnapshotDigest(_) => Certainty::Unproven,
            Note::NoLogs
            | Note::PartialCopy
            | Note::MissingStart(_)
            | Note::Fuzzy(_)
            | Note::AclsTooEarly(_)
            | Note::LaterInSnapshot { .. }
            | Note::LaterInStray { .. }
            | Note::LostEpochStart(_) => Certainty::Incomplete,
            Note::DigestMismatch(_)
            | Note::Anomalies { .. }
            | Note::Replaced { .. }
            | Note::ForeignLog { .. }
            | Note::ForeignSnapshot(_)
            | Note::ForeignStart(_)
            | Note::TwoHistories { .. } => Certainty::Contradicted,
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
            | ErrorKind::Anomaly(_) => Certainty::Contradicted,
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
            Note::DigestMismatch(_) | Note::Anomalies { .. } => self.ignore_digests || lacks_start,
            Note::MissingStart(_) => self.trust_empty,
            note => self.accept_dropped_tail && note.may_be_dropped_tail(),
        };
        let objections =
            report.doubts().filter(|note| note.certainty() < self.least && !is_waived(note));
        let doubt = objections.min_by_key(|note| note.certainty())?.clone();
        Some(ErrorKind::Refused { reached, doubt })
    }
}
