//! A command line that can be run with any build, on any workload.

use anyhow::{Context, Result};
use zkstore_harness::binary::Zkstore;

use super::measure::{self, Run};
use super::{Bench, Workload};

/// Runs `line`, which is a subcommand and what follows the directory. Its output goes to a file.
///
/// `DIR` stands for the directory again, `OUT` for a new one, `URL` for a new archive, `TABLE` for a small
/// subtree, and `START` for the zxid of the snapshot.
pub(crate) fn run(
    bench: &Bench,
    zkstore: &Zkstore,
    workload: &Workload,
    line: &str,
) -> Result<Run> {
    let (scratch, mut words) = (bench.scratch()?, line.split(' '));
    let start = workload.dir.snapshots()?.pop().context("no snapshot")?.zxid;
    let mut command = zkstore.command(words.next().unwrap_or_default(), &workload.dir);
    for word in words {
        match word {
            "DIR" => command.arg(&workload.dir.data),
            "OUT" => command.arg(scratch.path().join("out")),
            "URL" => command.arg(format!("file://{}/out", scratch.path().display())),
            "TABLE" => command.arg(workload.last_table()),
            "START" => command.arg(start.to_string()),
            _ => command.arg(word),
        };
    }
    measure::once(&mut measure::appending(&command, &scratch.path().join("output")))
}
