//! `export` and `backup` beside the members of a healthy ensemble, under heavy load and through leaders
//! that are killed or paused.

use std::process::Output;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use rustix::process::Signal;

use crate::conformance::{Tally, Tools};
use crate::data_dir::DataDir;
use crate::process::{Background, wait_until};
use crate::zookeeper::{Ensemble, Settings};

const RUNS: usize = 1000;
const ELECTIONS: usize = 4;
const RUNS_BETWEEN_PURGES: usize = 25;
/// The followers give up on their leader after ten seconds.
const PAUSE: Duration = Duration::from_secs(13);
const SETTINGS: Settings = Settings { snap_count: 3000, ..Settings::SMALL };

#[derive(Default)]
struct Progress {
    runs: AtomicUsize,
    /// A killed member may have applied what it had not yet logged, and then its files do lack something.
    is_down: [AtomicBool; 3],
    is_over: AtomicBool,
}

#[derive(Default)]
struct Seen {
    refusals: Vec<String>,
    warnings: Vec<String>,
    /// How often the member's logs had changes that an election had dropped.
    dropped_tails: usize,
}

impl Seen {
    fn add(&mut self, command: &str, output: &Output) {
        let messages = String::from_utf8_lossy(&output.stderr);
        self.dropped_tails += usize::from(messages.contains("never committed"));
        if !output.status.success() {
            self.refusals.push(format!("{command}: {messages}"));
        } else if messages.lines().any(|line| !line.starts_with("note:")) {
            self.warnings.push(format!("{command}: {messages}"));
        }
    }
}

pub(in crate::conformance) fn check(tools: &Tools, tally: &mut Tally) -> Result<()> {
    // So a member that has fallen behind is sent a snapshot, and keeps what was never committed.
    let java = tools.java.with_options(["-Dzookeeper.snapshotSizeFactor=-1"]);
    let mut ensemble = Ensemble::found(&java, SETTINGS)?;
    let mut load =
        Background::spawn(tools.java.command("HeavyLoad").args(ensemble.addresses().split(',')))?;
    let (dirs, progress) =
        (Ensemble::ALL.map(|member| ensemble.dir(member).clone()), Progress::default());
    wait_until(|| Ok(dirs.iter().all(|dir| dir.snapshots().is_ok_and(|files| files.len() > 2))))?;

    let seen = thread::scope(|scope| {
        let watcher = scope.spawn(|| watch(tools, &dirs, &progress));
        let held = hold_elections(&mut ensemble, &progress);
        progress.is_over.store(true, Relaxed);
        let seen = watcher.join().map_err(|_| anyhow!("the watcher has panicked"))??;
        held.map(|()| seen)
    })?;
    ensure!(load.is_running()?, "the load has ended");

    let (runs, Seen { refusals, warnings, dropped_tails }) = (progress.runs.into_inner(), seen);
    let none_of = |found: &[String]| match found.len() {
        0 => Ok(()),
        count => Err(anyhow!("{count} were:\n{}", found[..count.min(10)].join("\n"))),
    };
    tally.record(
        format!(
            "none of {runs} exports and backups is refused; {dropped_tails} met a dropped tail"
        ),
        none_of(&refusals),
    );
    if tools.java.is_from_3_6() {
        tally.record("none of them warns".to_owned(), none_of(&warnings));
    }
    Ok(())
}

fn hold_elections(ensemble: &mut Ensemble, progress: &Progress) -> Result<()> {
    let wait_for = |share: usize| {
        let mut steps = progress.runs.load(Relaxed)..RUNS * share / (ELECTIONS + 1);
        steps.try_for_each(|done| wait_until(|| Ok(progress.runs.load(Relaxed) > done)))
    };
    for election in 1..=ELECTIONS {
        wait_for(election)?;
        let leader = ensemble.leader()?;
        if election % 2 == 1 {
            progress.is_down[leader].store(true, Relaxed);
            ensemble.kill(leader)?;
            ensemble.leader()?;
            thread::sleep(Duration::from_secs(1));
            ensemble.start(&[leader])?;
            progress.is_down[leader].store(false, Relaxed);
        } else {
            ensemble.signal(leader, Signal::STOP)?;
            thread::sleep(PAUSE);
            ensemble.signal(leader, Signal::CONT)?;
        }
    }
    wait_for(ELECTIONS + 1)
}

fn watch(tools: &Tools, dirs: &[DataDir; 3], progress: &Progress) -> Result<Seen> {
    let mut seen = Seen::default();
    for member in Ensemble::ALL.into_iter().cycle().take_while(|_| !progress.is_over.load(Relaxed))
    {
        let (dir, run) = (&dirs[member], progress.runs.load(Relaxed));
        let is_down = || progress.is_down[member].load(Relaxed);
        if is_down() {
            continue;
        }
        let (name, copy) = (["export", "backup"][run / 3 % 2], tempfile::tempdir()?);
        let mut command = tools.zkstore.command(name, dir);
        if name == "backup" {
            command.arg("--out").arg(copy.path());
        }
        let output = command.output()?;
        if !is_down() {
            seen.add(name, &output);
            progress.runs.fetch_add(1, Relaxed);
        }
        if run.is_multiple_of(RUNS_BETWEEN_PURGES) {
            tools.zkstore.command("purge", dir).args(["-n", "3"]).output()?;
        }
    }
    Ok(seen)
}
