use std::mem::ManuallyDrop;

use anyhow::Result;
use clap::Args;
use zkstore::format::Limits;
use zkstore::fs::ReadMode;
use zkstore::restore::{
    Listener, Note, Options, Phase, Progress, Recovery, Restored, Selection, Source,
};
use zkstore::{Zxid, archive};

use super::{LimitArgs, Need, Point, ZoneArgs, one_of};
use crate::output::{ProgressBar, say};

const READ_MODES: [(&str, ReadMode, &str); 3] = [
    ("auto", ReadMode::Auto, "Map those that are on a local disk and not being written"),
    ("mapped", ReadMode::Mapped, "Map them wherever they are"),
    ("buffered", ReadMode::Buffered, "Never map them"),
];

/// Which state to read, and how.
#[derive(Debug, Args)]
pub(crate) struct StateArgs {
    /// Take the state just after this transaction (hex), or at this time ('2026-03-01 14:05', 14:05, '10m ago')
    #[arg(long, value_name = "ZXID|TIME")]
    pub(crate) at: Option<Point>,

    #[command(flatten)]
    pub(crate) zone: ZoneArgs,

    /// Do not fail if the state is incomplete or contradicted: give what is left, and say what is wrong
    #[arg(long, conflicts_with = "strict")]
    pub(crate) best_effort: bool,

    /// Fail even on a torn tail, or on a damaged snapshot that an older one could replace
    #[arg(long)]
    strict: bool,

    /// Warn of a digest mismatch, or of changes that do not fit, and go on as ZooKeeper does
    #[arg(long)]
    ignore_digests: bool,

    /// How to read logs
    #[arg(long, value_name = "MODE", default_value = "auto", hide_short_help = true)]
    #[arg(value_parser = one_of(READ_MODES))]
    read: ReadMode,

    #[command(flatten)]
    limits: LimitArgs,
}

impl StateArgs {
    /// How to read. Which state to read is left out, since a time means a zxid only in a source.
    pub(crate) fn options(&self) -> Options {
        let recovery = match (self.best_effort, self.strict) {
            (true, _) => Recovery::BestEffort,
            (_, true) => Recovery::Strict,
            _ => Recovery::TolerateTornTail,
        };

        Options::default()
            .recovery(recovery)
            .ignore_digests(self.ignore_digests)
            .read_mode(self.read)
            .limits(self.limits.get())
    }

    pub(crate) fn limits(&self) -> Limits {
        self.limits.get()
    }

    /// What must be fetched of an archive for the state that was asked for.
    pub(crate) fn need(&self) -> Result<Need> {
        self.need_at(self.at)
    }

    /// The same for another point, or with `None` for the latest state.
    pub(crate) fn need_at(&self, point: Option<Point>) -> Result<Need> {
        let at = match point {
            Some(Point::Zxid(zxid)) => archive::Point::Zxid(zxid),
            Some(Point::Time(time)) => archive::Point::Time(self.zone.millis(time)?),
            None => archive::Point::End,
        };
        Ok(Need { is_best_effort: self.best_effort, ..Need::state(at, self.limits.get()) })
    }

    /// Restores the state with at least the `selection`, shows a progress bar, and prints the notes and warnings.
    ///
    /// The tree is never dropped, since exiting frees it far sooner.
    pub(crate) fn restore(
        &self,
        source: &Source,
        selection: Selection,
    ) -> Result<ManuallyDrop<Restored>> {
        let at = match self.at {
            Some(Point::Time(time)) if self.best_effort => {
                self.moment_at(source, time)?.target_in(source)
            }
            at => at.map(|point| self.zxid_of(point, source)).transpose()?,
        };
        self.restore_at(source, at, selection, self.options())
    }

    /// The zxid that `point` stands for in `source`. That of a time is printed.
    pub(crate) fn zxid_of(&self, point: Point, source: &Source) -> Result<Zxid> {
        match point {
            Point::Zxid(zxid) => Ok(zxid),
            Point::Time(time) => Ok(self.moment_at(source, time)?.last.zxid),
        }
    }

    /// Like [`StateArgs::restore`], for a command that chooses the zxid itself.
    pub(crate) fn restore_at(
        &self,
        source: &Source,
        at: Option<Zxid>,
        selection: Selection,
        options: Options,
    ) -> Result<ManuallyDrop<Restored>> {
        let outcome = source
            .restore_with(&options.at(at), &mut Watcher { bar: ProgressBar::new(), selection });
        let restored = outcome.map_err(|error| match at {
            Some(_) => self.explain(source, error),
            None => error.into(),
        })?;
        let report = &restored.report;
        report.skipped.iter().filter(|skipped| skipped.is_warning()).for_each(say::warning);
        report.skipped.iter().filter(|skipped| skipped.is_unfinished()).for_each(say::note);
        // A healthy member with no digests has this doubt for each election, and one warning is enough.
        let mut has_told_of_election = false;
        for note in &report.notes {
            let is_election = matches!(note, Note::UnprovenEpochEnd { .. });
            if !(is_election && std::mem::replace(&mut has_told_of_election, true)) {
                say::warning_or_note(note.is_warning(), note);
            }
        }
        report.loss.iter().for_each(say::warning);
        Ok(ManuallyDrop::new(restored))
    }
}

struct Watcher {
    bar: ProgressBar,
    selection: Selection,
}

impl Listener for Watcher {
    fn wants_transactions(&self) -> bool {
        false
    }

    fn selection(&self) -> Option<Selection> {
        Some(self.selection.clone())
    }

    fn progress(&mut self, progress: Progress) {
        let task =
            if progress.phase == Phase::Loading { "loading snapshot" } else { "replaying logs" };
        self.bar.show(task, progress.done, progress.total);
    }
}
