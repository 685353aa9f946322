use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use zkstore::format::OpCode;
use zkstore_testkit::{History, Scratch, Style, fixture, flip_bit, sample};

use super::made::{create, directory};
use crate::run::{Run, command, zkstore};

fn zxids(arguments: &[&str]) -> Vec<Value> {
    let run = Run::of(command().arg("log").arg(sample()).arg("--json").args(arguments));
    run.exits(0).json().iter().map(|line| line["zxid"].clone()).collect()
}

#[test]
fn agrees_with_zookeepers_own_listing() {
    for case in ["plain", "split-dirs", "no-digest"].map(fixture) {
        let listed = fs::read_to_string(case.join("txns.tsv")).unwrap();
        let expected = listed.lines().map(|line| {
            let fields: Vec<&str> = line.split('\t').collect();
            let name = OpCode(fields[1].parse().unwrap()).name();
            json!([fields[0], name, fields[2], fields[3].parse::<i64>().unwrap()])
        });
        let lines = zkstore!("log", case, "--json").exits(0).json();
        let found = lines.iter().map(|l| json!([l["zxid"], l["type"], l["session"], l["time"]]));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
        assert_eq!(zkstore!("log", case).exits(0).stdout.lines().count(), lines.len());
    }
}

#[test]
fn filters_select() {
    assert_eq!(zxids(&["--from", "2e", "--to", "0x30"]), ["0x2e", "0x2f", "0x30"]);
    assert_eq!(zxids(&["--path", "/app/config.*"]), ["0xf", "0xb6"]);
    assert_eq!(zxids(&["--path", "/locks/*"]).len(), 2);
    assert_eq!(zxids(&["--path", "/locks/**"]).len(), 5);
    assert_eq!(zxids(&["--type", "error,MULTI"]), ["0x97", "0xb6"]);

    let multi = zkstore!("log", sample(), "--type", "multi").stdout;
    let [_, time, session, ..] = multi.split_whitespace().collect::<Vec<_>>()[..] else { panic!() };
    assert_eq!(zxids(&["--since", time, "--until", time]), ["0xb6"]);
    assert_eq!(zxids(&["--session", session]), ["0xb5", "0xb6", "0xb7"]);

    zkstore!("log", sample(), "--type", "nap").exits(2).says("createSession");
    zkstore!("log", sample(), "--from", "5", "--to", "4").exits(2);
    zkstore!("log", sample().join("version-2/snapshot.0")).exits(1).says("only a state");
}

#[test]
fn json_has_the_parts_of_a_multi_and_the_name_of_an_error() {
    let lines = zkstore!("log", sample(), "--json", "--type", "error,multi").json();
    assert_eq!(json!([lines[0]["error"], lines[0]["code"]]), json!(["BadVersion", -103]));
    assert_eq!(lines[1]["ops"][1], json!({"type": "delete", "path": "/app/config"}));
    assert_eq!(lines[1]["failed"], false);
}

#[test]
fn stats_count_what_the_filter_keeps() {
    let lines = zkstore!("log", sample(), "--stats", "--json", "--type", "delete").exits(0).json();
    let deletes = zxids(&["--type", "delete"]).len();
    for kind in ["total", "type", "prefix", "session", "bucket"] {
        let counts = lines.iter().filter(|line| line["kind"] == kind).map(|line| &line["count"]);
        assert_eq!(counts.filter_map(Value::as_u64).sum::<u64>(), deletes as u64, "{kind}");
    }
    zkstore!("log", sample(), "--stats", "--from", "fff").exits(0).prints("0 transactions");
}

#[test]
fn stats_of_too_many_paths_keep_the_heaviest_and_say_how_far_they_may_be_off() {
    let path = |number: usize| {
        if number.is_multiple_of(10) { "/hot".into() } else { format!("/{number:030000}x") }
    };
    let paths: Vec<String> = (0..1000).map(path).collect();
    let made = directory(paths.iter().map(|path| (create(path.as_bytes(), b"", false), 0)));
    let run = zkstore!("log", made.path(), "--stats", "--json", "--top", "1");
    let lines = run.exits(0).says("too low by up to 1").json();
    let of_kind = |kind: &str| lines.iter().find(|line| line["kind"] == kind).unwrap();
    assert_eq!(
        (&of_kind("prefix")["path"], &of_kind("prefix")["count"]),
        (&json!("/hot"), &json!(100))
    );
    assert_eq!(
        (&of_kind("shortfall")["of"], &of_kind("total")["count"]),
        (&json!("prefix"), &json!(1000))
    );
}

#[test]
fn damage_is_reported_and_passed() {
    let scratch = Scratch::copy_of(&sample());
    flip_bit(&scratch.file("log.2f"), 40, 1);
    let before = scratch.contents();
    let run = zkstore!("log", scratch.path(), "--json").exits(1).says("log.2f at offset 16");
    assert_eq!(run.json().len(), zxids(&[]).len() - 1);
    zkstore!("history", scratch.path(), "/app/config").exits(1).prints("delete in multi");
    zkstore!("sessions", scratch.path()).exits(0).says("may be missing here");
    assert_eq!(scratch.contents(), before);
}

#[test]
fn follows_from_before_the_first_log_and_across_a_roll() {
    let (history, scratch) = (History::random(1, 20, Style::STANDALONE), Scratch::empty());
    history.write_snapshot(&scratch, 0, 0);
    let mut child = Command::new(env!("CARGO_BIN_EXE_zkstore"))
        .args(["log", "--follow", "--to", "0x14"])
        .arg(scratch.path())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    for txns in [0..10, 10..20] {
        history.write_log(&scratch, txns.clone());
        for index in txns {
            let zxid = format!("{} ", history.txn(index).header.zxid);
            assert!(lines.next().unwrap().unwrap().starts_with(&zxid));
        }
    }
    assert!(child.wait().unwrap().success());
}
