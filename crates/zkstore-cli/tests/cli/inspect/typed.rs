//! Arguments as people type and paste them.

use zkstore_testkit::{Scratch, fixture, sample};

use super::made::{create, directory};
use crate::run::zkstore;

/// 2026-01-09T18:27:28Z, a Friday.
const THEN: i64 = 1_767_983_248_000;

/// The nodes `/a`, `/b`, `/c` and `/d`, created at these times.
fn created_at(times: [i64; 4]) -> Scratch {
    let paths = [b"/a", b"/b", b"/c", b"/d"];
    directory(paths.map(|path| create(path, b"", false)).into_iter().zip(times))
}

#[test]
fn every_form_of_one_time_gives_one_state() {
    let dir = created_at([THEN - 1, THEN, THEN + 1, THEN + 2]);
    for time in [
        "2026-01-09 18:27:28 UTC",
        "2026-01-09 18:27:28 +0000",
        "2026-01-09 13:27:28 -05:00",
        "2026-01-09 18:27:28,000 Z",
        "2026-01-09 19:27:28 +0100 CET",
        "2026-01-09 19:27:28 CET",
        "2026-01-10 03:27:28 Asia/Tokyo",
        "2026-01-10 02:27:28 CST",
        "2026-01-10 02:27:28",
        "Fri Jan  9 18:27:28 UTC 2026",
        "Fri Jan  9 06:27:28 PM UTC 2026",
        "Fri 09 Jan 2026 01:27:28 PM EST",
        "Fri  9 Jan 21:27:28 +03 2026",
        "Fri, 09 Jan 2026 18:27:28 +0000",
        "Fri Jan 9 19:27:28 2026 +0100",
        "Sat Jan 10 03:27:28 GMT+09:00 2026",
        "@1767983248",
        "@1767983248.000",
    ] {
        let run = zkstore!("ls", dir.path(), "--at", time, "--tz", "Asia/Shanghai");
        assert_eq!(run.stdout, "a\nb\nzookeeper\n", "{time}: {}", run.stderr);
    }
}

#[test]
fn a_time_with_no_one_meaning_is_refused() {
    for (time, cause) in [
        ("2026-01-09 18:27:28 CST", "-06 or -05 or +08"),
        ("Fri Jan  9 18:27:28 IST 2026", "IST is ambiguous"),
        ("2026-07-09 18:27:28 PST", "-08 or +08"),
        ("2026-01-09 18:27:28 XYZ", "no time zone is called XYZ"),
        ("2026-01-09 18:27:28 UTC+2", "west"),
        ("2026-01-09 18:27:28 +0100 +0200", "a time is like"),
        ("2026-01-09T18:27:28[Asia/Tokyo]", "a time is like"),
        ("Mon Jan  9 18:27:28 UTC 2026", "a time is like"),
        ("@1767983248000", "in seconds"),
    ] {
        zkstore!("ls", sample(), "--at", time).exits(2).says(cause);
    }
    zkstore!("ls", sample(), "--tz", "UTC+2").exits(2).says("+02:00");
}

#[test]
fn an_abbreviation_tells_apart_an_hour_that_came_twice() {
    for (time, utc) in [("02:30 CEST", "2025-10-26T00:30"), ("02:30 CET", "2025-10-26T01:30")] {
        let dir = created_at([1, 2, 3, 4]);
        zkstore!("ls", dir.path(), "--at", format!("2025-10-26 {time}")).exits(0).says(utc);
    }
}

#[test]
fn one_date_for_both_ends_is_that_whole_day() {
    // The clocks changed at its start, so it had no midnight and only 23 hours.
    let (day, zone) = ("2025-09-07", "America/Santiago");
    let start = "2025-09-07T04:00Z".parse::<jiff::Timestamp>().unwrap().as_millisecond();
    let end = start + 23 * 3_600_000;
    let dir = created_at([start - 1, start, end - 1, end]);
    let log = zkstore!("log", dir.path(), "--since", day, "--until", day, "--tz", zone, "--json");
    assert_eq!(log.exits(0).column("path"), ["/b", "/c"]);
    let history =
        zkstore!("history", dir.path(), "/c", "--since", day, "--until", day, "--tz", zone);
    history.exits(0).prints("create");
}

#[test]
fn a_zxid_with_two_readings_is_refused() {
    for (command, flag) in [
        ("restore", "--at"),
        ("log", "--from"),
        ("log", "--to"),
        ("diff", "--at-a"),
        ("diff", "--at-b"),
    ] {
        zkstore!(command, sample(), flag, "100").exits(2).says("type 0x100").says("type 0x64");
        zkstore!(command, sample(), flag, "7d").exits(2).says("type 0x7d").says("'7d ago'");
    }
    for (typed, zxid) in
        [("9", "0x9"), ("1a", "0x1a"), ("ad", "0xad"), ("0x7d", "0x7d"), ("0x50", "0x50")]
    {
        let run = zkstore!("log", fixture("plain"), "--from", typed, "--to", typed, "--json");
        assert_eq!(run.exits(0).column("zxid"), [zxid]);
    }
}

#[test]
fn a_release_may_be_typed_as_a_server_reports_it() {
    for (typed, release) in [
        ("3.8", "3.8.5"),
        ("3.8.4-9316c2a7a97e", "3.8.4"),
        ("3.4.6--1", "3.4.6"),
        ("3.10", "3.10.0"),
    ] {
        let run = zkstore!("check", sample(), "--server-version", typed);
        run.prints(&format!("ZooKeeper {release} will"));
    }
    for wrong in ["3", "3.3", "3.8.4.1", "latest"] {
        zkstore!("check", sample(), "--server-version", wrong).exits(2).says("3.8.4");
    }
}

#[test]
fn jute_maxbuffer_may_be_typed_in_hex_or_with_a_unit() {
    let dir = directory([(create(b"/large", &vec![0; 3 << 20], false), 0)]);
    let check = |limit| zkstore!("check", dir.path(), "--jute-maxbuffer", limit, "--json");
    assert_eq!(
        check("0xfffff").prints("record-too-large").column("message"),
        check("1048575").column("message")
    );
    assert_eq!(check("4M").column("message"), check("4194304").column("message"));
    assert!(!check("4M").stdout.contains("record-too-large"));
    check("4G").exits(2).says("so large");
}

#[test]
fn a_wrong_argument_is_repeated_with_its_control_characters_escaped() {
    let (dir, odd) = (sample(), "\x1b]0;title\x07\r\u{9b}");
    for run in [
        zkstore!(odd),
        zkstore!("ls", dir, format!("--{odd}")),
        zkstore!("ls", dir, "/", odd),
        zkstore!("ls", dir, "--at", odd),
        zkstore!("ls", dir, "--at", format!("2026-01-09 18:27 Asia/{odd}")),
        zkstore!("ls", dir, "--read", odd),
        zkstore!("ls", odd),
        zkstore!("ls", format!("file:///{odd}")),
        zkstore!("find", dir, "--path", format!("/{odd}/")),
        zkstore!("find", dir, "--name", "[\x1b-\x07]"),
        zkstore!("find", dir, "--regex", format!("({odd}")),
    ] {
        let said = run.exits(2).stderr;
        assert!(!said.contains(|c: char| c.is_control() && c != '\n'), "{said:?}");
    }
    zkstore!("ls", dir, "--at", odd).says(r"\x1b]0;title\x07\r");
}

#[test]
fn a_hint_quotes_what_was_typed() {
    zkstore!("find", sample(), "--path", "/ann's zk/").exits(2).says(r#""/ann's zk/*""#);
    zkstore!("history", sample(), "/ann's zk/*").exits(1).says(r#"give "/ann's zk" and"#);
}
