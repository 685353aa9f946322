use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use zkstore::check::{Code, Options, Report};
use zkstore::format::Printable;
use zkstore::fs::RealDisk;
use zkstore::repair::{Applied, Plan, RepairOptions, StartOptions};

use super::{findings, plan, resync};
use crate::args::{ForServerArgs, ServerArgs, SourceArgs, ZoneArgs, new_dir, open_peer};
use crate::failure::Exit;
use crate::output::{Output, say};

/// Plan a repair, show what it would lose, and carry it out
#[derive(Debug, Args)]
#[command(after_help = "Without --apply or --out it changes nothing.\n\n\
                        Examples:\n  zkstore repair /var/lib/zookeeper\n  \
                        zkstore repair /var/lib/zookeeper --peer /mnt/member-2 --apply")]
pub(crate) struct Repair {
    #[command(flatten)]
    source: SourceArgs,

    /// Repair in place, and keep the originals beside version-2. Stop the server first
    #[arg(long, conflicts_with = "out")]
    apply: bool,

    /// Go on where zkstore cannot tell whether a server is using the directory
    #[arg(long)]
    server_stopped: bool,

    /// Write the repaired directory here, which must be missing or empty
    #[arg(long, value_name = "NEW", value_parser = new_dir())]
    out: Option<PathBuf>,

    #[command(flatten)]
    for_server: ForServerArgs,

    /// Copy missing transactions from this directory of another member, or from a backup (may be repeated)
    #[arg(long, value_name = "DIR")]
    peer: Vec<PathBuf>,

    /// Give up the transactions after damage that cannot be corrected
    #[arg(long)]
    accept_loss: bool,

    /// Correct a byte from its record's checksum even where no digest can confirm it
    #[arg(long)]
    trust_checksum: bool,

    /// Move all of a member's data aside, so that it copies the tree from its leader. SOURCE must be its zoo.cfg
    #[arg(long, conflicts_with_all = ["out", "peer", "accept_loss", "trust_checksum", "log_dir"])]
    resync: bool,

    #[command(flatten)]
    server: ServerArgs,

    #[command(flatten)]
    zone: ZoneArgs,
}

impl Repair {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        if self.resync {
            let options = StartOptions::default()
                .server(self.server.options())
                .server_stopped(self.server_stopped);
            return resync::run(
                &self.server.jvm.server_at(&self.source.path)?,
                &options,
                self.apply,
                out,
            );
        }
        let source = if self.apply {
            self.source.clone()
        } else {
            self.source.unpacked(self.server.limits.get())?
        };
        let (layout, config) = source.open_directory()?;
        let destination =
            self.out.as_ref().map(|new| self.for_server.destination(new)).transpose()?;
        let is_data_dir = config.is_some() || self.source.log_dir.is_some();
        let server = self.server.options();
        let server = config
            .map_or(server, |config| server.configured(self.server.jvm.server(config).config()));
        let options = self.options(server)?.is_data_dir(is_data_dir);
        let plan = Plan::new(&layout, &options)?;
        if self.out.is_none() {
            plan.fits_in_place()?;
        }

        // Output that fails must not stop the repair: it may go to the very disk that is full.
        let printed = plan::print(&plan, &self.zone.clock(), out).and_then(|()| out.flush());
        plan.refused_peers().iter().for_each(say::warning);
        for stray in plan.newer_strays() {
            let fate = if self.out.is_some() { "is left out of the copy" } else { "is not used" };
            say::warning(format_args!(
                "{} {fate}, though it holds later transactions than the logs; {}",
                Printable::path(stray),
                Code::StrayNewer.advice()
            ));
        }
        if plan.loss().is_some_and(|loss| loss.is_member) {
            say::warning(
                "this is a member of an ensemble. If the others have a healthy quorum, do not cut \
                 its history. Let it resync, which loses nothing: `zkstore repair ZOO_CFG --resync`",
            );
        }
        if let Err(error) = plan.permitted() {
            if !plan.outcome().verdict.restorable {
                self.print_outcome(plan.outcome(), out)?;
            }
            return Err(error.into());
        }

        let applied = match &destination {
            Some(new) => Some(plan.write_to(&RealDisk, new)?),
            None if self.apply => Some(plan.apply(&RealDisk)?),
            None => None,
        };
        printed?;
        destination.iter().for_each(|new| self.for_server.explain_copy(&layout, new));
        let mut report = applied.as_ref().map_or(plan.outcome(), |applied| &applied.report).clone();
        report.findings.extend(plan.epoch_ahead().cloned());
        match &applied {
            Some(applied) => self.print_applied(applied, &report, out)?,
            None if out.json => {}
            None if plan.steps().is_empty() => out.line(nothing_to_do(&report))?,
            None => out.line(
                "Nothing was changed. To repair, add --apply or --out NEW. The result will be:\n",
            )?,
        }
        self.print_outcome(&report, out)?;
        Ok(if report.is_healthy() { Exit::Done } else { Exit::BadData })
    }

    fn options(&self, server: Options) -> Result<RepairOptions> {
        let options = RepairOptions::default()
            .server(server)
            .server_stopped(self.server_stopped)
            .accept_loss(self.accept_loss)
            .trust_checksum(self.trust_checksum);
        let open = |path: &PathBuf| open_peer(path, self.server.limits.get());
        self.peer.iter().try_fold(options, |options, path| Ok(options.peer(open(path)?)))
    }

    fn print_applied(&self, applied: &Applied, report: &Report, out: &mut Output) -> Result<()> {
        if applied.undo.as_ref().is_some_and(|undo| undo.file.is_none()) {
            say::warning(
                "the disk is full, so the files that were set aside stay in their folder under \
                 new names. A server needs free space to run, and `zkstore compact` makes some",
            );
        }
        if out.json {
            return out.object("repaired", |line| {
                line.file("out", self.out.as_deref());
                line.file("originals", applied.undo.as_ref().map(|undo| undo.folder.as_path()));
                if let Some(undo) = &applied.undo {
                    line.objects("replaced", &undo.originals, |object, (kept, path)| {
                        object.file("file", path.as_path()).file("original", kept.as_path());
                    });
                    line.objects("added", &undo.added, |object, path| {
                        object.file("file", path.as_path());
                    });
                }
            });
        }
        match (&self.out, &applied.undo) {
            (Some(new), _) => out.line(format_args!("Wrote {}.\n", Printable::path(new))),
            (None, Some(undo)) => {
                let folder = Printable::path(&undo.folder);
                out.line(format_args!("Repaired. The originals are in {folder}."))?;
                out.line(undo.instructions())
            }
            (None, None) => out.line(nothing_to_do(report)),
        }
    }

    fn print_outcome(&self, report: &Report, out: &mut Output) -> Result<()> {
        report.errors().try_for_each(|finding| findings::print(finding, out))?;
        findings::print_verdict(report, &self.server, None, out)
    }
}

fn nothing_to_do(report: &Report) -> &'static str {
    if report.is_healthy() { "Nothing needs repair.\n" } else { "No step helps with this:\n" }
}
