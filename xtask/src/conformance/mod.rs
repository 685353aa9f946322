//! `cargo xtask conformance`: does zkstore agree with ZooKeeper?
//!
//! Each kind of check is a module. To add one, list it in [`CASE_CHECKS`] or [`LIVE_CHECKS`].

mod case;
mod killed_server;
mod restore;
mod round_trip;
mod tally;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use crate::project;
use crate::zkstore::{self, Zkstore};
use crate::zookeeper::Java;
use case::Case;
use tally::Tally;

/// Run on every recorded directory. An `Err` counts as one more failure.
type CaseCheck = fn(&Tools, &Case, &mut Tally) -> Result<()>;
const CASE_CHECKS: &[CaseCheck] =
    &[restore::newest, restore::from_each_base, restore::at_each_zxid, round_trip::every_file];

/// Run once each, with servers of their own.
type LiveCheck = fn(&Tools, &mut Tally) -> Result<()>;
const LIVE_CHECKS: &[LiveCheck] = &[killed_server::check];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Folders of more cases, laid out like the fixtures
    corpus: Vec<PathBuf>,
    /// The seed of the live workloads [default: random]
    #[arg(long)]
    seed: Option<u32>,
    #[command(flatten)]
    zkstore: zkstore::Choice,
}

/// What every check can use.
struct Tools {
    zkstore: Zkstore,
    java: Java,
    seed: u32,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let tools = Tools {
        java: Java::prepare()?,
        zkstore: Zkstore::prepare(&args.zkstore)?,
        seed: args.seed.unwrap_or_else(|| fastrand::u32(..)),
    };
    let mut tally = Tally::default();
    for folder in [project::fixtures(), project::sample()].iter().chain(&args.corpus) {
        for case in Case::find_all(folder)? {
            for check in CASE_CHECKS {
                tally.group(&case.name, |tally| check(&tools, &case, tally));
            }
        }
    }
    for check in LIVE_CHECKS {
        tally.group(&format!("live (--seed {})", tools.seed), |tally| check(&tools, tally));
    }
    Ok(tally.finish())
}
