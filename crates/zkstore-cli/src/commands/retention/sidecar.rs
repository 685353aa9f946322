//! `purge --every`: the cleaner, until a signal comes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use signal_hook::consts::{SIGINT, SIGTERM};
use zkstore::fs::{Layout, RealDisk};
use zkstore::retention::{Cleaner, Error, Outcome, Policy};

use super::{judge, report};
use crate::failure::Exit;
use crate::output::{Output, say};

/// How soon a signal is noticed.
const POLL: Duration = Duration::from_millis(100);

pub(super) fn run(
    layout: Layout,
    policy: Policy,
    interval: Duration,
    out: &mut Output,
) -> Result<Exit> {
    let signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT] {
        signal_hook::flag::register(signal, Arc::clone(&signalled))
            .context("cannot handle signals")?;
    }
    let (sender, runs) = mpsc::channel();
    let mut cleaner = Cleaner::new(layout, Arc::new(RealDisk), policy, interval)
        .on_run(move |run| drop(sender.send(run)));
    cleaner.start().map_err(judge)?;
    while !signalled.load(Ordering::Relaxed) {
        match runs.recv_timeout(POLL) {
            Ok(run) => tell(run, out),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => bail!("the cleaner has stopped"),
        }
    }
    cleaner.shutdown();
    runs.try_iter().for_each(|run| tell(run, out));
    Ok(Exit::Done)
}

/// Nothing ends the loop, not even output that fails: it may go to the very disk that is full.
fn tell(run: Result<Outcome, Error>, out: &mut Output) {
    if let Err(error) = run.map_err(judge).and_then(|outcome| report::outcome(&outcome, out)) {
        say::error(format_args!("{error:#}"));
    }
}
