//! Printing one log, beside `TxnLogToolkit`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::measure::{self, RUNS, Run};
use super::{Bench, table};
use crate::data_dir::DataDir;

const TOOLKIT: &str = "org.apache.zookeeper.server.persistence.TxnLogToolkit";

pub(super) fn run(bench: &Bench) -> Result<()> {
    let (long, output) = (&bench.long, NamedTempFile::new()?);
    let (logs, output) = (long.dir.logs()?, output.path());
    let first = logs.first().context("the workload has no log")?;
    let txns = logs.get(1).map_or(long.txns.into(), |next| next.zxid.0 - first.zxid.0);
    long.warm_page_cache()?;

    let mut java = None;
    if let Some(jvm) = &bench.java {
        let mut toolkit = into_file(jvm.command(TOOLKIT).arg(&first.path), output);
        java = Some(measure::median(&mut toolkit, |_| Ok(()))?);
        ensure!(count_lines(output)? >= txns, "TxnLogToolkit left transactions out");
    }
    let mut rows: Vec<_> = java.iter().map(|run| row("TxnLogToolkit", txns, run, None)).collect();
    for (name, dir, json, txns, java) in [
        ("zkstore log", &DataDir::single(&first.path), false, txns, java.as_ref()),
        ("zkstore log --json", &DataDir::single(&first.path), true, txns, java.as_ref()),
        ("zkstore log, every file", &long.dir, false, long.txns.into(), None),
    ] {
        let mut log = bench.zkstore.command("log", dir);
        log.args(json.then_some("--json"));
        let run = measure::median(&mut into_file(&log, output), |_| Ok(()))?;
        ensure!(count_lines(output)? == txns, "{name} did not print a line a transaction");
        rows.push(row(name, txns, &run, java));
    }
    table::print(["Print a log", "Transactions", "Time", "Ratio", "Peak RSS"], &rows);
    println!(
        "Whole processes, writing to a file; the median time and highest peak of {RUNS} runs."
    );
    Ok(())
}

fn row(name: &str, txns: u64, run: &Run, java: Option<&Run>) -> [String; 5] {
    [
        name.to_owned(),
        txns.to_string(),
        format!("{:.3} s", run.seconds),
        java.map_or("-".to_owned(), |java| format!("{:.1}x", java.seconds / run.seconds)),
        format!("{} MB", run.peak_rss / 1_000_000),
    ]
}

/// Reading so much output would grow this process, and with it the peak RSS of its later children.
fn into_file(command: &Command, file: &Path) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"exec "$@" > "$0""#]).arg(file);
    shell.arg(command.get_program()).args(command.get_args());
    shell.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell
}

fn count_lines(file: &Path) -> Result<u64> {
    let mut lines = BufReader::new(File::open(file)?).split(b'\n');
    Ok(lines.try_fold(0, |count, line| line.map(|_| count + 1))?)
}
