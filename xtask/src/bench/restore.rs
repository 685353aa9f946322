//! Loading a snapshot and replaying the logs, with every check on.

use anyhow::{Context, Result};

use super::measure::{self, RUNS, Run};
use super::{Bench, Workload, table};
use crate::state::State;
use crate::zookeeper::Java;

/// A fixed heap is faulted in before the clock starts. It has room for about 10 million nodes.
const JVM_SETTINGS: [&str; 4] = [
    "-XX:+UseG1GC",
    "-XX:+UseG1GC -Xms8g -Xmx8g -XX:+AlwaysPreTouch",
    "-XX:+UseParallelGC -Xms8g -Xmx8g -XX:+AlwaysPreTouch",
    "-XX:+UseSerialGC -Xms8g -Xmx8g -XX:+AlwaysPreTouch",
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    let rows = [row(bench, &bench.big)?, row(bench, &bench.long)?];
    let headings =
        ["Restore", "Nodes", "Transactions", "ZooKeeper", "zkstore", "Ratio", "Peak RSS", "A node"];
    table::print(headings, &rows);
    println!("ZooKeeper: inside its process, at the best of {} settings.", JVM_SETTINGS.len());
    println!("zkstore: the whole process; the median time and the highest peak of {RUNS} runs.");
    println!("Every run reached the generator's zxid, node count and digest.");
    Ok(())
}

fn row(bench: &Bench, workload: &Workload) -> Result<[String; 8]> {
    let expected = workload.expected()?;
    workload.warm_page_cache()?;
    let java =
        bench.java.as_ref().map(|java| best_of_java(java, workload, &expected)).transpose()?;
    let ours = time_zkstore(bench, workload, &expected)?;
    let nodes = expected.summary()["nodes"].as_u64().context("no node count")?;
    Ok([
        workload.name.to_owned(),
        nodes.to_string(),
        workload.txns.to_string(),
        java.map_or("-".to_owned(), |seconds| format!("{seconds:.2} s")),
        format!("{:.3} s", ours.seconds),
        java.map_or("-".to_owned(), |seconds| format!("{:.1}x", seconds / ours.seconds)),
        format!("{} MB", ours.peak_rss / 1_000_000),
        format!("{} B", ours.peak_rss / nodes),
    ])
}

fn time_zkstore(bench: &Bench, workload: &Workload, expected: &State) -> Result<Run> {
    let mut restore = bench.zkstore.command("restore", &workload.dir);
    let check = |report: &str| State::parse(report.to_owned())?.must_have_summary_of(expected);
    measure::median(restore.arg("--json"), check)
        .with_context(|| format!("zkstore on {}", workload.name))
}

fn best_of_java(java: &Java, workload: &Workload, expected: &State) -> Result<f64> {
    let mut best = f64::INFINITY;
    for settings in JVM_SETTINGS {
        let mut restore = java.with_options(settings.split(' ')).command("TimeRestore");
        let run = measure::once(restore.arg(&workload.dir.data))?;
        let reached = State::parse(run.stdout)?;
        let name = workload.name;
        reached.must_have_summary_of(expected).with_context(|| format!("ZooKeeper on {name}"))?;
        let seconds = reached.summary()["seconds"].as_f64().context("no time")?;
        let megabytes = run.peak_rss / 1_000_000;
        eprintln!("{name}: ZooKeeper took {seconds:.2} s and {megabytes} MB with {settings}");
        best = best.min(seconds);
    }
    Ok(best)
}
