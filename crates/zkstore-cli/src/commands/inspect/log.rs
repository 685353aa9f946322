use std::sync::Arc;

use anyhow::{Result, bail};
use clap::Args;
use zkstore::format::{OpCode, Txn};
use zkstore::inspect::{Entry, Scan, Stats};
use zkstore::log::Record;
use zkstore::restore::{Options, Source};

use super::flaws::{Flaws, open_logs};
use super::followed::Followed;
use super::stats::StatsArgs;
use crate::args::{FilterArgs, LimitArgs, SourceArgs, ValueArgs, ZoneArgs};
use crate::decoder::ValueDecoder;
use crate::failure::{Exit, Failure};
use crate::output::{Clock, Output, Push, ValueStyle, say, txn};
use crate::signals::StopSignal;

/// Print, filter, count or follow the transactions
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  \
    zkstore log /var/lib/zookeeper --path '/app/**' --since '2026-03-01 14:05'\n  \
    zkstore log /var/lib/zookeeper --ops --type delete --since 10m\n  \
    zkstore log /var/lib/zookeeper --stats --by bytes\n  \
    zkstore log /var/lib/zookeeper --follow --since now")]
pub(crate) struct Log {
    #[command(flatten)]
    source: SourceArgs,

    #[command(flatten)]
    filter: FilterArgs,

    #[command(flatten)]
    zone: ZoneArgs,

    /// Print a line for each operation that took effect, so that the filters see inside multis
    #[arg(long, conflicts_with = "stats")]
    ops: bool,

    #[command(flatten)]
    values: ValueArgs,

    /// Then wait for more, until interrupted or the end of the range
    #[arg(short, long, conflicts_with = "stats")]
    follow: bool,

    #[command(flatten)]
    stats: StatsArgs,

    #[command(flatten)]
    limits: LimitArgs,
}

impl Log {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        if self.ops
            && [OpCode::ERROR, OpCode::CHECK].into_iter().any(|code| self.filter.names_type(code))
        {
            let refusal =
                Failure::usage("--ops shows only what took effect, so no error and no check");
            bail!(refusal.advise("leave out --ops"));
        }
        let decoder = Arc::new(ValueDecoder::new(self.limits.get()));
        let filter = self.filter.filter(&self.zone, &decoder)?.split_multis(self.ops);
        let need = self.filter.need(&self.zone, self.limits.get())?;
        let (source, mut followed) = match self.follow {
            true => Followed::open(&self.source, need)?,
            false => (open_logs(&self.source, need)?, Followed::Files),
        };
        let mut scan = Scan::new(&source, filter, &Options::default().limits(self.limits.get()))?;
        if self.follow {
            scan = scan.follow();
        }
        let mut stats = self.stats.stats.then(|| Stats::new(self.stats.depth));
        let mut lines = Lines::new(&source, self.zone.clock(), self.values.style(&decoder))?;
        let (mut flaws, mut has_told_of_multis) = (Flaws::default(), false);
        let (mut has_matched, mut signal) = (false, None);
        loop {
            scan.read(|entry| {
                has_matched |= matches!(entry, Entry::Txn(..));
                match (entry, &mut stats) {
                    (Entry::Txn(txn, record), Some(stats)) => {
                        stats.add(txn, record);
                        Ok(())
                    }
                    (Entry::Txn(..), None) if out.is_closed() => Ok(()),
                    (Entry::Txn(txn, record), None) if out.json => {
                        self.print_json(txn, record, lines.style, out)
                    }
                    (Entry::Txn(txn, _), None) => lines.print(txn, out),
                    (Entry::Flaw(flaw), _) => flaws.report(&flaw, out),
                    _ => Ok(()),
                }
            })?;
            // In the first read, which may be long, a signal ends it at once.
            if self.follow && signal.is_none() {
                signal = Some(StopSignal::catch()?);
            }
            out.flush()?;
            if scan.has_hidden_matches() && !std::mem::replace(&mut has_told_of_multis, true) {
                say::note(
                    "multis hold more operations of this type; `zkstore log --ops` shows them",
                );
            }
            if scan.is_finished() || out.is_closed() {
                break;
            }
            followed.wait(&mut scan)?;
            if signal.as_ref().is_some_and(StopSignal::has_come) {
                break;
            }
        }
        if !has_matched && self.filter.names_type(OpCode::DELETE) && !has_told_of_multis {
            say::note(
                "no such delete is logged. An ephemeral ends with its session, and `zkstore history -R` shows that",
            );
        }
        if let Some(stats) = &stats {
            self.stats.print(stats, &lines.clock, out)?;
        }
        Ok(flaws.exit(out)?.max(decoder.exit()))
    }

    fn print_json(
        &self,
        txn: &Txn<'_>,
        record: &Record<'_>,
        style: ValueStyle<'_>,
        out: &mut Output,
    ) -> Result<()> {
        out.object(if self.ops { "op" } else { "txn" }, |line| {
            txn::keys(line, txn, style);
            if self.ops {
                line.boolean("in_multi", record.code == OpCode::MULTI);
            }
        })
    }
}

/// Prints a line for each transaction. Columns start at a good guess, and only ever widen.
struct Lines<'a> {
    clock: Clock,
    style: ValueStyle<'a>,
    line: Vec<u8>,
    /// Of the zxid, the session and the type.
    widths: [usize; 3],
}

impl<'a> Lines<'a> {
    fn new(source: &Source, clock: Clock, style: ValueStyle<'a>) -> Result<Self> {
        let zxid = source.list()?.logs.last().map_or(0, |log| log.zxid.to_string().len());
        let widths = [zxid, "0x10000094df60003".len(), "createSession".len()];
        Ok(Lines { clock, style, line: Vec::new(), widths })
    }

    fn print(&mut self, txn: &Txn<'_>, out: &mut Output) -> Result<()> {
        let (Txn { header, op, .. }, line) = (txn, &mut self.line);
        let [zxid, session, code] = &mut self.widths;
        line.clear();
        column(line, zxid, |line| line.hex(header.zxid.0));
        self.clock.push(header.time, line.text("  "));
        column(line.text("  "), session, |line| line.hex(header.session.0 as u64));
        column(line.text("  "), code, |line| match op.code().name() {
            Some(name) => line.text(name),
            None => line.display(op.code()),
        });
        let before_details = line.text(" ").len();
        txn::push_details(line, op, header.session, self.style);
        if line.len() == before_details {
            line.truncate(line.trim_ascii_end().len());
        }
        out.raw(line.text("\n"))
    }
}

fn column(line: &mut Vec<u8>, width: &mut usize, cell: impl Fn(&mut Vec<u8>) -> &mut Vec<u8>) {
    let start = line.len();
    *width = (cell(line).len() - start).max(*width);
    line.resize(start + *width, b' ');
}
