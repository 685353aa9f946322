//! The half of `restore` that writes, of which `import` shares some.

mod changes;
mod downgrade;
mod into;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use clap::builder::Resettable::Reset;
use zkstore::check::Preflight;
use zkstore::format::{Limits, Printable};
use zkstore::fs::{self, Destination, RealDisk};
use zkstore::repair::{self, Replacement, StartOptions};
use zkstore::restore::rewrite::{Epoch, Rewrite, Written};
use zkstore::restore::{self, ErrorKind, Restored, Selection, Source};
use zkstore::tree::View;

use crate::args::{CompressArg, ForServerArgs, TrailerArg, new_dir};
use crate::failure::Failure;
use crate::output::human::counted;
use crate::output::{Object, Output};
use changes::{ChangeArgs, Removals};
use downgrade::DowngradeArgs;
use into::{IntoArgs, Replaced};

#[derive(Debug, Args)]
#[command(next_help_heading = "Writing the state")]
#[command(mut_arg("myid", |arg| arg.requires(Reset).requires("target")
    .help("Write for the member with this number [default: for --out the source's, and for --into the server's own]")))]
pub(super) struct RewriteArgs {
    /// Also write the state as a new dataDir, which must be missing or empty
    #[arg(long, value_name = "NEW", group = "target", value_parser = new_dir())]
    out: Option<PathBuf>,

    #[command(flatten)]
    for_server: ForServerArgs,

    /// How to compress its snapshot [default: none]
    #[arg(long, value_enum, requires = "target")]
    compress: Option<CompressArg>,

    /// The trailer at the end of its snapshot [default: both if the source has digests, and otherwise none]
    #[arg(long, value_enum, requires = "target")]
    trailer: Option<TrailerArg>,

    #[command(flatten)]
    changes: ChangeArgs,

    #[command(flatten)]
    downgrade: DowngradeArgs,

    /// Replace every value and credential, for a copy that others may see. Paths, sizes and stats stay
    #[arg(long, requires = "target")]
    redact: bool,

    #[command(flatten)]
    epoch: EpochArgs,
    /// Write a changed tree though a server is or may be using the source. Its later writes are left out.
    /// With --into, also go on where zkstore cannot tell whether that server is stopped
    #[arg(long, requires = "target")]
    server_stopped: bool,

    #[command(flatten)]
    into: IntoArgs,
}

/// A directory that was written, and how its tree differs from the one that was restored.
pub(super) struct WrittenDirectory {
    /// There is none for a plan.
    snapshot: Option<PathBuf>,
    begins_epoch: bool,
    replaced: Option<Replaced>,
    changes: Removals,
    converted: u64,
    is_redacted: bool,
    /// Sentences about what to do with it.
    remarks: Vec<String>,
}

impl RewriteArgs {
    /// Refuses what can be refused before the restore.
    pub(super) fn check(&self) -> Result<()> {
        self.changes.check()?;
        self.downgrade.check(self.compress.unwrap_or_default().into())?;
        self.out.iter().try_for_each(|out| self.for_server.destination(out).map(drop))
    }

    /// The server of `--into`.
    pub(super) fn server(&self) -> Result<Option<Preflight>> {
        self.into.server()
    }

    /// It comes before the restore, whose source may be the data that an earlier run has half moved away.
    pub(super) fn replacement<'s>(
        &self,
        server: &'s Preflight,
        limits: Limits,
    ) -> Result<Replacement<'s>> {
        let judged = self.into.jvm.options().release(self.downgrade.server_version).limits(limits);
        let options = StartOptions::default().server(judged).server_stopped(self.server_stopped);
        let replacement =
            Replacement::plan(server, self.for_server.myid.map(u64::cast_signed), &options)?;
        if self.into.apply {
            replacement.take_back_unfinished(&RealDisk)?;
        }
        Ok(replacement)
    }

    /// What the tree must hold for the changes.
    pub(super) fn selection(&self) -> Selection {
        let selection = self.changes.selection();
        if self.downgrade.is_wanted() { selection.mortals() } else { selection }
    }

    /// Makes the changes asked for and writes the directory, if one was.
    pub(super) fn write(
        &self,
        source: &Source,
        restored: &mut Restored,
        replacement: Option<&Replacement<'_>>,
    ) -> Result<Option<WrittenDirectory>> {
        if self.out.is_none() && replacement.is_none() {
            return Ok(None);
        }
        let mut rewrite = Rewrite::new(source, restored)?;
        let changes = self.changes.make(&mut rewrite)?;
        let converted = self.downgrade.fit(&mut rewrite)?;
        if self.redact {
            rewrite.redact()?;
        }
        rewrite.epoch = self.epoch.choice();
        rewrite.server_stopped = self.server_stopped;
        rewrite.format.compression = self.compress.unwrap_or_default().into();
        self.trailer.inspect(|trailer| trailer.set(&mut rewrite.format));
        let begins_epoch = rewrite.settle().map_err(reword)?;
        let replaced = replacement.map(|it| Replaced::by(it, rewrite.tree(), self.into.apply));
        let written = match (&self.out, replacement.filter(|_| self.into.apply)) {
            (Some(out), _) => Some(write_directory(rewrite, &self.for_server.destination(out)?)?),
            (_, Some(replacement)) => {
                Some(replacement.install(&RealDisk, rewrite).map_err(reword_for_server)?)
            }
            _ => None,
        };

        let mut remarks = Vec::new();
        if self.redact {
            remarks.extend(REDACTION_REMARKS.map(String::from));
        } else {
            remarks.extend(begins_epoch.then(|| NEW_EPOCH_ADVICE.to_owned()));
            remarks.extend(replaced.iter().flat_map(Replaced::remarks));
            if let (Source::Directory(origin), None) = (source, replacement) {
                remarks.extend(self.for_server.inherited_myid(origin));
            }
        }
        Ok(Some(WrittenDirectory {
            snapshot: written.map(|written| written.snapshot),
            begins_epoch,
            replaced,
            changes,
            converted,
            is_redacted: self.redact,
            remarks,
        }))
    }
}

impl WrittenDirectory {
    pub(super) fn add_keys(&self, line: &mut Object<'_>) {
        line.file("written", self.snapshot.as_deref()).number("converted", self.converted);
        line.boolean("new_epoch", self.begins_epoch);
        self.replaced.iter().for_each(|replaced| replaced.add_keys(line));
        changes::add_keys(&self.changes, line.boolean("redacted", self.is_redacted));
    }

    pub(super) fn print(&self, view: &View, out: &mut Output) -> Result<()> {
        changes::print(&self.changes, out)?;
        if self.converted > 0 {
            let nodes = counted(self.converted, "node");
            out.line(format_args!("Made {nodes} persistent, so no server will delete them"))?;
        }
        self.replaced.iter().try_for_each(|replaced| replaced.print(view, out))?;
        self.snapshot.iter().try_for_each(|snapshot| print_written(snapshot, view, out))?;
        self.remarks.iter().try_for_each(|remark| out.line(format_args!("  {remark}")))?;
        match self.replaced.as_ref().is_some_and(|replaced| !replaced.is_applied) {
            true => out.line("Nothing was changed. To do this, stop the server and add --apply."),
            false => Ok(()),
        }
    }
}

const REDACTION_REMARKS: [&str; 2] = [
    "its values and credentials are replaced, so never give it to your own servers",
    "it still has every path, so read the paths before you share it",
];

pub(super) const NEW_EPOCH_ADVICE: &str =
    "it starts a new epoch, so stop every member and give this to each of them";

/// Which zxid the new directory gets.
#[derive(Debug, Args)]
pub(super) struct EpochArgs {
    /// Start a new epoch even if the tree was neither changed nor rolled back
    #[arg(long, requires = "target")]
    bump_epoch: bool,
    /// Keep the zxid of a changed or earlier tree. Members that differ under one zxid do not notice
    #[arg(long, requires = "target", conflicts_with = "bump_epoch")]
    keep_zxid: bool,
}

impl EpochArgs {
    pub(super) fn choice(&self) -> Epoch {
        match (self.bump_epoch, self.keep_zxid) {
            (true, _) => Epoch::New,
            (_, true) => Epoch::Keep,
            _ => Epoch::NewIfChanged,
        }
    }
}

pub(super) fn write_directory(rewrite: Rewrite<'_>, destination: &Destination) -> Result<Written> {
    rewrite.write(&RealDisk, destination).map_err(reword)
}

fn reword(error: restore::Error) -> anyhow::Error {
    match error.kind {
        ErrorKind::Fs(fs::Error::ServerRunning { .. }) | ErrorKind::MovedOn(_) => {
            let advice = "nothing was written, since the result would lack later writes. Stop every \
                          member first. For a copy that will not replace their data, add --server-stopped";
            Failure::bad_data(error.to_string()).advise(advice).into()
        }
        _ => error.into(),
    }
}

/// The advice for a repair would not fit.
fn reword_for_server(error: repair::Error) -> anyhow::Error {
    match error.fs_cause() {
        Some(cause) if cause.is_disk_full() => Failure::usage(error.to_string())
            .advise("the new state needs room beside the old data. Free some with `zkstore purge`, and run this again")
            .into(),
        Some(cause) => cause.clone().into(),
        None => error.into(),
    }
}

pub(super) fn print_written(snapshot: &Path, view: &View, out: &mut Output) -> Result<()> {
    let (nodes, sessions) =
        (counted(view.node_count(), "node"), counted(view.session_count(), "session"));
    out.line(format_args!(
        "Wrote {}: {nodes} and {sessions} at zxid {}",
        Printable::path(snapshot),
        view.zxid()
    ))
}
