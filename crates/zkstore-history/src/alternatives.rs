//! Other ways to read logs that disagree, for a replay that has failed with the most likely one.

use std::path::PathBuf;

use zkstore_format::Zxid;

use crate::{Choices, Exclusion, History, Span};

/// Each other end that an epoch may have had costs a replay. An ensemble has few members.
const MOST_ENDS_TRIED: usize = 3;

#[doc(hidden)]
impl History {
    /// Other ways to read the logs, for a replay that held at `proven` and failed at `failed`.
    pub fn alternatives(&self, proven: Zxid, failed: Zxid) -> Vec<Choices> {
        let timeline = self.timeline();
        let is_suspect = |first: Zxid, last: Zxid| last > proven && first <= failed;
        let holds_suspects = |log: usize| {
            timeline.spans().iter().any(|span| span.log == log && is_suspect(span.first, span.last))
        };
        let mut found = self.distrusting(|rival, _| holds_suspects(rival));

        // A peer's log may end an epoch with proposals that were never committed.
        let starts_epoch =
            |span: &&Span| span.first.counter() == 1 && span.first > proven && span.first <= failed;
        let Some(next) = timeline.spans().iter().rfind(starts_epoch).map(|span| span.first) else {
            return found;
        };
        let earlier = timeline.spans().iter().filter(|span| span.first < next);
        let mut ends: Vec<Zxid> =
            earlier.map(|span| span.last).filter(|&last| last < next).collect();
        // If all that came before is another cluster's, this epoch starts the history.
        ends.extend(ends.iter().all(|last| last.epoch() == 0).then_some(Zxid::ZERO));
        ends.sort_unstable();
        ends.dedup();
        for &last in ends.iter().rev().skip(1).take(MOST_ENDS_TRIED) {
            // A log that was not read whole cannot be cut short.
            let cut = timeline.spans().iter().filter(|span| span.last > last && span.first < next);
            cut.for_each(|span| _ = self.log(span.log));
            let mut choices = self.choices().clone();
            choices.shortcuts.push((last, next));
            found.push(choices);
        }
        found
    }

    /// Other ways to read the logs, if one that was left out goes on after `reached`, and the log that
    /// won against it is not among those that replay has `proven`.
    pub fn alternatives_past(&self, reached: Zxid, proven: &[PathBuf]) -> Vec<Choices> {
        self.distrusting(|rival, last| {
            last > reached && !proven.iter().any(|log| log == self.log_path(rival))
        })
    }

    /// For each conflict that is worth it, the choices with which the loser wins.
    fn distrusting(&self, is_worth_it: impl Fn(usize, Zxid) -> bool) -> Vec<Choices> {
        let mut found = Vec::new();
        for lost in &self.timeline().left_out {
            let Some(rival) = lost.rival.filter(|&rival| rival != lost.log) else { continue };
            let mut choices = self.choices().clone();
            choices.distrusted.push(rival);
            let is_conflict = matches!(lost.reason, Exclusion::Conflict(_));
            if is_conflict && is_worth_it(rival, *lost.zxids.end()) && !found.contains(&choices) {
                found.push(choices);
            }
        }
        found
    }
}
