//! Commands that keep a directory small, and copies of it safe.

mod backup;
mod backup_warnings;
mod directories;
mod purge;
mod zoo_cfg;

use std::fs;
use std::path::Path;

use zkstore_testkit::fixture;

/// The names in the `version-2` of `dir`, sorted, with spaces between.
fn names_in(dir: &Path) -> String {
    let entries = fs::read_dir(dir.join("version-2")).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names.join(" ")
}

/// Copies the fixture that keeps its logs apart to these two directories.
fn copy_split(data_dir: &Path, log_dir: &Path) {
    for (from, to) in [("data", data_dir), ("datalog", log_dir)] {
        let (from, to) = (fixture("split-dirs").join(from).join("version-2"), to.join("version-2"));
        fs::create_dir_all(&to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        }
    }
}

/// Asserts that an export gave the whole state of that fixture.
#[track_caller]
fn gives_split_state(export: crate::run::Run) -> crate::run::Run {
    let export = export.exits(0);
    assert!(export.json() == crate::run::expected_state(&fixture("split-dirs")), "{export:?}");
    export
}
