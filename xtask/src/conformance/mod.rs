//! `cargo xtask conformance`: does zkstore agree with ZooKeeper?
//!
//! Each kind of check is a module. To add one, list it in [`CASE_CHECKS`] or [`LIVE_CHECKS`].

mod archive;
mod case;
mod ensemble;
mod full_disk;
mod inspect;
mod killed_command;
mod killed_server;
mod mirror;
mod monitoring;
mod recovery;
mod replica;
mod restore;
mod retention;
mod round_trip;
mod runbooks;
mod running_server;
mod same_bytes;
mod takeover;
mod tally;
mod tarball;
mod undo;

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::binary::{self, Zkstore};
use crate::data_dir::DataDir;
use crate::project;
use crate::zookeeper::{Java, Releases};
pub(crate) use case::Case;
use tally::{Job, Tally};

/// Run on every recorded directory. An `Err` counts as one more failure.
type CaseCheck = fn(&Tools, &Case, &mut Tally) -> Result<()>;
const CASE_CHECKS: &[(&str, CaseCheck)] = &[
    ("restore", restore::newest),
    ("restore", restore::from_each_base),
    ("restore", restore::at_each_zxid),
    ("restore", round_trip::every_file),
    ("store", same_bytes::of_logs),
    ("retention", retention::case),
    ("recovery", recovery::case),
    ("inspect", inspect::case),
    ("inspect", tarball::case),
    ("archive", archive::case),
];

/// Run with servers of their own.
type LiveCheck = fn(&Tools, &mut Tally) -> Result<()>;
const LIVE_CHECKS: &[(&str, On, LiveCheck)] = &[
    ("restore", On::FirstRelease, killed_server::check),
    ("store", On::EveryRelease, takeover::in_turns),
    ("store", On::EveryRelease, takeover::of_rewritten_directories),
    ("replica", On::EveryRelease, replica::check),
    ("retention", On::FirstRelease, retention::live),
    ("recovery", On::EveryRelease, recovery::live),
    ("inspect", On::FirstRelease, inspect::live),
    ("ensemble", On::FirstRelease, ensemble::check),
    ("runbooks", On::FirstRelease, runbooks::on_one_release),
    ("runbooks", On::EveryRelease, runbooks::that_need_this_release),
    ("undo", On::OldestAndNewest, undo::under_load),
    ("undo", On::OldestAndNewest, undo::access),
    ("mirror", On::EveryRelease, mirror::under_load),
    ("mirror", On::OldestAndNewest, mirror::harmless),
    ("mirror", On::OldestAndNewest, mirror::access),
    // In this scenario, ensembles of 3.8.0 have stopped answering their clients.
    ("archive", On::NewestRelease, archive::disaster),
    ("archive", On::FirstRelease, archive::s3),
    ("archive", On::FirstRelease, archive::garage),
    ("monitoring", On::NewestRelease, monitoring::no_false_alarm),
    ("healthy", On::EveryRelease, monitoring::no_false_refusal),
    ("monitoring", On::FirstRelease, monitoring::metrics),
    // A young server of 3.4 has no snapshot, so nothing would be compacted.
    ("guard", On::NewestRelease, running_server::check),
    ("full-disk", On::FirstRelease, full_disk::check),
    ("kills", On::FirstRelease, killed_command::check),
];

enum On {
    FirstRelease,
    NewestRelease,
    OldestAndNewest,
    EveryRelease,
}

/// Most of these JVMs live for a second or two.
const QUICK_START: [&str; 2] = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Folders of more cases, laid out like the fixtures
    corpus: Vec<PathBuf>,
    /// The seed of the live workloads [default: random]
    #[arg(long)]
    seed: Option<u32>,
    /// Run only this topic's checks
    #[arg(long, value_parser = ["restore", "store", "replica", "retention", "recovery", "inspect", "ensemble", "runbooks", "undo", "mirror", "archive", "monitoring", "healthy", "guard", "full-disk", "kills"])]
    only: Option<String>,
    /// How many checks to run at a time. Most of them wait for servers half of the time
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    #[command(flatten)]
    releases: Releases,
    #[command(flatten)]
    zkstore: binary::Choice,
}

/// What every check can use.
struct Tools {
    zkstore: Zkstore,
    java: Java,
    /// The first release that was given.
    first_java: Java,
    seed: u32,
}

impl Tools {
    /// `check` or `repair`, told which release will run on `dir`.
    fn for_this_release(&self, subcommand: &str, dir: &DataDir) -> Command {
        let mut command = self.zkstore.command(subcommand, dir);
        command.args(["--server-version", &self.java.release().to_string()]);
        command
    }
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let releases = args.releases.prepare()?;
    let zkstore = Zkstore::prepare(&args.zkstore)?;
    let seed = args.seed.unwrap_or_else(|| fastrand::u32(..));
    let equip = |java: &Java| Tools {
        zkstore: zkstore.clone(),
        java: java.with_options(QUICK_START),
        first_java: releases[0].with_options(QUICK_START),
        seed,
    };
    let toolsets = Vec::from_iter(releases.iter().map(equip));

    let is_wanted = |topic: &str| args.only.as_ref().is_none_or(|only| only == topic);
    let mut jobs: Vec<Job<'_>> = Vec::new();
    for (_, on, check) in LIVE_CHECKS.iter().filter(|(topic, ..)| is_wanted(topic)) {
        let numbers = || releases.iter().map(Java::release);
        let is_chosen = |&(index, tools): &(usize, &Tools)| match on {
            On::FirstRelease => index == 0,
            On::OldestAndNewest => {
                [numbers().min(), numbers().max()].contains(&Some(tools.java.release()))
            }
            On::NewestRelease => numbers().max() == Some(tools.java.release()),
            On::EveryRelease => true,
        };
        for (_, tools) in toolsets.iter().enumerate().filter(is_chosen) {
            let name = format!("live {} (--seed {seed})", tools.java.release());
            jobs.push(Box::new(move |tally| tally.group(&name, |tally| check(tools, tally))));
        }
    }
    let first = &toolsets[0];
    for folder in [project::fixtures(), project::sample()].iter().chain(&args.corpus) {
        for case in Case::find_all(folder)? {
            jobs.push(Box::new(move |tally| {
                for (_, check) in CASE_CHECKS.iter().filter(|(topic, _)| is_wanted(topic)) {
                    tally.group(&case.name, |tally| check(first, &case, tally));
                }
            }));
        }
    }
    Ok(Tally::of_jobs(jobs, args.jobs.into()).finish())
}
