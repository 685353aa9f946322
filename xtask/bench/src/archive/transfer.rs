//! The first upload to MinIO, and reading it back: plain, encrypted, and by another build.

use std::cell::Cell;
use std::fs;

use anyhow::Result;
use serde_json::Value;
use zkstore_harness::binary::Zkstore;
use zkstore_harness::minio::Minio;
use zkstore_harness::state::State;
use zkstore_testkit::ARCHIVE_KEY;

use crate::measure::{self, ROUNDS, Run};
use crate::{Bench, Workload, table};

/// One build with one setting. Each of its uploads begins a new archive.
struct Contender<'a> {
    zkstore: &'a Zkstore,
    options: Vec<String>,
    prefix: String,
    uploads: Cell<u32>,
}

impl Contender<'_> {
    fn run(&self, minio: &Minio, workload: &Workload, command: &str) -> Result<Run> {
        self.uploads.set(self.uploads.get() + u32::from(command == "archive"));
        let url = Minio::url(&format!("{}/{}", self.prefix, self.uploads.get()));
        let dir = workload.dir.data.to_string_lossy();
        let arguments = if command == "archive" {
            vec![command, &dir, "--to", &url]
        } else {
            vec![command, &url]
        };
        let run = measure::once(minio.command(self.zkstore, &arguments).args(&self.options))?;
        if command == "restore" {
            State::parse(run.stdout.clone())?.must_have_summary_of(&workload.expected()?)?;
        }
        Ok(run)
    }

    fn stored_bytes(&self, minio: &Minio, workload: &Workload) -> Result<u64> {
        let files = self.run(minio, workload, "files")?.stdout;
        let lines = files.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        Ok(lines.filter_map(|line| line["size"].as_u64()).sum())
    }
}

pub(super) fn run(bench: &Bench, minio: &Minio, other: Option<&Zkstore>) -> Result<()> {
    let (folder, mut rows) = (bench.scratch()?, Vec::new());
    let key = folder.path().join("key").display().to_string();
    fs::write(&key, ARCHIVE_KEY)?;
    for (number, workload) in [bench.big(), bench.long()].into_iter().enumerate() {
        workload.warm_page_cache()?;
        let contender = |name: &str, zkstore, options: &[&str]| Contender {
            zkstore,
            options: options.iter().chain(&["--json"]).map(|&option| option.to_owned()).collect(),
            prefix: format!("{name}-{number}"),
            uploads: Cell::new(0),
        };
        let all = [
            contender("other", other.unwrap_or(&bench.zkstore), &[]),
            contender("plain", &bench.zkstore, &[]),
            contender("encrypted", &bench.zkstore, &["--key-file", &key]),
        ];
        for command in ["archive", "restore", "check"] {
            let [mut a, mut b, mut c] =
                all.each_ref().map(|it| move || it.run(minio, workload, command));
            let [theirs, ours, encrypted] = measure::in_turns([&mut a, &mut b, &mut c])?;
            rows.push([
                format!("{command}, of {}", workload.name),
                format!("{:.2} s", theirs.median()),
                format!("{:.2} s", ours.median()),
                format!("{:.2}", theirs.ratio_to(&ours)),
                format!("{:.2} s", encrypted.median()),
                format!("{} MB", ours.peak_rss.max(encrypted.peak_rss) / 1_000_000),
            ]);
        }
        let [theirs, ours, encrypted] = all.map(|it| it.stored_bytes(minio, workload));
        let [theirs, ours, encrypted] =
            [theirs?, ours?, encrypted?].map(|bytes| format!("{:.1} MB", bytes as f64 / 1e6));
        rows.push([
            format!("The size of {}", workload.name),
            theirs,
            ours,
            String::new(),
            encrypted,
            String::new(),
        ]);
    }
    table::print(
        ["On MinIO", "The other build", "This build", "Times as fast", "Encrypted", "Peak RSS"],
        &rows,
    );
    println!(
        "The medians of {ROUNDS} runs in turns. Without --against, the other build is this one."
    );
    Ok(())
}
