//! `cargo xtask bench`: zkstore beside ZooKeeper, in one run on one machine.
//!
//! Each section is a module that prints a table. To add one, give it a variant of [`Section`].

mod append;
mod cliffs;
mod floor;
mod hardware;
mod log;
mod measure;
mod restore;
mod snapshot;
mod store;
mod table;
mod workload;

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::binary::{self, Zkstore};
use crate::project;
use crate::zookeeper::{Jars, Java};
use workload::{Shape, Workload};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to measure [default: all]
    sections: Vec<Section>,
    /// The nodes in "big", and the transactions in "long"
    #[arg(long, default_value_t = 3_000_000, value_parser = 1_000..=1_000_000_000)]
    size: i64,
    /// The shape of the trees
    #[arg(long, default_value = "clickhouse")]
    shape: Shape,
    /// Where the workloads are kept [default: in the target directory]
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Generate the workloads and stop
    #[arg(long)]
    generate_only: bool,
    /// Leave ZooKeeper out
    #[arg(long)]
    no_java: bool,
    #[command(flatten)]
    jars: Jars,
    #[command(flatten)]
    zkstore: binary::Choice,
}

#[derive(Clone, Copy, ValueEnum)]
enum Section {
    /// Load a snapshot and replay the logs
    Restore,
    /// Check a snapshot without building a tree
    Verify,
    /// Restore histories with one extreme each
    Cliffs,
    /// Append to a log, with a sync every so often
    Append,
    /// Print a log
    Log,
    // These come last, since they make this process large, and so the peak RSS of any child.
    /// Make durable writes to a store, beside fjall
    Store,
    /// Write a snapshot, and commit meanwhile
    Snapshot,
}

/// What every section can use.
struct Bench {
    zkstore: Zkstore,
    java: Option<Java>,
    /// A large snapshot, then few transactions.
    big: Workload,
    /// A small snapshot, then many transactions.
    long: Workload,
    dir: PathBuf,
}

impl Bench {
    /// A folder on the workloads' disk, where a sync is as real as it is for them.
    fn scratch(&self) -> Result<tempfile::TempDir> {
        Ok(tempfile::tempdir_in(&self.dir)?)
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let dir = args.dir.clone().unwrap_or_else(|| project::cache("bench"));
    let size = u32::try_from(args.size)?;
    let (big, long) =
        (Workload::big(&dir, args.shape, size), Workload::long(&dir, args.shape, size));
    if args.generate_only {
        big.generate()?;
        return long.generate();
    }

    let zkstore = Zkstore::prepare(&args.zkstore)?;
    let java = (!args.no_java).then(|| args.jars.prepare()).transpose()?;
    generate_in_another_process()?;
    let bench = Bench { zkstore, java, big, long, dir };
    let sections =
        if args.sections.is_empty() { Section::value_variants() } else { &args.sections };
    for section in sections {
        match section {
            Section::Restore => restore::run(&bench)?,
            Section::Verify => floor::compare_verify(&bench)?,
            Section::Cliffs => cliffs::run(&bench)?,
            Section::Append => append::run(&bench)?,
            Section::Store => store::run(&bench)?,
            Section::Snapshot => snapshot::run(&bench)?,
            Section::Log => log::run(&bench)?,
        }
    }
    println!("{}", hardware::describe()?);
    Ok(())
}

/// Linux starts a child's peak RSS at its parent's, so the process that measures must stay small.
fn generate_in_another_process() -> Result<()> {
    let mut again = Command::new(env::current_exe()?);
    let status = again.args(env::args_os().skip(1)).arg("--generate-only").status()?;
    ensure!(status.success(), "generating the workloads ended with {status}");
    Ok(())
}
