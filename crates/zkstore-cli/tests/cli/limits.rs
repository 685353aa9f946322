//! The options that say how much is read.

use zkstore_testkit::Scratch;

use crate::help::commands;
use crate::inspect::made::{create, directory};
use crate::run::{Run, command, zkstore};

/// Each limit with a value that the node of `large` is just past, and one that it is within.
const EDGES: [(&str, &str, &str); 4] = [
    ("--max-record", "2K", "3K"),
    ("--max-value", "2047", "2K"),
    ("--max-path", "29", "30"),
    ("--max-levels", "2", "3"),
];

fn large() -> Scratch {
    let path = format!("/a/b/{}", "c".repeat(25));
    let nodes = [("/a", 0), ("/a/b", 0), (&path, 2048)];
    directory(nodes.map(|(path, len)| (create(path.as_bytes(), &[7; 2048][..len], false), 0)))
}

#[test]
fn each_limit_holds_in_logs_snapshots_and_imports() {
    let (logged, outs) = (large(), tempfile::tempdir().unwrap());
    let saved = outs.path().join("saved");
    zkstore!("restore", logged.path(), "--out", saved, "--compress", "gz").exits(0);
    let exported = zkstore!("export", saved).exits(0).stdout;

    for (flag, past, within) in EDGES {
        // A snapshot's entry is measured only once it outgrows the reader's buffer.
        let saved = (flag != "--max-record").then_some(saved.as_path());
        for dir in [logged.path()].into_iter().chain(saved) {
            zkstore!("restore", dir, flag, past).exits(1).says("over the limit").says(flag);
            zkstore!("restore", dir, flag, within).exits(0);
        }
        let mut import = command();
        import.args(["import", "-", flag, past, "--out"]).arg(outs.path().join("imported"));
        Run::of(import.write_stdin(exported.clone())).exits(1).says(flag);
    }
    zkstore!("restore", saved, "--max-decompressed", "2K").exits(1).says("--max-decompressed");
    zkstore!("restore", saved, "--max-decompressed", "4K").exits(0);
    zkstore!("restore", saved, "--max-value", "lots").exits(2).says("such as 512M");
}

#[test]
fn every_command_that_reads_heeds_the_limits() {
    let (scratch, outs) = (Scratch::of_fixture("plain"), tempfile::tempdir().unwrap());
    let (before, url) = (scratch.contents(), format!("file://{}/archive", outs.path().display()));
    let config = outs.path().join("zoo.cfg");
    std::fs::write(&config, format!("dataDir={}", scratch.path().display())).unwrap();
    for name in commands() {
        let source = if name == "prestart" { &config } else { scratch.path() };
        let rest: &[&str] = match name.as_str() {
            // None of these reads a data directory.
            "completions" | "man" | "import" | "mirror" => continue,
            "history" | "ls" | "get" | "stat" => &["/"],
            "undo" => &["/app", "--at", "0x20", "--out", "undone"],
            "archive" => &["--to", &url],
            "backup" => &["--out", "new"],
            "purge" => &["-n", "3"],
            "repair" => &["--apply", "--accept-loss"],
            "prestart" => &["--apply"],
            "diff" => &["--at-a", "0x20"],
            _ => &[],
        };
        let mut command = command();
        command.current_dir(outs.path()).arg(&name).arg(source).args(rest);
        let run = Run::of(command.args(["--max-record", "33", "--max-path", "1"]));
        let printed = run.stdout + &run.stderr;
        let wanted = if name == "files" { "UNREADABLE" } else { "over the limit" };
        assert!(printed.contains(wanted), "{name}: {printed}");
        assert_eq!(scratch.contents(), before, "{name}");
    }
}

#[test]
fn repair_does_not_cut_a_transaction_for_being_large() {
    let scratch = large();
    let before = scratch.contents();
    let run = zkstore!("repair", scratch.path(), "--apply", "--accept-loss", "--max-value", "1K");
    run.exits(1).says("--max-value");
    assert_eq!(scratch.contents(), before);
}

#[test]
fn help_gives_the_defaults_of_the_library() {
    let limits = zkstore::format::Limits::default();
    let help = zkstore!("restore", "--help").stdout;
    for (flag, default) in [
        ("--max-record", format!("{}M", limits.record_bytes >> 20)),
        ("--max-value", format!("{}M", limits.value_bytes >> 20)),
        ("--max-path", format!("{}M", limits.path_bytes >> 20)),
        ("--max-levels", limits.depth.to_string()),
        ("--max-decompressed", format!("{}G", limits.decompressed_bytes >> 30)),
    ] {
        let after = help.split_once(flag).unwrap().1.split_once("[default: ").unwrap().1;
        assert!(after.starts_with(&format!("{default}]")), "{flag}");
    }
}

#[test]
fn a_limit_is_not_called_damage() {
    let scratch = Scratch::of_fixture("plain");
    for (flag, limit) in [("--max-record", "60"), ("--max-value", "1")] {
        let checked = zkstore!("check", scratch.path(), flag, limit).exits(1).prints("over-limit");
        let printed = checked.prints("no verdict").stdout;
        assert!(!printed.contains("damaged") && !printed.contains("file-unreadable"));
        zkstore!("repair", scratch.path(), flag, limit).exits(1).says(flag);
    }
}
