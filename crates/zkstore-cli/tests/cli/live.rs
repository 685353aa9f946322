//! A log that is cut short or purged in the middle of a command.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;
use zkstore_testkit::truncate;

use crate::inspect::made::{create, directory};
use crate::run::json_lines;

const NODES: u64 = 60_000;
const CHANGES: [fn(&Path); 3] =
    [|log| truncate(log, 0), |log| truncate(log, 1 << 20), |log| fs::remove_file(log).unwrap()];

/// Calls `test` with each change and a fresh directory, whose every transaction adds one node.
fn with_each_change(test: impl Fn(&Path, &Path, fn(&Path))) {
    let paths: Vec<String> = (0..NODES).map(|number| format!("/{number}")).collect();
    let made = directory(paths.iter().map(|path| (create(path.as_bytes(), &[7; 99], false), 0)));
    for change in CHANGES {
        // The build's file system can be mapped more surely than the one for temporary files.
        let dir = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let log: PathBuf = dir.path().canonicalize().unwrap().join("version-2/log.1");
        fs::create_dir(log.parent().unwrap()).unwrap();
        fs::copy(made.file("log.1"), &log).unwrap();
        test(dir.path(), &log, change);
    }
}

fn start(subcommand: &str, dir: &Path) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_zkstore"));
    command.args([subcommand, "--json"]).arg(dir);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn a_restore_gives_a_true_state_or_an_error() {
    with_each_change(|dir, log, change| {
        let mut child = start("restore", dir);
        let maps = format!("/proc/{}/maps", child.id());
        let is_mapped = || fs::read_to_string(&maps).unwrap().contains(log.to_str().unwrap());
        while !is_mapped() && child.try_wait().unwrap().is_none() {}
        change(log);

        let output = child.wait_with_output().unwrap();
        match output.status.code() {
            Some(0) => {
                let state = &json_lines(str::from_utf8(&output.stdout).unwrap())[0];
                assert_eq!(state["zxid"], format!("{:#x}", state["nodes"].as_u64().unwrap() - 4));
            }
            Some(1 | 2) => assert!(output.stderr.starts_with(b"error: "), "{output:?}"),
            _ => panic!("{output:?}"),
        }
    });
}

#[test]
fn a_listing_that_waits_for_its_reader_stays_true() {
    with_each_change(|dir, log, change| {
        let mut child = start("log", dir);
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        // The pipe fills long before the command is through the log.
        let first = lines.next();
        change(log);

        let printed = json_lines(&Vec::from_iter(first.into_iter().chain(lines)).join("\n"));
        let txns: Vec<_> = printed.iter().filter(|line| line["kind"] == "txn").collect();
        assert!(txns.iter().enumerate().all(|(at, txn)| txn["path"] == format!("/{at}")));
        assert_eq!(txns.len() as u64 == NODES, !log.exists());
        assert!(matches!(child.wait().unwrap().code(), Some(0 | 1)));
    });
}
