use anyhow::Result;
use clap::Args;
use zkstore::inspect::{self, SessionState};
use zkstore::restore::Selection;

use crate::args::{SourceArgs, StateArgs};
use crate::failure::Exit;
use crate::output::Align::{Left, Right};
use crate::output::human::{TimeSpan, counted};
use crate::output::{Clock, Output, Table, say, shapes, text};

/// List the sessions and their ephemeral nodes
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  zkstore sessions /var/lib/zookeeper | grep /locks/")]
pub(crate) struct Sessions {
    #[command(flatten)]
    source: SourceArgs,

    #[command(flatten)]
    state: StateArgs,
}

impl Sessions {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let source = self.source.open(self.state.need()?)?;
        let restored = self.state.restore(&source, Selection::default().ephemerals())?;
        let sessions = inspect::sessions(&restored.tree, &source, &self.state.options())?;
        for flaw in &sessions.flaws {
            say::warning(format_args!("some writes of a session may be missing here: {flaw}"));
        }
        if out.json {
            print_json(&sessions, out)?;
            return Ok(Exit::Done);
        }

        let owned = |states: &[SessionState]| {
            states.iter().map(|state| state.ephemerals.len() as u64).sum::<u64>()
        };
        out.line(format_args!(
            "At {}: {} with {}, and {}",
            restored.tree.zxid(),
            counted(sessions.open.len(), "session"),
            counted(owned(&sessions.open), "ephemeral"),
            counted(owned(&sessions.gone), "orphan")
        ))?;
        let clock = self.state.zone.clock();
        print_open(&sessions.open, &clock, out)?;
        print_ephemerals(&sessions.open, ["SESSION", "EPHEMERAL"], out)?;
        print_ephemerals(&sessions.gone, ["GONE SESSION", "ORPHAN"], out)?;
        Ok(Exit::Done)
    }
}

fn print_json(sessions: &inspect::Sessions, out: &mut Output) -> Result<()> {
    for SessionState { life, ephemerals, .. } in &sessions.open {
        out.object("session", |line| {
            shapes::session_life(line, life);
            line.byte_strings("ephemerals", ephemerals.iter().map(Vec::as_slice));
        })?;
    }
    for SessionState { life, ephemerals, .. } in &sessions.gone {
        for path in ephemerals {
            out.object("orphan", |line| {
                line.bytes("path", Some(path)).hex("session", life.id.0 as u64);
                shapes::mark(line, "closed", life.closed);
            })?;
        }
    }
    Ok(())
}

fn print_open(open: &[SessionState], clock: &Clock, out: &mut Output) -> Result<()> {
    if open.is_empty() {
        return Ok(());
    }
    let mut table = Table::new([
        ("SESSION", Left),
        ("SERVER", Right),
        ("TIMEOUT", Right),
        ("EPHEMERALS", Right),
        ("OPENED", Left),
        ("LAST WRITE", Left),
    ]);
    for SessionState { life, ephemerals, .. } in open {
        table.push([
            life.id.to_string(),
            life.id.server().to_string(),
            life.timeout.map_or("-".into(), |timeout| TimeSpan(timeout.into()).to_string()),
            ephemerals.len().to_string(),
            life.opened.map_or("not in the logs".into(), |mark| clock.time(mark.time).to_string()),
            life.last_write.map_or("not in the logs".into(), |mark| clock.mark(mark).to_string()),
        ]);
    }
    out.line("")?;
    table.print(out)
}

fn print_ephemerals(states: &[SessionState], headings: [&str; 2], out: &mut Output) -> Result<()> {
    if states.iter().all(|state| state.ephemerals.is_empty()) {
        return Ok(());
    }
    out.line("")?;
    let mut table = Table::new(headings.map(|heading| (heading, Left)));
    for state in states {
        for path in &state.ephemerals {
            table.stream([state.life.id.to_string(), text::safe(path).to_string()], out)?;
        }
    }
    table.print(out)
}
