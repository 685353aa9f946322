//! A log that is cut short or purged in the middle of a command.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use rustix::fs::OFlags;
use rustix::process::{Pid, Signal, kill_process};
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
        // A file that was just written to would not be mapped.
        File::open(&log)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(60))
            .unwrap();
        test(dir.path(), &log, change);
    }
}

fn start(subcommand: &str, dir: &Path) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_zkstore"));
    command.args([subcommand, "--json"]).arg(dir);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// A restore that is stopped while it has the log mapped.
fn stopped_restore(dir: &Path, log: &Path) -> Child {
    for _ in 0..20 {
        let mut child = start("restore", dir);
        let process = PathBuf::from(format!("/proc/{}", child.id()));
        let has = |file: &str, text: &str| {
            fs::read_to_string(process.join(file)).is_ok_and(|found| found.contains(text))
        };
        let is_mapped = || has("maps", log.to_str().unwrap());
        let is_over = || has("stat", ") Z ");
        while !is_mapped() && !is_over() {}
        signal(&child, Signal::STOP);
        while !has("stat", ") T ") && !is_over() {}
        if is_mapped() {
            return child;
        }
        signal(&child, Signal::CONT);
        child.wait().unwrap();
    }
    panic!("the log was never mapped");
}

#[test]
fn a_stopped_restore_holds_up_no_writer_and_then_gives_a_true_state_or_names_the_log() {
    with_each_change(|dir, log, change| {
        let child = stopped_restore(dir, log);
        // This fails if it would have to wait.
        let no_waiting = OFlags::NONBLOCK.bits() as i32;
        let writer = File::options().write(true).custom_flags(no_waiting).open(log);
        if writer.is_ok() {
            change(log);
        }
        signal(&child, Signal::CONT);
        let output = child.wait_with_output().unwrap();
        writer.unwrap();

        match output.status.code() {
            Some(0) => {
                let state = &json_lines(str::from_utf8(&output.stdout).unwrap())[0];
                assert_eq!(state["zxid"], format!("{:#x}", state["nodes"].as_u64().unwrap() - 4));
            }
            Some(1 | 2) => {
                let said = str::from_utf8(&output.stderr).unwrap();
                assert!(said.starts_with("error: ") && said.contains("log.1"), "{said}");
            }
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
