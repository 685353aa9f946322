//! The memory and the time of each command, on a tree of ten times the usual size.

use anyhow::Result;
use zkstore_harness::binary::Zkstore;

use super::measure::Run;
use super::{Bench, Workload, job, table};

const JOBS: [&str; 19] = [
    "restore",
    "restore --out OUT",
    "restore --out OUT --prune /clickhouse/tables/*/*/log/*",
    "restore --out OUT --redact",
    "check",
    "files",
    "repair",
    "backup --out OUT",
    "compact",
    "get TABLE",
    "stat TABLE",
    "du",
    "sessions",
    "find --name shard-01",
    "ls TABLE -R",
    "export --path TABLE",
    "history TABLE -R",
    "undo TABLE --at START --out OUT",
    "archive --to URL",
];

pub(crate) fn run(bench: &Bench, huge: &Workload, other: Option<&Zkstore>) -> Result<()> {
    let mut rows = Vec::new();
    for line in JOBS {
        let once =
            |zkstore| huge.warm_page_cache().and_then(|()| job::run(bench, zkstore, huge, line));
        let [time, memory] = cells(&once(&bench.zkstore)?);
        let theirs = other.map(once).transpose()?;
        let [their_time, their_memory] = theirs.as_ref().map_or_else(Default::default, cells);
        rows.push([line.to_owned(), time, memory, their_time, their_memory]);
    }
    table::print(["On huge", "Time", "Peak RSS", "The other build", "Its peak RSS"], &rows);
    println!("Whole processes, one run each.");
    Ok(())
}

fn cells(run: &Run) -> [String; 2] {
    [format!("{:.1} s", run.seconds), format!("{} MB", run.peak_rss / 1_000_000)]
}
