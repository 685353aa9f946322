//! Files that were lost, renamed or brought from elsewhere. Every command must tell the same story.

mod elections;
mod logs;
mod servers;
mod snapshots;
mod verdict;

use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use serde_json::Value;
use zkstore::restore::{Options, Source};
use zkstore_testkit::{Model, Scratch, fixture, overwrite, records_in};

use crate::run::zkstore;

fn file_of(case: &str, name: &str) -> PathBuf {
    fixture(case).join("data/version-2").join(name)
}

fn bring(case: &str, name: &str, dir: &Scratch, new_name: &str) {
    fs::write(dir.file(new_name), fs::read(file_of(case, name)).unwrap()).unwrap();
}

fn remove(dir: &Scratch, names: &[&str]) {
    names.iter().for_each(|name| fs::remove_file(dir.file(name)).unwrap());
}

fn zero_records(log: &Path, zxids: RangeInclusive<u64>) {
    let records = records_in(log).into_iter().filter(|(zxid, _)| zxids.contains(&zxid.0));
    for (_, bytes) in records {
        overwrite(log, bytes.start, &vec![0; bytes.clone().count()]);
    }
}

fn model(case: &str) -> Model {
    state_of(&fixture(case))
}

fn state_of(dir: &Path) -> Model {
    let source = Source::open(dir, None).unwrap();
    Model::of(&source.restore(&Options::default()).unwrap().tree)
}

/// Asserts that `dir` restores as the undamaged `case` does, and gives the warnings.
#[track_caller]
fn restores_as(dir: &Scratch, case: &str) -> String {
    let run = zkstore!("export", dir.path()).exits(0);
    let expected = zkstore!("export", fixture(case)).json();
    let is_config = |line: &Value| line["path"] == "/zookeeper/config";
    let lines =
        |lines: Vec<Value>| Vec::from_iter(lines.into_iter().filter(|line| !is_config(line)));
    assert!(lines(run.json()) == lines(expected), "{}", run.stderr);
    let warnings = run.stderr.lines().filter(|line| !line.starts_with("note:"));
    warnings.map(|line| format!("{line}\n")).collect()
}

/// Asserts that one repair loses nothing, and leaves nothing to warn of or to do.
#[track_caller]
fn is_mended(dir: &Scratch, case: &str) -> String {
    let run = zkstore!("repair", dir.path(), "--apply").exits(0).prints("No transaction is lost");
    assert_eq!(restores_as(dir, case), "");
    zkstore!("repair", dir.path()).exits(0).prints("Nothing needs repair");
    run.stdout
}

/// What one release does: `right`, `wrong` or `refused`.
#[track_caller]
fn start(dir: &Scratch, release: &str) -> String {
    let lines = zkstore!("check", dir.path(), "--server-version", release, "--json").json();
    lines.last().unwrap()["servers"][0]["start"].as_str().unwrap().to_owned()
}
