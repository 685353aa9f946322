use anyhow::Result;
use clap::Args;
use zkstore::config::ZooCfg;
use zkstore::format::{Compression, Printable, zxid_range};
use zkstore::fs::{self, Layout, RealDisk};
use zkstore::repair::{CheckOptions, CompactOptions, Compacted, Compaction, Error, SizedFile};

use crate::args::{CompressArg, LimitArgs, SourceArgs};
use crate::failure::{Exit, Failure};
use crate::output::human::{Size, counted};
use crate::output::{Output, say, shapes};

/// Shrink a stopped server to one snapshot, even on a full disk
///
/// The latest state stays, and can be restored at every step. All earlier states are lost.
#[derive(Debug, Args)]
#[command(
    mut_arg("source", |arg| arg.value_name("DIR")
        .help("A dataDir, its version-2, a folder with data/ and datalog/, or a zoo.cfg")),
    after_help = "Without --apply it changes nothing.\n\n\
                  Examples:\n  zkstore compact /etc/zookeeper/zoo.cfg\n  \
                  zkstore compact /etc/zookeeper/zoo.cfg --apply"
)]
pub(crate) struct Compact {
    #[command(flatten)]
    source: SourceArgs,

    /// Carry out the plan. Stop the server first
    #[arg(long)]
    apply: bool,

    /// Go on where zkstore cannot tell whether a server is using the directory
    #[arg(long)]
    server_stopped: bool,

    /// Compact even a state that is unproven. It then looks exact
    #[arg(long)]
    best_effort: bool,
    /// How to compress the snapshot [default: like the newest good one]
    #[arg(long, value_enum)]
    compress: Option<CompressArg>,

    #[command(flatten)]
    limits: LimitArgs,
}

impl Compact {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let (layout, config) = self.source.open_directory()?;
        let server = CheckOptions::default()
            .configured(&config.map(ZooCfg::with_jvm_flags).unwrap_or_default());
        let compression = self.compress.map(Compression::from);
        let options = CompactOptions::default()
            .server(server)
            .best_effort(self.best_effort)
            .compression(compression)
            .limits(self.limits.get())
            .server_stopped(self.server_stopped);
        let plan = Compaction::plan(&layout, &options).map_err(compaction_failure)?;

        // Output that fails must not stop the work: it may go to the very disk that is full.
        let printed = if out.json { print_json(&plan, out) } else { print_text(&plan, out) };
        let printed = printed.and_then(|()| out.flush());
        warn(&plan, &layout);
        let zxid = plan.state().zxid;
        let done = match self.apply {
            true => plan.apply(&RealDisk).map_err(compaction_failure)?,
            false => plan.expected(),
        };
        printed?;
        if out.json {
            out.object("compact", |line| {
                line.boolean("applied", self.apply).hex("zxid", zxid.0);
                line.number("files", done.deleted.len())
                    .number("deleted_bytes", done.deleted_bytes());
                line.number("written_bytes", done.written_bytes());
                line.number("missing_bytes", done.missing_space.unwrap_or(0));
            })?;
        } else {
            out.line(in_words(&done, self.apply))?;
        }
        let Some(missing) = done.missing_space else { return Ok(Exit::Done) };
        out.flush()?;
        let (size, folder) = (Size(missing), Printable::path(layout.snapshot_dir()));
        let lack = format!("the new snapshot needs about {size} more in {folder}");
        let advice = "free that much, and run it again. With ZooKeeper 3.6 or later, --compress gz needs less space";
        if self.apply {
            let message = format!("{lack}, so the newest good snapshot and its logs were kept");
            return Err(Failure::bad_data(message).advise(advice).into());
        }
        say::warning(format_args!(
            "{lack}; without that, --apply keeps the newest good snapshot and its logs"
        ));
        Ok(Exit::Done)
    }
}

fn in_words(done: &Compacted, is_applied: bool) -> String {
    let files = counted(done.deleted.len(), "file");
    let freed = Size(done.deleted_bytes().saturating_sub(done.written_bytes()));
    match is_applied {
        _ if done.deleted.is_empty() && done.missing_space.is_none() => {
            "It is one snapshot already.".into()
        }
        true => format!("Deleted {files}, and freed {freed}."),
        false => {
            format!("Nothing was changed. With --apply it deletes {files}, and frees {freed}.")
        }
    }
}

/// Each file in the order of the work, with what is done to it and why.
fn steps(plan: &Compaction) -> impl Iterator<Item = (&'static str, &'static str, &SizedFile)> {
    let useless = plan.useless().iter().map(|file| ("delete", "useless", file));
    let written = plan.snapshot().map(|file| ("write", "exact", file));
    useless.chain(written).chain(plan.covered().iter().map(|file| ("delete", "covered", file)))
}

fn print_json(plan: &Compaction, out: &mut Output) -> Result<()> {
    for (action, reason, file) in steps(plan) {
        out.object("step", |line| {
            line.text("action", action).file("file", file.path.as_path());
            line.text("reason", reason).number("bytes", file.bytes);
        })?;
    }
    plan.lost()
        .iter()
        .try_for_each(|zxids| out.object("lost_states", |line| shapes::zxid_keys(line, zxids)))
}

fn print_text(plan: &Compaction, out: &mut Output) -> Result<()> {
    let mut last_reason = "";
    for (_, reason, file) in steps(plan) {
        if std::mem::replace(&mut last_reason, reason) != reason {
            out.line(match reason {
                "useless" => "Delete what the latest state does not need:",
                "exact" => "Write and verify one exact snapshot:",
                _ => "Then delete what it covers:",
            })?;
        }
        out.line(format_args!("  {:>10}  {}", Size(file.bytes), Printable::path(&file.path)))?;
    }
    let state = plan.state();
    let (nodes, sessions) = (counted(state.nodes, "node"), counted(state.sessions, "session"));
    out.line(format_args!("The state at {} stays: {nodes} and {sessions}.", state.zxid))?;
    match Vec::from_iter(plan.lost().iter().map(zxid_range)).join(", ") {
        none if none.is_empty() => Ok(()),
        ranges => out.line(format_args!(
            "These earlier states can no longer be restored afterwards: {ranges}."
        )),
    }
}

fn warn(plan: &Compaction, layout: &Layout) {
    for note in plan.notes() {
        say::warning_or_note(note.is_warning(), note);
    }
    for SizedFile { path, bytes, .. } in plan.set_aside().iter().filter(|file| file.bytes > 0) {
        let (path, size) = (Printable::path(path), Size(*bytes));
        say::note(format_args!(
            "{path} was set aside and takes {size}. No restore reads it, so you may move it to another disk"
        ));
    }
    if layout.myid().is_some() && plan.snapshot().is_some() {
        say::note(
            "a compacted member cannot undo transactions that it logged but that were never committed. If it later prints \"No log files found to truncate\", run `zkstore repair ZOO_CFG --resync`",
        );
    }
}

/// The advice for a repair, or for a restore, would name flags that this command lacks.
fn compaction_failure(error: Error) -> anyhow::Error {
    let advice = match &error {
        Error::Fs(fs::Error::ServerRunning { .. }) | Error::Changed => {
            "stop the server first, or use `zkstore purge`, which is safe while it runs"
        }
        Error::Restore(cause) if cause.fs_cause().is_none() && cause.limit().is_none() => {
            "nothing was changed. `zkstore repair` shows what can be corrected. If it needs \
             space, try `zkstore purge`"
        }
        Error::Inexact { doubt } if doubt.certainty().is_sound() => {
            "a healthy server with no digests can leave this. If `zkstore diff` shows no difference from \
             another member, add --best-effort"
        }
        Error::OnlySnapshots { .. } => {
            "name the dataLogDir with --log-dir; if there are really no logs, use `zkstore purge`"
        }
        _ => return error.into(),
    };
    Failure::bad_data(error.to_string()).advise(advice).into()
}
