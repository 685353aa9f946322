//! `cargo xtask bench`: zkstore beside ZooKeeper, in one run on one machine.
//!
//! Each section is a module that prints a table. To add one, give it a variant of [`Section`].

mod against;
mod append;
mod archive;
mod cliffs;
mod commands;
mod floor;
mod hardware;
mod huge;
mod job;
mod log;
mod measure;
mod mirror;
mod restore;
mod snapshot;
mod store;
mod table;
mod undo;
mod workload;

use std::env;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use zkstore_harness::binary::{self, Zkstore};
use zkstore_harness::zookeeper::{Java, Releases};
use zkstore_harness::{process, project};

use workload::{Shape, Workload};

/// Time zkstore beside ZooKeeper
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Args {
    /// What to measure [default: all, or with --against only that comparison]
    sections: Vec<Section>,
    /// The nodes in "big", and the transactions in "long". "busy" has a third as many of each
    #[arg(long, default_value_t = 3_000_000, value_parser = 1_000..=1_000_000_000)]
    size: i64,
    /// The shape of the trees. May be repeated
    #[arg(long, default_values = ["clickhouse", "bushy", "flat"])]
    shape: Vec<Shape>,
    /// The nodes in "huge", which is otherwise like "big"
    #[arg(long, default_value_t = 30_000_000, value_parser = 1_000..=1_000_000_000)]
    huge_size: i64,
    /// Run the build of this commit, or this binary, in turns with ours
    #[arg(long, value_name = "COMMIT|PATH")]
    against: Option<String>,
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
    jars: Releases,
    #[command(flatten)]
    zkstore: binary::Choice,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    /// Load a snapshot and replay the logs
    Restore,
    /// Export, import, repair and sum up a log
    Commands,
    /// Run each command on a tree of 30 million nodes
    Huge,
    /// Check a snapshot without building a tree
    Verify,
    /// Restore histories with one extreme each
    Cliffs,
    /// Append to a log, with a sync every so often
    Append,
    /// Print a log
    Log,
    /// Bring deleted nodes back into a live ensemble
    Undo,
    /// Follow a live ensemble, beside a Java observer
    Mirror,
    /// Ship to MinIO under load, and restore from it
    Archive,
    // These come last, since they make this process large, and so the peak RSS of any child.
    /// Write to a store beside readers and subscribers, and time its other calls beside fjall
    Store,
    /// Write a snapshot, and commit meanwhile
    Snapshot,
    /// Count the requests of a restore after a simulated month of shipping
    ArchiveMonth,
}

/// What every section can use.
struct Bench {
    zkstore: Zkstore,
    /// Restores are timed beside each, and all else beside the first.
    zookeepers: Vec<Java>,
    /// Big and long in each shape, and then busy.
    workloads: Vec<Workload>,
    dir: PathBuf,
}

impl Bench {
    fn big(&self) -> &Workload {
        &self.workloads[0]
    }

    fn long(&self) -> &Workload {
        &self.workloads[1]
    }

    /// A folder on the workloads' disk, where a sync is as real as it is for them.
    fn scratch(&self) -> Result<tempfile::TempDir> {
        Ok(tempfile::tempdir_in(&self.dir)?)
    }
}

fn main() -> ExitCode {
    process::exit_code(run(&Args::parse()).map(|()| ExitCode::SUCCESS))
}

fn run(args: &Args) -> Result<()> {
    let dir = args.dir.clone().unwrap_or_else(|| project::cache("bench"));
    let size = u32::try_from(args.size)?;
    let of_shape =
        |&shape: &Shape| [Workload::big(&dir, shape, size), Workload::long(&dir, shape, size)];
    let mut workloads: Vec<Workload> = args.shape.iter().flat_map(of_shape).collect();
    workloads.push(Workload::busy(&dir, size / 3));
    let huge = Workload::big(&dir, Shape::Clickhouse, u32::try_from(args.huge_size)?);
    let sections = match (&args.sections[..], &args.against) {
        ([], None) => Section::value_variants(),
        (sections, _) => sections,
    };
    if args.generate_only {
        let huge = sections.contains(&Section::Huge).then_some(&huge);
        return workloads.iter().chain(huge).try_for_each(Workload::generate);
    }

    let zkstore = Zkstore::prepare(&args.zkstore)?;
    let needs_java = !args.no_java && !sections.is_empty();
    let zookeepers = if needs_java { args.jars.prepare()? } else { Vec::new() };
    let other = args.against.as_deref().map(Zkstore::of_file_or_commit).transpose()?;
    generate_in_another_process()?;
    let bench = Bench { zkstore, zookeepers, workloads, dir };
    if let Some((name, other)) =
        args.against.as_ref().zip(other.as_ref()).filter(|_| sections.is_empty())
    {
        against::run(&bench, name, other)?;
    }
    for section in sections {
        match section {
            Section::Restore => restore::run(&bench)?,
            Section::Commands => commands::run(&bench)?,
            Section::Huge => huge::run(&bench, &huge, other.as_ref())?,
            Section::Verify => floor::compare_verify(&bench)?,
            Section::Cliffs => cliffs::run(&bench)?,
            Section::Append => append::run(&bench)?,
            Section::Store => store::run(&bench)?,
            Section::Snapshot => snapshot::run(&bench)?,
            Section::Undo => undo::run(&bench)?,
            Section::Mirror => mirror::run(&bench)?,
            Section::Archive => archive::run(&bench, other.as_ref())?,
            Section::ArchiveMonth => archive::month(&bench)?,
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
