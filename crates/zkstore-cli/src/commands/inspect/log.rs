use std::thread;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use zkstore::format::Txn;
use zkstore::inspect::{Entry, Scan, Stats};
use zkstore::restore::{Options, Source};

use super::flaws::{Flaws, open_logs};
use super::stats::StatsArgs;
use crate::args::{FilterArgs, LimitArgs, SourceArgs, ZoneArgs};
use crate::failure::Exit;
use crate::output::{Clock, Output, Push, txn};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Print the transactions, filtered, summed up, or as they are written
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  \
    zkstore log /var/lib/zookeeper --path '/app/**' --since '2026-03-01 14:05'\n  \
    zkstore log /var/lib/zookeeper --stats --by bytes\n  \
    zkstore log /var/lib/zookeeper --follow --since now")]
pub(crate) struct Log {
    #[command(flatten)]
    source: SourceArgs,

    #[command(flatten)]
    filter: FilterArgs,

    #[command(flatten)]
    zone: ZoneArgs,

    /// Show long and binary values whole
    #[arg(long)]
    full: bool,

    /// Then wait for more, until interrupted or --to is reached
    #[arg(short, long, conflicts_with = "stats")]
    follow: bool,

    #[command(flatten)]
    stats: StatsArgs,

    #[command(flatten)]
    limits: LimitArgs,
}

impl Log {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let filter = self.filter.filter(&self.zone)?;
        let source = match self.follow.then(|| self.source.open_files()).transpose()? {
            // A server starts its first log only with its first transaction.
            Some(directory @ Source::Directory(_)) => directory,
            _ => open_logs(&self.source, self.filter.need(&self.zone, self.limits.get())?)?,
        };
        let mut scan = Scan::new(&source, filter, &Options::default().limits(self.limits.get()))?;
        if self.follow {
            scan = scan.follow();
        }
        let mut stats = self.stats.stats.then(|| Stats::new(self.stats.depth));
        let mut lines = Lines::new(&source, self.zone.clock(), self.full)?;
        let mut flaws = Flaws::default();
        loop {
            scan.read(|entry| match (entry, &mut stats) {
                (Entry::Txn(txn, record), Some(stats)) => {
                    stats.add(txn, record);
                    Ok(())
                }
                (Entry::Txn(txn, _), None) if !out.is_closed() => lines.print(txn, out),
                (Entry::Flaw(flaw), _) => flaws.report(&flaw, out),
                _ => Ok(()),
            })?;
            out.flush()?;
            if scan.is_finished() || out.is_closed() {
                break;
            }
            thread::sleep(POLL_INTERVAL);
        }
        if let Some(stats) = &stats {
            self.stats.print(stats, &lines.clock, out)?;
        }
        flaws.exit(out)
    }
}

/// Prints a line for each transaction. Columns start at a good guess, and only ever widen.
struct Lines {
    clock: Clock,
    full: bool,
    line: Vec<u8>,
    /// Of the zxid, the session and the type.
    widths: [usize; 3],
}

impl Lines {
    fn new(source: &Source, clock: Clock, full: bool) -> Result<Lines> {
        let zxid = source.list()?.logs.last().map_or(0, |log| log.zxid.to_string().len());
        let widths = [zxid, "0x10000094df60003".len(), "createSession".len()];
        Ok(Lines { clock, full, line: Vec::new(), widths })
    }

    fn print(&mut self, txn: &Txn<'_>, out: &mut Output) -> Result<()> {
        if out.json {
            return out.object("txn", |line| txn::keys(line, txn));
        }
        let (header, line, [zxid, session, code]) = (&txn.header, &mut self.line, &mut self.widths);
        line.clear();
        column(line, zxid, |line| line.hex(header.zxid.0));
        self.clock.push(header.time, line.text("  "));
        column(line.text("  "), session, |line| line.hex(header.session.0 as u64));
        column(line.text("  "), code, |line| match txn.op.code().name() {
            Some(name) => line.text(name),
            None => line.display(txn.op.code()),
        });
        let before_details = line.text(" ").len();
        txn::push_details(line, &txn.op, header.session, self.full);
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
