use anyhow::Result;
use clap::Args;
use foldhash::HashSet;
use zkstore::inspect::{Change, Period, SessionLife, Trail, node_history, subtree_history};
use zkstore::restore::{Options, Selection, Source};

use super::flaws::{Flaws, open_logs};
use super::history_change::{Row, change_keys};
use crate::args::{LimitArgs, Need, NodePath, SourceArgs, Time, ValueArgs, ZoneArgs};
use crate::decoder::ValueDecoder;
use crate::failure::{Exit, Failure};
use crate::output::Align::{Left, Right};
use crate::output::human::TimeSpan;
use crate::output::{Clock, Output, Table, say, shapes, shell};

/// Show who changed a node or a subtree, when, and how
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  zkstore history /var/lib/zookeeper /app/config\n  \
    zkstore history /var/lib/zookeeper /app -R")]
pub(crate) struct History {
    #[command(flatten)]
    source: SourceArgs,

    /// The node, which need not exist any more
    #[arg(value_name = "PATH")]
    node: NodePath,

    /// Include all the nodes below it
    #[arg(short = 'R', long)]
    recursive: bool,

    /// Only changes from this time on, such as '2026-03-01 14:05', or 10m for ten minutes ago
    #[arg(long, value_name = "TIME")]
    since: Option<Time>,

    /// Only changes up to this time, or to the end of this day
    #[arg(long, value_name = "TIME")]
    until: Option<Time>,

    #[command(flatten)]
    zone: ZoneArgs,

    #[command(flatten)]
    values: ValueArgs,

    #[command(flatten)]
    limits: LimitArgs,
}

impl History {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let times = self.zone.period(self.since, self.until)?;
        let complete_until =
            self.until.map(|_| *times.end()).or(self.since.map(|_| *times.start()));
        let need = Need { complete_until, ..Need::everything(self.limits.get()) };
        let (source, clock) = (open_logs(&self.source, need)?, self.zone.clock());
        let mut period = Period::find(&source, times, &self.options())?;
        let decoder = ValueDecoder::new(self.limits.get());
        let style = self.values.style(&decoder);
        let row = Row { clock: &clock, style, has_path: self.recursive };
        let mut table = Table::new(row.headings().map(|heading| (heading, Left)));
        let (mut is_changed, mut authors) = (false, HashSet::default());
        let print = |change: &Change<'_>| {
            is_changed = true;
            if !period.admits(&change.header) {
                return Ok(());
            }
            authors.insert(change.header.session);
            match out.json {
                true => out.object("change", |line| change_keys(line, change, style)),
                false => table.stream_with(|column, cell| row.push_cell(change, column, cell), out),
            }
        };
        let mut trail = match self.recursive {
            true => subtree_history(&source, self.node.as_bytes(), &self.options(), print),
            false => node_history(&source, self.node.as_bytes(), &self.options(), print),
        }?;
        trail.sessions.retain(|session| authors.contains(&session.id));

        if out.json {
            print_trail_as_json(&trail, out)?;
        } else {
            if !authors.is_empty() {
                table.print(out)?;
                print_sessions(&trail.sessions, &clock, out)?;
                out.line("")?;
            } else {
                let when = if is_changed { " in that period" } else { "" };
                out.line(format_args!("No change to {} is logged{when}.", self.node))?;
            }
            print_extent(&trail, &clock, out)?;
        }
        let mut flaws = Flaws::default();
        trail
            .flaws
            .iter()
            .chain(&period.take_warning())
            .try_for_each(|flaw| flaws.report(flaw, out))?;
        if !is_changed {
            out.flush()?;
            self.look_for_node(&source, &clock)?;
        }
        Ok(flaws.exit(out)?.max(decoder.exit()))
    }

    fn options(&self) -> Options {
        Options::default().limits(self.limits.get())
    }

    /// Tells a node that has long been at rest from a path that is mistyped.
    fn look_for_node(&self, source: &Source, clock: &Clock) -> Result<()> {
        let selection = Selection::default().node(self.node.as_bytes());
        let restored = source.restore_only(selection, &self.options()).map_err(|error| {
            Failure::bad_data(format!("cannot tell whether {} exists: {error}", self.node))
        })?;
        let node = self.node.find(&restored.tree).map_err(|missing| match self.node.before_glob() {
            Some(top) => missing.advise(format!(
                "history takes a path, and not a glob; for every change in a subtree, give {} and add -R",
                shell::quoted(top.as_bytes())
            )),
            None => missing,
        })?;
        let (zxid, time) = (node.stat().mzxid, clock.time(node.stat().mtime));
        say::note(format_args!("the node exists, and its data was last set at {zxid} ({time})"));
        if !self.recursive && node.child_count() > 0 {
            say::hint("to see the changes to the nodes below it, add -R");
        }
        Ok(())
    }
}

fn print_trail_as_json(trail: &Trail, out: &mut Output) -> Result<()> {
    for life in &trail.sessions {
        out.object("session", |line| shapes::session_life(line, life))?;
    }
    out.object("logs", |line| {
        shapes::mark(line, "first", trail.first);
        shapes::mark(line, "last", trail.last);
        line.boolean("from_start", trail.is_from_start).boolean("unbroken", trail.flaws.is_empty());
    })
}

fn print_sessions(sessions: &[SessionLife], clock: &Clock, out: &mut Output) -> Result<()> {
    if sessions.is_empty() {
        return Ok(());
    }
    let mut table = Table::new([
        ("SESSION", Left),
        ("SERVER", Right),
        ("TIMEOUT", Right),
        ("OPENED", Left),
        ("CLOSED", Left),
    ]);
    for life in sessions {
        let closed = life.closed.map(|closed| match life.opened {
            Some(opened) => {
                let lifetime = TimeSpan(closed.time.saturating_sub(opened.time));
                format!("{}, after {lifetime}", clock.time(closed.time))
            }
            None => clock.time(closed.time).to_string(),
        });
        table.push([
            life.id.to_string(),
            life.id.server().to_string(),
            life.timeout.map_or("-".into(), |timeout| TimeSpan(timeout.into()).to_string()),
            life.opened.map_or("not in the logs".into(), |mark| clock.time(mark.time).to_string()),
            closed.unwrap_or("not in the logs".into()),
        ]);
    }
    out.line("")?;
    table.print(out)
}

fn print_extent(trail: &Trail, clock: &Clock, out: &mut Output) -> Result<()> {
    let Some((first, last)) = trail.first.zip(trail.last) else {
        return out.line("The logs hold no transaction.");
    };
    let (first, last) = (clock.mark(first), clock.mark(last));
    let earlier = match trail.is_from_start {
        true => "They go back to the start of history.",
        false => "Earlier changes are not known.",
    };
    out.line(format_args!("The logs run from {first} to {last}.\n{earlier}"))
}
