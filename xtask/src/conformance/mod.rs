//! `cargo xtask conformance`: does zkstore agree with ZooKeeper?
//!
//! Each kind of check is a module. To add one, list it in [`CASE_CHECKS`] or [`LIVE_CHECKS`].

mod case;
mod inspect;
mod killed_server;
mod recovery;
mod restore;
mod retention;
mod round_trip;
mod same_bytes;
mod takeover;
mod tally;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::binary::{self, Zkstore};
use crate::project;
use crate::zookeeper::{Java, Releases};
use case::Case;
use tally::Tally;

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
];

/// Run once each, with servers of their own.
type LiveCheck = fn(&Tools, &mut Tally) -> Result<()>;
const LIVE_CHECKS: &[(&str, LiveCheck)] = &[
    ("restore", killed_server::check),
    ("store", takeover::in_turns),
    ("store", takeover::of_rewritten_directories),
    ("retention", retention::live),
    ("recovery", recovery::live),
    ("inspect", inspect::live),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Folders of more cases, laid out like the fixtures
    corpus: Vec<PathBuf>,
    /// The seed of the live workloads [default: random]
    #[arg(long)]
    seed: Option<u32>,
    /// Run only this topic's checks
    #[arg(long, value_parser = ["restore", "store", "retention", "recovery", "inspect"])]
    only: Option<String>,
    #[command(flatten)]
    releases: Releases,
    #[command(flatten)]
    zkstore: binary::Choice,
}

/// What every check can use.
struct Tools {
    zkstore: Zkstore,
    java: Java,
    seed: u32,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let tools = Tools {
        java: args.releases.prepare()?.remove(0),
        zkstore: Zkstore::prepare(&args.zkstore)?,
        seed: args.seed.unwrap_or_else(|| fastrand::u32(..)),
    };
    let is_wanted = |topic: &str| args.only.as_ref().is_none_or(|only| only == topic);
    let mut tally = Tally::default();
    for folder in [project::fixtures(), project::sample()].iter().chain(&args.corpus) {
        for case in Case::find_all(folder)? {
            for (_, check) in CASE_CHECKS.iter().filter(|(topic, _)| is_wanted(topic)) {
                tally.group(&case.name, |tally| check(&tools, &case, tally));
            }
        }
    }
    for (_, check) in LIVE_CHECKS.iter().filter(|(topic, _)| is_wanted(topic)) {
        tally.group(&format!("live (--seed {})", tools.seed), |tally| check(&tools, tally));
    }
    Ok(tally.finish())
}
