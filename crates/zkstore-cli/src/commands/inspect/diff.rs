use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use zkstore::check::{Epochs, Finding};
use zkstore::format::Printable;
use zkstore::inspect::{
    differences, first_disagreement, latest_common_zxid, lost_end, states_at, zxids_to_compare,
};
use zkstore::restore::{Certainty, Options, Source};
use zkstore::tree::View;
use zkstore::{Zxid, archive};

use super::difference::{Printer, label};
use crate::args::{Need, Point, SourceArgs, StateArgs, ValueArgs, open_archive};
use crate::decoder::ValueDecoder;
use crate::failure::{Exit, Failure};
use crate::output::human::counted;
use crate::output::{Output, say};

/// Compare replicas, or a directory with its own past
///
/// Replicas are compared at the latest zxid that they share. It exits 1 if they differ.
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  zkstore diff zk-1/ zk-2/ zk-3/\n  \
    zkstore diff /var/lib/zookeeper --at-a '2026-03-01 14:05'")]
pub(crate) struct Diff {
    /// Directories, archives or snapshot files, called A, B, C and so on; with --at-a or --at-b one will do
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,

    /// The dataLogDirs, if the logs are kept apart: once for each SOURCE, in the same order
    #[arg(long, value_name = "DIR")]
    log_dir: Vec<PathBuf>,

    /// Compare A as it was at this point. A source with no point is then compared at its latest state
    #[arg(long, value_name = "ZXID|TIME")]
    at_a: Option<Point>,

    /// Compare B as it was at this point
    #[arg(long, value_name = "ZXID|TIME")]
    at_b: Option<Point>,

    #[command(flatten)]
    values: ValueArgs,

    #[command(flatten)]
    state: StateArgs,
}

impl Diff {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let sources = self.open()?;
        let targets = self.targets(&sources)?;
        // A replica that has diverged fails the leader's digests, and is the one to look at.
        let options = self.state.options().ignore_digests(true).accept(Certainty::Contradicted);
        let of_ends = self.certainty_of_ends(&sources, &options)?;
        let restore = |source: &Source, at, selection| {
            self.state.restore_at(source, at, selection, options).map(ManuallyDrop::into_inner)
        };
        let states = ManuallyDrop::new(states_at(&sources, &targets, &options, restore)?);
        states.notes.iter().for_each(|note| say::warning_or_note(note.is_warning(), note));
        for [from, to] in states.unconnected.iter().map(|&(from, to)| [from, to].map(label)) {
            say::warning(format_args!(
                "the logs do not lead from {from} to {to}, so each state is restored by itself. \
                 Some differences may not come from a transaction"
            ));
        }
        let least = states.certainty.map_or(of_ends, |of_states| of_states.min(of_ends));
        let views: Vec<&View> = states.views.iter().collect();
        for (index, (view, path)) in views.iter().zip(self.sources.iter().cycle()).enumerate() {
            let side = format!("{} is {} at {}", label(index), Printable::path(path), view.zxid());
            if out.json { say::note(side) } else { out.line(side)? }
        }

        let decoder = ValueDecoder::new(self.state.limits());
        let printer =
            Printer { clock: self.state.zone.clock(), style: self.values.style(&decoder) };
        let (mut count, mut oddities) = (0, vec![0; views.len()]);
        differences(&views, |difference| {
            if count == 0 && !out.json {
                out.line("")?;
            }
            count += 1;
            difference.odd_one_out.into_iter().for_each(|odd| oddities[odd] += 1);
            printer.difference(difference, out)
        })?;
        print_verdict(count, &oddities, &views, out)?;

        // What follows a point that was asked for is beside the question.
        let until = targets.iter().copied().max().flatten().filter(|_| self.state.at.is_some());
        if sources.iter().any(|source| *source != sources[0])
            && let Some(disagreement) = first_disagreement(&sources, until, &options)?
        {
            printer.disagreement(&disagreement, out)?;
        }
        let is_shut_out = self.is_at_latest_common() && warn_of_epochs(&sources)?;
        if count == 0 && !least.is_sound() && !self.state.best_effort {
            out.flush()?;
            let failure = Failure::bad_data(format!("a state that was compared is {least}"));
            bail!(failure.advise("the warnings say why; --best-effort accepts it"));
        }
        Ok(if count == 0 && !is_shut_out { Exit::Done } else { Exit::BadData })
    }

    /// With no point given, each source stands for its latest state.
    fn certainty_of_ends(&self, sources: &[Source], options: &Options) -> Result<Certainty> {
        let mut least = Certainty::Exact;
        for (index, source) in sources.iter().enumerate().filter(|_| self.is_at_latest_common()) {
            if let Some(lost) = lost_end(source, options)? {
                say::warning(format_args!("{}: {lost}", label(index)));
                least = least.min(lost.refusal.certainty());
            }
        }
        Ok(least)
    }

    fn is_at_latest_common(&self) -> bool {
        self.state.at.is_none() && !self.has_own_points()
    }

    fn has_own_points(&self) -> bool {
        self.at_a.is_some() || self.at_b.is_some()
    }

    fn open(&self) -> Result<Vec<Source>> {
        if self.sources.len() == 1 && !self.has_own_points() {
            let failure = Failure::usage("there is nothing to compare one source with");
            bail!(failure.advise("give another, or a point in its past with --at-a"));
        }
        if ![0, self.sources.len()].contains(&self.log_dir.len()) {
            bail!(Failure::usage("give --log-dir once for each source, or not at all"));
        }
        let unpack = |(index, path): (usize, &PathBuf)| {
            let log_dir = self.log_dir.get(index).cloned();
            SourceArgs { path: path.clone(), log_dir }.unpacked(self.state.limits())
        };
        let mut sides = self.sources.iter().enumerate().map(unpack).collect::<Result<Vec<_>>>()?;
        if sides.len() == 1 {
            sides.extend_from_within(..);
        }
        let earliest_end =
            if self.is_at_latest_common() { self.earliest_end(&sides)? } else { None };
        let own = [self.at_a, self.at_b].into_iter().chain(std::iter::repeat(None));
        let open = |(side, own): (&SourceArgs, Option<Point>)| {
            let need = self.state.need_at(own.or(self.state.at))?;
            side.open(Need { from: earliest_end.map_or(need.from, archive::Point::Zxid), ..need })
        };
        sides.iter().zip(own).map(open).collect()
    }

    /// An archive must be fetched from where the source that is furthest behind ends.
    fn earliest_end(&self, sides: &[SourceArgs]) -> Result<Option<Zxid>> {
        if sides.iter().all(|side| matches!(side.url(), Ok(None))) {
            return Ok(None);
        }
        let (mut ends, options) = (Vec::new(), self.state.options());
        for side in sides {
            ends.extend(match side.url()? {
                Some(url) => Some(open_archive(url, self.state.limits())?.end()?.zxid),
                None => latest_common_zxid(&[side.open_files()?], &options)?,
            });
        }
        Ok(ends.into_iter().min())
    }

    /// The zxid at which to take each source, or `None` for its latest.
    fn targets(&self, sources: &[Source]) -> Result<Vec<Option<Zxid>>> {
        let is_snapshot = |source: &Source| matches!(source, Source::Snapshot(_));
        // A time is looked up once, so that logs which disagree cannot make it mean two zxids.
        let with_logs = sources.iter().find(|source| !is_snapshot(source));
        let at = self.state.at.map(|at| self.state.zxid_of(at, with_logs.unwrap_or(&sources[0])));
        let at = at.transpose()?;
        if at.is_some() || self.has_own_points() {
            let own = [self.at_a, self.at_b].into_iter().chain(std::iter::repeat(None));
            let target = |(source, own): (_, Option<Point>)| match own {
                Some(point) => self.state.zxid_of(point, source).map(Some),
                None => Ok(at),
            };
            return sources.iter().zip(own).map(target).collect();
        }
        let Some(zxids) = zxids_to_compare(sources, &self.state.options())? else {
            let advice = "copy them closer in time, or choose the states with --at-a and --at-b";
            bail!(Failure::bad_data("the sources have no zxid in common").advise(advice));
        };
        if with_logs.is_some() && zxids.iter().all(Option::is_none) {
            say::note(
                "the sources have no zxid in common, since one is idle at the start of an epoch; \
                 their latest states are compared",
            );
        }
        Ok(zxids)
    }
}

fn print_verdict(count: u64, oddities: &[u64], views: &[&View], out: &mut Output) -> Result<()> {
    if count == 0 {
        return if out.json { Ok(()) } else { out.line("\nThe states are the same.") };
    }
    let odd = oddities.iter().position(|&oddities| oddities == count);
    if out.json {
        return out.object("comparison", |line| {
            line.texts("zxids", views.iter().map(|view| view.zxid()));
            line.number("differences", count);
            odd.into_iter().for_each(|odd| _ = line.number("odd_one_out", odd));
        });
    }
    let blame = match odd {
        Some(odd) => format!(" {} is the odd one out.", label(odd)),
        None if views.len() > 2 => " No one source is the odd one out.".to_owned(),
        None => String::new(),
    };
    out.line(format_args!("\n{}.{blame}", counted(count, "difference")))
}

/// Returns whether some member cannot join the others, whatever its tree is.
fn warn_of_epochs(sources: &[Source]) -> Result<bool> {
    let (listings, mut is_any) =
        (sources.iter().map(Source::list).collect::<Result<Vec<_>, _>>()?, false);
    for (index, source) in sources.iter().enumerate() {
        let others = listings[..index].iter().chain(&listings[index + 1..]);
        let ahead = source.layout().and_then(|layout| Epochs::read(layout).ahead_of(others));
        if let Some(Finding { file: Some(file), message, code, .. }) = ahead {
            say::warning(format_args!("{}: {}: {message}", label(index), Printable::path(&file)));
            say::hint(code.advice());
            is_any = true;
        }
    }
    Ok(is_any)
}
