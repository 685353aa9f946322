//! What a restore gave, in the terms of the promises.

use std::collections::BTreeSet;

use zkstore::fs::Layout;
use zkstore::restore::{Note, Options, Recovery, Restored, SkipReason, Source};
use zkstore_format::Zxid;
use zkstore_testkit::Scratch;

use super::fingerprint::Fingerprint;

#[derive(Debug)]
pub(super) struct Outcome {
    pub(super) state: Fingerprint,
    /// What the command prints as warnings.
    pub(super) warnings: BTreeSet<String>,
    /// Whether one of them says that the state may not be a true one.
    pub(super) is_doubted: bool,
    /// Whether one of them says that there are or may be later transactions.
    pub(super) tells_of_more: bool,
}

pub(super) fn layout(dir: &Scratch) -> Layout {
    Layout::new(dir.path(), None)
}

pub(super) fn restore(dir: &Scratch, at: Option<Zxid>) -> Result<Outcome, String> {
    Outcome::of(dir, &Options::default().at(at))
}

pub(super) fn salvage(dir: &Scratch) -> Result<Outcome, String> {
    Outcome::of(dir, &Options::default().recovery(Recovery::BestEffort))
}

impl Outcome {
    fn of(dir: &Scratch, options: &Options) -> Result<Outcome, String> {
        let Restored { tree, report, .. } =
            Source::Directory(layout(dir)).restore(options).map_err(|error| error.to_string())?;
        let skipped = report.skipped.iter().filter(|skipped| skipped.is_warning());
        let notes = report.notes.iter().filter(|note| note.is_warning());
        let warnings = (skipped.clone().map(ToString::to_string))
            .chain(notes.clone().map(ToString::to_string))
            .chain(report.loss.iter().map(ToString::to_string));
        let is_doubted = report.doubts().next().is_some();
        let is_passed_over = |note: &Note| matches!(note, Note::Stray(_) | Note::LeftOut(_));
        let tells_of_more = is_doubted
            || report.loss.is_some()
            || notes.clone().any(is_passed_over)
            || skipped
                .clone()
                .any(|skipped| matches!(skipped.reason, SkipReason::LogsEndEarly { .. }));
        Ok(Outcome {
            state: Fingerprint::of_tree(&tree),
            warnings: warnings.collect(),
            is_doubted,
            tells_of_more,
        })
    }
}
