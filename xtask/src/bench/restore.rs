//! Loading a snapshot and replaying the logs, with every check on.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::measure::{self, RUNS};
use super::{Bench, Workload, floor, table};
use crate::data_dir::DataDir;
use crate::process;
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
    let (mut rows, mut settings) = (Vec::new(), JVM_SETTINGS.to_vec());
    for workload in [&bench.long, &bench.big] {
        workload.warm_page_cache()?;
        settings = JVM_SETTINGS.to_vec();
        let restore = Restore { bench, dir: &workload.dir, expected: workload.expected()? };
        let compared = restore.compare(workload.name, &mut settings)?;
        rows.push([compared, restore.variations()?].concat());
    }
    let reads_compressed = bench.java.as_ref().is_none_or(Java::is_from_3_6);
    for compression in ["gz", "snappy"].into_iter().filter(|_| reads_compressed) {
        let copy = compressed_copy(bench, &bench.big, compression)?;
        let restore =
            Restore { bench, dir: &DataDir::single(copy.path()), expected: bench.big.expected()? };
        rows.push(
            [restore.compare(&format!("big, {compression}"), &mut settings)?, vec!["-".into(); 4]]
                .concat(),
        );
    }
    let headings = [
        "Restore",
        "ZooKeeper",
        "zkstore",
        "Ratio",
        "Peak RSS",
        "A node",
        "Floor",
        "Buffered",
        "One core",
        "Cold cache",
    ];
    table::print(
        headings,
        &rows.into_iter().filter_map(|row| row.try_into().ok()).collect::<Vec<_>>(),
    );
    println!(
        "ZooKeeper: inside its process, at the best of {} settings; compressed, at big's best.",
        JVM_SETTINGS.len()
    );
    println!(
        "zkstore: the whole process; the median time and the highest peak of {RUNS} runs, but one run cold."
    );
    println!("Every run reached the generator's zxid, node count and digest.");
    Ok(())
}

struct Restore<'a> {
    bench: &'a Bench,
    dir: &'a DataDir,
    expected: State,
}

impl Restore<'_> {
    /// Leaves only the best of the JVM's `settings`.
    fn compare(&self, name: &str, settings: &mut Vec<&str>) -> Result<Vec<String>> {
        let java =
            self.bench.java.as_ref().map(|java| self.best_of_java(java, settings)).transpose()?;
        let ours = measure::median(&mut self.command(), |report| self.check(report))?;
        let nodes = self.expected.summary()["nodes"].as_u64().context("no node count")?;
        Ok(vec![
            name.to_owned(),
            java.map_or("-".to_owned(), |seconds| format!("{seconds:.2} s")),
            format!("{:.3} s", ours.seconds),
            table::ratio(java, ours.seconds),
            format!("{} MB", ours.peak_rss / 1_000_000),
            format!("{} B", ours.peak_rss / nodes),
        ])
    }

    /// The floor, and our times buffered, on one core, and from a cold cache.
    fn variations(&self) -> Result<Vec<String>> {
        let check = |report: &str| self.check(report);
        let buffered = measure::median(self.command().args(["--read", "buffered"]), check)?;
        let (plain, mut pinned) = (self.command(), Command::new("taskset"));
        let one_core = measure::median(
            pinned.args(["--cpu-list", "0"]).arg(plain.get_program()).args(plain.get_args()),
            check,
        )?;
        let floor = floor::of_directory(self.dir)?;
        evict(self.dir)?;
        let cold = measure::once(&mut self.command())?;
        check(&cold.stdout)?;
        Ok([floor, buffered.seconds, one_core.seconds, cold.seconds]
            .map(|seconds| format!("{seconds:.3} s"))
            .to_vec())
    }

    fn command(&self) -> Command {
        let mut restore = self.bench.zkstore.command("restore", self.dir);
        restore.arg("--json");
        restore
    }

    fn check(&self, report: &str) -> Result<()> {
        State::parse(report.to_owned())?.must_have_summary_of(&self.expected)
    }

    fn best_of_java(&self, java: &Java, candidates: &mut Vec<&str>) -> Result<f64> {
        let mut best = f64::INFINITY;
        for settings in candidates.clone() {
            let mut restore = java.with_options(settings.split(' ')).command("TimeRestore");
            let run = measure::once(restore.arg(&self.dir.data))?;
            self.check(&run.stdout).context("ZooKeeper")?;
            let seconds =
                State::parse(run.stdout)?.summary()["seconds"].as_f64().context("no time")?;
            eprintln!(
                "ZooKeeper took {seconds:.2} s and {} MB with {settings}",
                run.peak_rss / 1_000_000
            );
            if seconds < best {
                (best, *candidates) = (seconds, vec![settings]);
            }
        }
        Ok(best)
    }
}

fn compressed_copy(bench: &Bench, workload: &Workload, compression: &str) -> Result<TempDir> {
    let (copy, snapshot) =
        (bench.scratch()?, workload.dir.snapshots()?.pop().context("no snapshot")?);
    let mut rewrite = bench.zkstore.command("restore", &DataDir::single(&snapshot.path));
    process::stdout_of(rewrite.args(["--compress", compression, "--out"]).arg(copy.path()))?;
    for log in workload.dir.logs()? {
        fs::hard_link(&log.path, copy.path().join("version-2").join(log.name.to_string()))?;
    }
    Ok(copy)
}

/// Drops the files from the page cache. Under a virtual machine, the host may still have them.
#[allow(unsafe_code)]
fn evict(dir: &DataDir) -> Result<()> {
    for data_file in dir.snapshots()?.into_iter().chain(dir.logs()?) {
        let file = File::open(&data_file.path)?;
        file.sync_data()?;
        // SAFETY: the descriptor is open, and the call takes no pointer.
        let failure =
            unsafe { libc::posix_fadvise(file.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) };
        ensure!(failure == 0, "cannot drop {} from the cache", data_file.path.display());
    }
    Ok(())
}
