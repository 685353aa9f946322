use anyhow::Result;
use clap::Args;
use zkstore::format::Printable;
use zkstore::restore::{Report, Restored};

use super::rewrite::RewriteArgs;
use crate::args::{SourceArgs, StateArgs};
use crate::failure::Exit;
use crate::output::human::counted;
use crate::output::{Object, Output, shapes};

/// Rebuild and verify a state, and write it or put it in place
///
/// It loads the newest good snapshot and replays the logs. Without --out or --into it only reports the state.
#[derive(Debug, Args)]
#[command(
    after_help = "Examples:\n  zkstore restore /var/lib/zookeeper --log-dir /var/log/zookeeper\n  zkstore restore /var/lib/zookeeper --at 0x1a2b --out /srv/rolled-back\n  zkstore restore /var/lib/zookeeper --prune '/queue/*' --older-than 7d --out /srv/pruned\n  zkstore restore s3://backups/zookeeper --into /etc/zookeeper/conf/zoo.cfg --myid 2 --apply"
)]
pub(crate) struct Restore {
    #[command(flatten)]
    source: SourceArgs,

    #[command(flatten)]
    state: StateArgs,

    #[command(flatten)]
    rewrite: RewriteArgs,
}

impl Restore {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let server = self.rewrite.server()?;
        let replacement = server
            .as_ref()
            .map(|server| self.rewrite.replacement(server, self.state.limits()))
            .transpose()?;
        let source = self.source.open(self.state.need()?)?;
        self.rewrite.check()?;
        let mut restored = self.state.restore(&source, self.rewrite.selection())?;
        // The changes for --out come after this summary, which is printed only if they succeed.
        if !out.json {
            print_summary(&restored, out)?;
        }
        let time = out.json.then(|| restored.time()).flatten();
        let written = self.rewrite.write(&source, &mut restored, replacement.as_ref());
        let written = written.inspect_err(|_| out.drop_unflushed())?;
        if out.json {
            out.object("state", |line| {
                shapes::state(line, &restored.tree);
                shapes::verdict(line, restored.report.certainty(), time);
                report_keys(line, &restored.report);
                written.iter().for_each(|written| written.add_keys(line));
            })?;
        } else if let Some(written) = &written {
            written.print(&restored.tree, out)?;
        }
        Ok(Exit::Done)
    }
}

fn print_summary(Restored { tree, report, .. }: &Restored, out: &mut Output) -> Result<()> {
    let extent = if report.has_loss() { "Restored, with loss, to" } else { "Restored to" };
    out.line(format_args!("{extent} zxid {}", tree.zxid()))?;
    match &report.base {
        Some(base) if base.summary.is_fuzzy() => {
            out.line(format_args!(
                "  snapshot  {} (fuzzy up to {})",
                Printable::path(&base.path),
                base.summary.reach
            ))?;
        }
        Some(base) => out.line(format_args!("  snapshot  {}", Printable::path(&base.path)))?,
        None => out.line("  snapshot  none")?,
    }
    for skipped in &report.skipped {
        out.line(format_args!("  skipped   {}", Printable::path(&skipped.path)))?;
    }
    out.line(format_args!(
        "  replayed  {} from {}",
        counted(report.transactions, "transaction"),
        counted(report.logs.len(), "log")
    ))?;
    out.line(format_args!("  nodes     {}", tree.node_count()))?;
    out.line(format_args!("  sessions  {}", tree.session_count()))?;
    match report.digests_verified {
        0 => out.line(format_args!(
            "  digest    {:#x} (not compared with the server's)",
            tree.digest()
        )),
        count => out.line(format_args!(
            "  digest    {:#x} (checked against {count} from the server)",
            tree.digest()
        )),
    }
}

fn report_keys(line: &mut Object<'_>, report: &Report) {
    line.file("snapshot", report.base.as_ref().map(|base| base.path.as_path()));
    line.objects("skipped", &report.skipped, |object, skipped| {
        object.file("file", skipped.path.as_path()).display("message", skipped);
    });
    line.number("transactions", report.transactions).number("logs", report.logs.len());
    line.number("mapped_logs", report.mapped_logs)
        .number("digests_verified", report.digests_verified);
    line.texts("notes", report.notes.iter().filter(|note| !note.is_warning()));
    line.texts("warnings", report.notes.iter().filter(|note| note.is_warning()));
    line.boolean("complete", report.certainty().is_sound());
    if let Some(loss) = &report.loss {
        line.object("loss", |object| {
            object.hex("last_known", loss.last_known.0).file("file", loss.cause.file());
            if let Some(offset) = loss.cause.offset() {
                object.number("offset", offset);
            }
            object.display("message", loss);
        });
    }
}
