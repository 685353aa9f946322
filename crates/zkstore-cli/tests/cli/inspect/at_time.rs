use std::fs;

use zkstore_testkit::{Scratch, sample};

use super::made::{create, directory};
use crate::run::{Run, command, zkstore};

/// 2026-03-01T14:05:00Z
const NOON: i64 = 1_772_373_900_000;
const BERLIN: &str = "CET-1CEST,M3.5.0,M10.5.0/3";

fn three_creates(times: [i64; 3]) -> Scratch {
    directory([b"/a", b"/b", b"/c"].map(|path| create(path, b"", false)).into_iter().zip(times))
}

#[test]
fn a_time_is_read_in_its_zone_and_its_zxid_printed() {
    let scratch = three_creates([NOON - 1, NOON, NOON + 1]);
    for (time, zone) in [
        ("2026-03-01 14:05", "UTC"),
        ("2026-03-01 09:05", "-05:00"),
        ("2026-03-01T16:05:00+02:00", "-05:00"),
    ] {
        let run = zkstore!("ls", scratch.path(), "--at", time, "--tz", zone).exits(0);
        assert_eq!(run.says("is zxid 0x2").stdout, "a\nb\nzookeeper\n");
    }
    let mut local = command();
    local.env("TZ", BERLIN).arg("ls").arg(scratch.path()).args(["--at", "2026-03-01 15:05"]);
    Run::of(&mut local).exits(0).says("0x2 (2026-03-01T15:05:00.000+01:00)");
    zkstore!("ls", scratch.path(), "--at", "now").exits(0).says("0x3").says("the last");
    zkstore!("ls", scratch.path(), "--at", "yesterday").exits(2).says("a time is like");
    zkstore!("ls", scratch.path(), "--tz", "Mars/Base").exits(2).says("a zone is like");
}

#[test]
fn an_ambiguous_local_time_is_refused() {
    for (time, problem) in [("2026-10-25 02:30", "came twice"), ("2026-03-29 02:30", "skipped")] {
        let run = zkstore!("export", sample(), "--at", time, "--tz", BERLIN);
        run.exits(2).says(problem).says("add the offset");
    }
}

#[test]
fn a_time_in_the_future_is_refused() {
    let scratch = Scratch::empty();
    let (dir, out, at) = (sample(), scratch.file("new"), "2999-01-01");
    let url = format!("file://{}", scratch.file("archive").display());
    zkstore!("archive", dir, "--to", url).exits(0);
    for run in [
        zkstore!("restore", dir, "--at", at, "--out", out),
        zkstore!("restore", dir, "--at", at, "--best-effort"),
        zkstore!("undo", dir, "/app", "--at", at, "--out", out),
        zkstore!("export", url, "--at", at),
        zkstore!("ls", dir, "--at", at),
        zkstore!("diff", dir, "--at-a", at),
    ] {
        assert_eq!(run.exits(1).says("in the future").stdout, "");
    }
    assert!(!out.exists());
}

#[test]
fn a_time_that_a_fast_clock_has_logged_is_not_in_the_future() {
    let start = "2999-01-01T00:00Z".parse::<jiff::Timestamp>().unwrap().as_millisecond();
    let scratch = three_creates([start, start + 1000, start + 2000]);
    zkstore!("ls", scratch.path(), "--at", "2999-01-01 00:00:01").exits(0).says("zxid 0x2");
    zkstore!("ls", scratch.path(), "--at", "2999-01-01 00:00:02").exits(0).says("zxid 0x3");
    zkstore!("ls", scratch.path(), "--at", "2999-01-01 00:00:03").exits(1).says("in the future");
}

#[test]
fn a_clock_that_went_back_is_pointed_out() {
    let scratch = three_creates([NOON - 5, NOON + 5, NOON - 1]);
    let run = zkstore!("ls", scratch.path(), "--at", "2026-03-01 14:05").exits(0);
    assert_eq!(run.says("use --at 0x3").stdout, "a\nzookeeper\n");
}

#[test]
fn a_stamp_that_is_a_year_off_moves_no_answer() {
    const HOUR: i64 = 3_600_000;
    let paths = [b"/a", b"/b", b"/c", b"/d", b"/e", b"/f"].map(|path| create(path, b"", false));
    let hours = [-3, 8760, -2, -1, -8760, 0].map(|hours| NOON + hours * HOUR);
    let scratch = directory(paths.into_iter().zip(hours));
    let warns_once = |run: Run| {
        assert_eq!(run.stderr.matches("warning").count(), 1, "{run:?}");
        run.exits(0).says("clock jumped")
    };
    let run = warns_once(zkstore!("ls", scratch.path(), "--at", "2026-03-01 12:30"));
    assert_eq!(run.says("use --at 0x1").says("use --at 0x5").stdout, "a\nb\nc\nzookeeper\n");

    let period = ["--since", "2026-03-01 12:30", "--until", "2026-03-01 14:05", "--json"];
    for arguments in [&["log"][..], &["history", "/", "-R"]] {
        let mut zkstore = command();
        zkstore.arg(arguments[0]).arg(scratch.path()).args(&arguments[1..]).args(period);
        assert_eq!(warns_once(Run::of(&mut zkstore)).column("zxid"), ["0x4", "0x5", "0x6"]);
    }
    zkstore!("purge", scratch.path(), "-n", "3", "--keep-for", "1h").exits(0).says("clock jumped");
}

#[test]
fn a_moment_out_of_reach_gives_the_range_that_is_not() {
    let scratch = Scratch::copy_of(&sample());
    let early = zkstore!("log", sample(), "--to", "5").stdout;
    let early = early.split_whitespace().nth(1).unwrap();
    for name in ["snapshot.0", "snapshot.2d", "log.1"] {
        fs::remove_file(scratch.file(name)).unwrap();
    }
    for at in [early, "0x30"] {
        let run = zkstore!("export", scratch.path(), "--at", at).exits(1);
        assert_eq!(run.says("can be restored from 0x5").says(" to 0xd3 (").stdout, "");
    }
    zkstore!("export", scratch.file("snapshot.c3"), "--at", "now").exits(1).says("only logs tell");
}
