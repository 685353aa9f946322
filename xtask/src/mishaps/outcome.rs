//! What a restore gave, in the terms of the promises.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use zkstore::fs::Layout;
use zkstore::restore::{Certainty, Options, Recovery, Restored, Selection, Source};
use zkstore_format::Zxid;
use zkstore_testkit::{Facts, Scratch};

use super::fingerprint::Fingerprint;

#[derive(Debug)]
pub(super) struct Outcome {
    pub(super) state: Fingerprint,
    pub(super) certainty: Certainty,
    /// What the command prints as warnings.
    pub(super) warnings: BTreeSet<String>,
}

pub(super) fn layout(dir: &Scratch) -> Layout {
    Layout::new(dir.path(), None)
}

/// With default settings, so a state means that the command exits 0.
pub(super) fn restore(dir: &Scratch, at: Option<Zxid>) -> Result<Outcome, String> {
    Outcome::of(dir, &Options::default().at(at))
}

/// It also gives a state that default settings refuse.
pub(super) fn restore_anyway(dir: &Scratch, at: Option<Zxid>) -> Result<Outcome, String> {
    Outcome::of(dir, &Options::default().at(at).accept(Certainty::Contradicted))
}

pub(super) fn salvage(dir: &Scratch) -> Result<Outcome, String> {
    Outcome::of(dir, &Options::default().recovery(Recovery::BestEffort))
}

/// A partial tree must give the same state, report or error as a whole one. Returns whether any was partial.
pub(super) fn both_loads_agree(dir: &Scratch) -> Result<bool> {
    let (source, mut was_partial) = (Source::Directory(layout(dir)), false);
    for options in [Options::default(), Options::default().recovery(Recovery::BestEffort)] {
        let partial = source.restore_only(Selection::default(), &options);
        was_partial |= partial.as_ref().is_ok_and(|restored| !restored.tree.is_whole());
        let [whole, partial] = [source.restore(&options), partial].map(|outcome| match outcome {
            Ok(Restored { tree, report, .. }) => (format!("{report:?}"), Some(Facts::of(&tree))),
            Err(error) => (format!("{error:?}"), None),
        });
        ensure!(whole == partial, "whole: {}; partial: {}", whole.0, partial.0);
    }
    Ok(was_partial)
}

impl Outcome {
    fn of(dir: &Scratch, options: &Options) -> Result<Outcome, String> {
        let Restored { tree, report, .. } =
            Source::Directory(layout(dir)).restore(options).map_err(|error| error.to_string())?;
        Ok(Outcome {
            state: Fingerprint::of_tree(&tree),
            certainty: report.certainty(),
            warnings: report.warnings().collect(),
        })
    }
}
