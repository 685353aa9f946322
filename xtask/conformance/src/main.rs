//! `cargo xtask conformance`: does zkstore agree with ZooKeeper?
//!
//! Each kind of check is a module. To add one, list it in [`CASE_CHECKS`] or [`LIVE_CHECKS`],
//! with its topic and its name.

mod archive;
mod config;
mod ensemble;
mod full_disk;
mod inspect;
mod killed_command;
mod killed_server;
mod mirror;
mod monitoring;
mod open_store;
mod prestart;
mod recovery;
mod replica;
mod restore;
mod retention;
mod round_trip;
mod runbooks;
mod running_server;
mod same_bytes;
mod small_disk;
mod takeover;
mod tally;
mod tarball;
mod undo;

use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::Parser;
use libtest_mimic::{Arguments, Trial};
use zkstore_harness::binary::{self, Zkstore};
use zkstore_harness::case::Case;
use zkstore_harness::data_dir::DataDir;
use zkstore_harness::zookeeper::{Java, Releases};
use zkstore_harness::{process, project};

use tally::Tally;

/// Run on every recorded directory. An `Err` counts as one more failure.
type CaseCheck = fn(&Tools, &Case, &mut Tally) -> Result<()>;
const CASE_CHECKS: &[(&str, &str, CaseCheck)] = &[
    ("restore", "newest", restore::newest),
    ("restore", "from_each_base", restore::from_each_base),
    ("restore", "at_each_zxid", restore::at_each_zxid),
    ("restore", "round_trip", round_trip::every_file),
    ("store", "same_bytes", same_bytes::of_logs),
    ("retention", "case", retention::case),
    ("recovery", "case", recovery::case),
    ("inspect", "case", inspect::case),
    ("inspect", "tarball", tarball::case),
    ("archive", "case", archive::case),
];

/// Run with servers of their own.
type LiveCheck = fn(&Tools, &mut Tally) -> Result<()>;
const LIVE_CHECKS: &[(&str, &str, On, LiveCheck)] = &[
    ("restore", "killed_server", On::FirstRelease, killed_server::check),
    ("store", "in_turns", On::EveryRelease, takeover::in_turns),
    ("store", "rewritten", On::EveryRelease, takeover::of_rewritten_directories),
    ("replica", "live", On::EveryRelease, replica::check),
    ("retention", "live", On::FirstRelease, retention::live),
    ("recovery", "live", On::EveryRelease, recovery::live),
    ("config", "variations", On::EveryRelease, config::check),
    ("prestart", "under_load", On::NewestRelease, prestart::check),
    ("inspect", "live", On::FirstRelease, inspect::live),
    ("ensemble", "live", On::FirstRelease, ensemble::check),
    ("runbooks", "on_one_release", On::FirstRelease, runbooks::on_one_release),
    ("runbooks", "that_need_this_release", On::EveryRelease, runbooks::that_need_this_release),
    ("undo", "under_load", On::OldestAndNewest, undo::under_load),
    ("undo", "access", On::OldestAndNewest, undo::access),
    ("mirror", "under_load", On::EveryRelease, mirror::under_load),
    ("mirror", "harmless", On::OldestAndNewest, mirror::harmless),
    ("mirror", "access", On::OldestAndNewest, mirror::access),
    // In this scenario, ensembles of 3.8.0 have stopped answering their clients.
    ("archive", "disaster", On::NewestRelease, archive::disaster),
    ("archive", "s3", On::FirstRelease, archive::s3),
    ("archive", "garage", On::FirstRelease, archive::garage),
    ("archive", "by_hand", On::FirstRelease, archive::by_hand),
    ("archive", "storages", On::FirstRelease, archive::isolated::storages),
    ("archive", "credentials", On::FirstRelease, archive::isolated::credentials),
    ("monitoring", "no_false_alarm", On::NewestRelease, monitoring::no_false_alarm),
    ("healthy", "no_false_refusal", On::EveryRelease, monitoring::no_false_refusal),
    ("monitoring", "metrics", On::FirstRelease, monitoring::metrics),
    // A young server of 3.4 has no snapshot, so nothing would be compacted.
    ("guard", "running_server", On::NewestRelease, running_server::check),
    ("full-disk", "live", On::FirstRelease, full_disk::check),
    ("kills", "killed_command", On::FirstRelease, killed_command::check),
];

enum On {
    FirstRelease,
    NewestRelease,
    OldestAndNewest,
    EveryRelease,
}

impl On {
    fn includes(&self, index: usize, releases: &[Java]) -> bool {
        let this = Some(releases[index].release());
        let numbers = || releases.iter().map(Java::release);
        match self {
            On::FirstRelease => index == 0,
            On::NewestRelease => numbers().max() == this,
            On::OldestAndNewest => [numbers().min(), numbers().max()].contains(&this),
            On::EveryRelease => true,
        }
    }
}

/// Most of these JVMs live for a second or two.
const QUICK_START: [&str; 2] = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];

/// Check that zkstore agrees with ZooKeeper
#[derive(Parser)]
#[command(bin_name = "cargo xtask conformance", args_conflicts_with_subcommands = true)]
#[command(disable_help_subcommand = true)]
struct Args {
    /// Folders of more cases, laid out like the fixtures
    corpus: Vec<PathBuf>,
    /// The seed of the live workloads [default: random]
    #[arg(long)]
    seed: Option<u32>,
    /// Run only this topic's checks
    #[arg(long, value_parser = ["restore", "store", "replica", "retention", "recovery", "config", "prestart", "inspect", "ensemble", "runbooks", "undo", "mirror", "archive", "monitoring", "healthy", "guard", "full-disk", "kills"])]
    only: Option<String>,
    /// Run only the checks with this in their name
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// How many faults the ensemble of the topic prestart goes through
    #[arg(long, default_value_t = 10)]
    faults: usize,
    /// Print the names of the checks, and run none
    #[arg(long)]
    list: bool,
    /// How many checks to run at a time. Most of them wait for servers half of the time
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    #[command(flatten)]
    releases: Releases,
    #[command(flatten)]
    zkstore: binary::Choice,
    #[command(subcommand)]
    role: Option<Role>,
}

/// What a check may run a copy of this program for.
#[derive(clap::Subcommand)]
enum Role {
    #[command(hide = true)]
    OpenStore(open_store::Args),
    #[command(hide = true)]
    Isolated(archive::isolated::Args),
}

/// What every check can use.
struct Tools {
    zkstore: Zkstore,
    java: Java,
    /// The first release that was given.
    first_java: Java,
    seed: u32,
    faults: usize,
}

impl Tools {
    /// `check` or `repair`, told which release will run on `dir`.
    fn for_this_release(&self, subcommand: &str, dir: &DataDir) -> Command {
        let mut command = self.zkstore.command(subcommand, dir);
        command.args(["--server-version", &self.java.release().to_string()]);
        command
    }
}

fn main() -> ExitCode {
    let args = Args::parse();
    process::exit_code(match &args.role {
        Some(Role::OpenStore(args)) => open_store::run(args),
        Some(Role::Isolated(args)) => archive::isolated::run(args),
        None => run(&args),
    })
}

fn run(args: &Args) -> Result<ExitCode> {
    let seed = args.seed.unwrap_or_else(|| fastrand::u32(..));
    let trials = trials(args, seed)?;
    let libtest = Arguments {
        filter: args.filter.clone(),
        list: args.list,
        test_threads: Some(args.jobs.into()),
        ..Arguments::default()
    };
    let conclusion = libtest_mimic::run(&libtest, trials);
    if !args.list {
        ensure!(conclusion.num_passed + conclusion.num_failed > 0, "no check has such a name");
        println!("The live workloads had --seed {seed}.");
    }
    Ok(conclusion.exit_code())
}

/// The live checks come first, since they take longest. A missing release is an error here.
fn trials(args: &Args, seed: u32) -> Result<Vec<Trial>> {
    let releases = args.releases.prepare()?;
    let zkstore = Zkstore::prepare(&args.zkstore)?;
    let equip = |java: &Java| Tools {
        zkstore: zkstore.clone(),
        java: java.with_options(QUICK_START),
        first_java: releases[0].with_options(QUICK_START),
        seed,
        faults: args.faults,
    };
    let toolsets = Vec::from_iter(releases.iter().map(equip).map(Arc::new));
    let is_wanted = |topic: &str| args.only.as_ref().is_none_or(|only| only == topic);

    let mut trials = Vec::new();
    for (topic, name, on, check) in LIVE_CHECKS.iter().filter(|(topic, ..)| is_wanted(topic)) {
        for index in (0..releases.len()).filter(|&index| on.includes(index, &releases)) {
            let tools = Arc::clone(&toolsets[index]);
            let name = format!("{topic}::{name}::{}", tools.java.release());
            trials.push(Tally::trial(name, move |tally| check(&tools, tally)));
        }
    }
    for folder in [project::fixtures(), project::sample()].iter().chain(&args.corpus) {
        for case in Case::find_all(folder)?.into_iter().map(Arc::new) {
            for (topic, name, check) in CASE_CHECKS.iter().filter(|(topic, ..)| is_wanted(topic)) {
                let (tools, case) = (Arc::clone(&toolsets[0]), Arc::clone(&case));
                let name = format!("{topic}::{name}::{}", case.name);
                trials.push(Tally::trial(name, move |tally| check(&tools, &case, tally)));
            }
        }
    }
    Ok(trials)
}
