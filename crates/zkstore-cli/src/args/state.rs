use std::mem::ManuallyDrop;

use anyhow::Result;
use clap::{Args, ValueEnum};
use zkstore::Zxid;
use zkstore::fs::ReadMode;
use zkstore::restore::{Options, Recovery, Restored, Source};

use super::zxid;
use crate::output::{ProgressBar, say};

/// Which state to read, and how.
#[derive(Debug, Args)]
pub(crate) struct StateArgs {
    /// Take the state just after this transaction (hex)
    #[arg(long, value_name = "ZXID", value_parser = zxid)]
    pub(crate) at: Option<Zxid>,

    /// Stop at damage and say what is lost, rather than fail
    #[arg(long, conflicts_with = "strict")]
    best_effort: bool,

    /// Fail even on a torn tail, or on a damaged snapshot that an older one could replace
    #[arg(long)]
    strict: bool,

    /// Warn of a digest mismatch and go on, as ZooKeeper does
    #[arg(long)]
    ignore_digests: bool,

    /// How to read logs
    #[arg(long, value_enum, value_name = "MODE", default_value_t = ReadArg::Auto, hide_short_help = true)]
    read: ReadArg,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum ReadArg {
    /// Map them when nobody can change them meanwhile
    Auto,
    /// Always map them; a log cut short meanwhile kills the process
    Mapped,
    /// Never map them
    Buffered,
}

impl StateArgs {
    pub(crate) fn options(&self) -> Options {
        let recovery = match (self.best_effort, self.strict) {
            (true, _) => Recovery::BestEffort,
            (_, true) => Recovery::Strict,
            _ => Recovery::TolerateTornTail,
        };
        let mode = match self.read {
            ReadArg::Auto => ReadMode::Auto,
            ReadArg::Mapped => ReadMode::Mapped,
            ReadArg::Buffered => ReadMode::Buffered,
        };
        Options::default()
            .at(self.at)
            .recovery(recovery)
            .ignore_digests(self.ignore_digests)
            .read_mode(mode)
    }

    /// Restores the state, with a progress bar, and prints the notes and warnings.
    ///
    /// The tree is never dropped, since exiting frees it far sooner.
    pub(crate) fn restore(&self, source: &Source) -> Result<ManuallyDrop<Restored>> {
        let restored = source.restore_with(&self.options(), &mut ProgressBar::new())?;
        let report = &restored.report;
        report.skipped.iter().filter(|skipped| skipped.is_warning()).for_each(say::warning);
        for note in &report.notes {
            if note.is_warning() { say::warning(note) } else { say::note(note) }
        }
        report.loss.iter().for_each(say::warning);
        Ok(ManuallyDrop::new(restored))
    }
}
