use std::fs;

use tempfile::tempdir;
use zkstore_testkit::{History, Scratch, Style, fixture, flip_bit};

use super::{copy_split, names_in};
use crate::run::{expected_state, zkstore};

const KEPT: &str = "log.122 log.14b log.bd log.f0 snapshot.11d snapshot.149 snapshot.ec";

#[test]
fn it_prints_the_lines_of_purge_txn_log() {
    let scratch = Scratch::of_fixture("plain");
    let oldest = fs::File::options().write(true).open(scratch.file("snapshot.0")).unwrap();
    oldest.set_modified(std::time::UNIX_EPOCH).unwrap();
    let run = zkstore!("purge", scratch.file(""), "-n", "3").exits(0);
    assert_eq!(names_in(scratch.path()), KEPT);
    let path = scratch.file("snapshot.0");
    let first = format!("Removing file: Jan 1, 1970, 12:00:00 AM\t{}", path.display());
    assert_eq!((run.stdout.lines().next(), run.stdout.lines().count()), (Some(&*first), 7));
    assert_eq!(run.stderr, "");
}

#[test]
fn cron_gets_no_mail_about_a_snapshot_that_is_being_written() {
    let scratch = Scratch::of_fixture("plain");
    let start = fs::read(scratch.file("snapshot.149")).unwrap()[..100].to_vec();
    fs::write(scratch.file("snapshot.15e"), start).unwrap();
    zkstore!("purge", scratch.path(), "-n", "3", "--dry-run").exits(0).says("note: ");
    assert_eq!(zkstore!("purge", scratch.path(), "-n", "3").exits(0).stderr, "");
}

#[test]
fn a_dry_run_gives_reasons_and_changes_nothing() {
    let scratch = Scratch::of_fixture("plain");
    let before = scratch.contents();
    zkstore!("purge", scratch.path(), "-n", "3", "--dry-run")
        .exits(0)
        .prints("snapshot.0  (older than every kept snapshot)")
        .prints("Would remove 7 files");
    let planned = zkstore!("purge", scratch.path(), "-n3", "--dry-run", "--json").json();
    assert_eq!(scratch.contents(), before);

    let done = zkstore!("purge", scratch.path(), "-n3", "--json").exits(0).json();
    assert_eq!((&done[0]["reason"], &done[0]["removed"]), (&"superseded".into(), &true.into()));
    assert_eq!((&done[14]["files"], &done[14]["bytes"]), (&7.into(), &planned[14]["bytes"]));
}

#[test]
fn three_damaged_snapshots_do_not_cost_the_state() {
    let scratch = Scratch::of_fixture("plain");
    scratch.snapshots().iter().rev().take(3).for_each(|path| flip_bit(path, 300, 1));
    zkstore!("purge", scratch.path(), "-n", "3").exits(0).says("snapshot.11d");
    assert_eq!(scratch.snapshots().len(), 6);
    assert!(zkstore!("export", scratch.path()).json() == expected_state(&fixture("plain")));
}

#[test]
fn a_period_keeps_more() {
    let scratch = Scratch::of_fixture("plain");
    zkstore!("purge", scratch.path(), "-n", "3", "--keep-for", "5000w").exits(0);
    assert_eq!(scratch.contents().len(), 14);
}

#[test]
fn two_directories_are_taken_logs_first() {
    let root = tempdir().unwrap();
    let (data, logs) = (root.path().join("a"), root.path().join("b"));
    copy_split(&data, &logs);
    zkstore!("purge", data, logs, "-n", "3")
        .exits(2)
        .says("swapped")
        .says("dataLogDir comes first");
    zkstore!("purge", logs, "-n", "3").exits(0).says("only the dataLogDir");
    zkstore!("purge", logs, data, "-n", "3").exits(0).prints("snapshot.0");
    assert_eq!(names_in(&data), "snapshot.27 snapshot.73 snapshot.b6");
}

#[test]
fn wrong_arguments_exit_2_and_delete_nothing() {
    let (scratch, empty) = (Scratch::of_fixture("plain"), tempdir().unwrap());
    for count in ["2", "0", "-1", "three"] {
        zkstore!("purge", scratch.path(), "-n", count).exits(2).says("at least 3");
    }
    zkstore!("purge", scratch.path()).exits(2).says("-n 3");
    zkstore!("purge", scratch.path(), "-n3", "--keep-for", "7").exits(2).says("has a unit");
    zkstore!("purge", scratch.file("log.1"), "-n3").exits(2).says("one file");
    zkstore!("purge", empty.path(), "-n3").exits(2).says("no ZooKeeper data");
    assert_eq!((scratch.contents().len(), fs::read_dir(&empty).unwrap().count()), (14, 0));
}

#[test]
fn a_failed_delete_shows_in_the_exit_code() {
    let scratch = Scratch::of_fixture("plain");
    fs::create_dir(scratch.file("snapshot.2")).unwrap();
    let logs = scratch.logs();
    zkstore!("purge", scratch.path(), "-n", "3")
        .exits(2)
        .says("cannot remove")
        .prints("snapshot.b9");
    assert_eq!(scratch.logs(), logs);
    fs::remove_dir(scratch.file("snapshot.2")).unwrap();
    zkstore!("purge", scratch.path(), "-n", "3").exits(0).prints("log.94");
    assert_eq!(names_in(scratch.path()), KEPT);
}

#[test]
#[cfg(unix)]
fn a_sidecar_purges_again_and_stops_cleanly_on_sigterm() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let scratch = Scratch::of_fixture("plain");
    let mut sidecar = Command::new(env!("CARGO_BIN_EXE_zkstore"));
    sidecar.arg("purge").arg(scratch.path()).args(["-n3", "--every", "20ms", "--json"]);
    let mut sidecar = sidecar.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(sidecar.stdout.take().unwrap()).lines().map(Result::unwrap);
    let runs = lines.by_ref().filter(|line| line.contains(r#""kind":"purge""#)).take(2).count();

    Command::new("sh").args(["-c", &format!("kill -TERM {}", sidecar.id())]).status().unwrap();
    lines.for_each(drop);
    assert_eq!((runs, sidecar.wait().unwrap().code()), (2, Some(0)));
    assert_eq!(names_in(scratch.path()), KEPT);
}

#[test]
#[cfg(unix)]
fn a_sidecar_spares_what_an_archive_lacks_only_while_a_path_exists() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let (history, folder) = (History::random(2, 400, Style::STANDALONE), tempdir().unwrap());
    let (dir, early) = (history.write_directory(40), Scratch::empty());
    let (url, sign) =
        (format!("file://{}/archive", folder.path().display()), folder.path().join("on"));
    history.write_snapshot(&early, 0, 0);
    history.write_log(&early, 0..10);
    // systemd enables a unit with a link, which may lead nowhere in a container.
    std::os::unix::fs::symlink("nowhere", &sign).unwrap();
    zkstore!("purge", dir.path(), "-n3", "--archive-if", sign, url, "--every", "1h").exits(2);
    zkstore!("archive", early.path(), "--to", url).exits(0);

    let (before, mut sidecar) = (names_in(dir.path()), Command::new(env!("CARGO_BIN_EXE_zkstore")));
    sidecar.arg("purge").arg(dir.path()).args(["-n3", "--every", "20ms", "--json"]);
    sidecar.arg("--archive-if").arg(&sign).arg(&url);
    let mut sidecar = sidecar.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(sidecar.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut runs = lines.filter(|line| line.contains(r#""kind":"purge""#));
    let while_archiving = runs.nth(1).map(|_| names_in(dir.path()));
    fs::remove_file(&sign).unwrap();
    let is_purged = runs.take(500).any(|_| dir.snapshots().len() == 3);
    sidecar.kill().and_then(|()| sidecar.wait()).unwrap();
    assert_eq!((while_archiving, is_purged), (Some(before), true));
}
