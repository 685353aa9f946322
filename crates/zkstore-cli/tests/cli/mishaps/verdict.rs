//! No command exits 0 with a state that some file speaks against.

use tempfile::tempdir;
use zkstore::format::snapshot::Trailer;
use zkstore::format::{Op, Zxid};
use zkstore_testkit::{History, Style, sample, snapshot_bytes, truncate};

use super::*;
use crate::run::{Run, command};

/// Asserts that every command refuses `dir` for this `reason`, and that a best effort goes on.
#[track_caller]
fn is_refused(dir: &Scratch, reason: &str, certainty: &str) {
    let (work, before) = (tempdir().unwrap(), dir.contents());
    let (out, archive) =
        (work.path().join("new"), format!("file://{}/archive", work.path().display()));
    let new = out.to_str().unwrap();
    let commands: [&[&str]; 11] = [
        &["restore", "--json"],
        &["restore", "--out", new],
        &["export"],
        &["backup", "--out", new],
        &["archive", "--to", &archive],
        &["ls", "/"],
        &["get", "/"],
        &["stat", "/"],
        &["du"],
        &["sessions"],
        &["find", "/"],
    ];
    for words in commands {
        let run = Run::of(command().arg(words[0]).arg(dir.path()).args(&words[1..]));
        assert_eq!(run.exits(1).says(reason).says("--best-effort").stdout, "", "{words:?}");
    }
    zkstore!("check", dir.path()).exits(1);
    zkstore!("diff", dir.path(), Scratch::copy_of(dir.path()).path()).exits(1);
    zkstore!("compact", dir.path(), "--apply").exits(1);
    zkstore!("repair", dir.path(), "--apply").exits(1);
    assert!(zkstore::Store::open(zkstore::Options::new(dir.path())).is_err());
    assert!(!out.exists() && zkstore!("restore", archive).code != Some(0));
    assert!(dir.contents() == before);

    let restored =
        zkstore!("restore", dir.path(), "--best-effort", "--json").exits(0).says("warning");
    assert_eq!(restored.column("certainty"), [certainty]);
    assert_eq!(restored.json()[0]["complete"], false);
    let copied = zkstore!("backup", dir.path(), "--best-effort", "--out", out, "--json").exits(0);
    assert_eq!(copied.column("certainty"), [certainty]);
    assert_eq!(copied.json()[0]["verified"], false);
    assert_eq!(
        zkstore!("restore", out, "--json").exits(0).column("digest"),
        restored.column("digest")
    );
}

#[test]
fn a_snapshot_that_is_ahead_of_the_logs_shows_a_loss() {
    let dir = Scratch::of_fixture("plain");
    remove(&dir, &["log.14b"]);
    is_refused(&dir, "shows that history reached 0x14d", "incomplete");
    assert_eq!(
        zkstore!("restore", dir.path(), "--best-effort", "--json").json()[0]["complete"],
        false
    );
    zkstore!("log", dir.path()).exits(1);
    zkstore!("restore", dir.path(), "--at", "0x14a").exits(0).says_nothing();
}

#[test]
fn a_servers_snapshots_without_its_logs_are_refused() {
    let first = Scratch::empty();
    fs::copy(sample().join("version-2/snapshot.0"), first.file("snapshot.0")).unwrap();
    is_refused(&first, "no transaction logs", "incomplete");

    let (history, idle) = (History::random(1, 30, Style::STANDALONE), Scratch::empty());
    [10, 20].into_iter().for_each(|count| history.write_snapshot(&idle, count, count));
    is_refused(&idle, "no transaction logs", "incomplete");
    let out = tempdir().unwrap();
    zkstore!("repair", idle.path(), "--out", out.path()).exits(1);
    zkstore!("repair", idle.path(), "--out", out.path(), "--accept-loss").exits(0);
    assert_eq!(state_of(out.path()), history.states[20]);
}

#[test]
fn what_zkstore_wrote_needs_no_log_until_a_server_has_used_it() {
    let out = tempdir().unwrap();
    zkstore!("restore", fixture("ensemble/member-1"), "--out", out.path()).exits(0);
    let written = Scratch::copy_of(out.path());
    let certainty = || zkstore!("restore", written.path(), "--json").exits(0);
    assert_eq!(certainty().says_nothing().column("certainty"), ["exact"]);
    zkstore!("check", written.path()).exits(0).prints("0 warnings");

    fs::write(written.file("currentEpoch"), "9").unwrap();
    zkstore!("restore", written.path()).exits(1).says("no transaction logs");
    // Earlier releases wrote it so.
    remove(&written, &["zkstore-origin"]);
    assert_eq!(certainty().says("unproven").column("certainty"), ["unproven"]);

    let work = tempdir().unwrap();
    let (copy, archive) = (work.path().join("copy"), format!("file://{}/a", work.path().display()));
    zkstore!("backup", written.path(), "--out", copy).exits(0).says("unproven");
    zkstore!("restore", copy).exits(0).says("unproven");
    zkstore!("archive", written.path(), "--to", archive).exits(0).says("unproven");
}

#[test]
fn a_server_that_saves_in_another_compression_has_used_the_directory() {
    let (packed, plain) = (tempdir().unwrap(), tempdir().unwrap());
    zkstore!("restore", sample(), "--compress", "gz", "--out", packed.path()).exits(0);
    zkstore!("restore", sample(), "--out", plain.path()).exits(0);
    let used = Scratch::copy_of(packed.path());
    zkstore!("restore", used.path()).exits(0).says_nothing();
    fs::copy(plain.path().join("version-2/snapshot.d3"), used.file("snapshot.d3")).unwrap();
    zkstore!("restore", used.path()).exits(1).says("no transaction logs");
}

#[test]
fn diff_does_not_hide_a_lost_end_behind_the_common_zxid() {
    let dir = Scratch::of_fixture("plain");
    remove(&dir, &["log.14b"]);
    zkstore!("diff", dir.path(), fixture("plain")).exits(1).says("history reached 0x14d");
    zkstore!("diff", dir.path(), fixture("plain"), "--best-effort").exits(0).says("warning");
    let work = tempdir().unwrap();
    let archive = format!("file://{}", work.path().display());
    zkstore!("archive", dir.path(), "--to", archive, "--best-effort").exits(0).says("incomplete");
}

#[test]
fn one_file_of_a_longer_history_is_a_rollback() {
    let is_new_epoch = |source: &std::path::Path| {
        let out = tempdir().unwrap();
        zkstore!("restore", source, "--out", out.path(), "--json").exits(0).json()[0]["new_epoch"]
            == true
    };
    let (log, alone) = (sample().join("version-2/log.1"), Scratch::empty());
    assert!(is_new_epoch(&log) && is_new_epoch(&sample().join("version-2/snapshot.0")));
    fs::copy(log, alone.file("log.1")).unwrap();
    assert!(!is_new_epoch(&alone.file("log.1")));
}

#[test]
fn another_clusters_snapshot_is_refused_alone_or_with_its_log() {
    for (snapshot, log) in
        [("snapshot.300000026", "log.20000005c"), ("snapshot.300000060", "log.30000002b")]
    {
        let dir = Scratch::of_fixture("plain");
        bring("ensemble/member-1", snapshot, &dir, snapshot);
        zkstore!("restore", dir.path()).exits(1);
        bring("ensemble/member-1", log, &dir, log);
        zkstore!("restore", dir.path()).exits(1);
        let next = if log == "log.20000005c" { "log.30000002b" } else { "log.300000066" };
        bring("ensemble/member-1", next, &dir, next);
        is_refused(&dir, "--at 0x15e", "contradicted");
    }
}

#[test]
fn a_replaced_tree_is_refused_until_one_of_the_two_is_chosen() {
    let dir = Scratch::of_fixture("plain");
    bring("plain", "snapshot.0", &dir, "snapshot.100000000");
    is_refused(&dir, "--at 0x15e", "contradicted");
    zkstore!("diff", dir.path(), dir.path(), "--at", "0x100000000").exits(1).says("contradicted");
    let before = dir.contents();
    zkstore!("repair", dir.path(), "--apply", "--accept-loss").exits(1).says("--at 0x15e");
    assert!(dir.contents() == before);
    let (older, newer) = (tempdir().unwrap(), tempdir().unwrap());
    zkstore!("restore", dir.path(), "--at", "0x15e", "--out", older.path()).exits(0);
    zkstore!("restore", dir.path(), "--best-effort", "--out", newer.path()).exits(0);
    assert_eq!(state_of(older.path()).nodes, state_of(&fixture("plain")).nodes);
    zkstore!("restore", newer.path()).exits(0).says_nothing().prints("zxid 0x100000000");
}

#[test]
fn the_json_has_the_time_of_the_state() {
    let time_of =
        |zxid: &str| zkstore!("log", sample(), "--from", zxid, "--json").json()[0]["time"].take();
    let (out, now) = (tempdir().unwrap(), zkstore!("restore", sample(), "--json").json());
    assert_eq!((&now[0]["certainty"], &now[0]["time"]), (&"exact".into(), &time_of("0xd3")));
    assert_eq!(
        zkstore!("restore", sample(), "--at", "0x97", "--json").json()[0]["time"],
        time_of("0x97")
    );
    assert_eq!(
        zkstore!("backup", sample(), "--out", out.path(), "--json").json()[0]["time"],
        now[0]["time"]
    );
}

#[test]
fn logs_from_the_start_of_history_need_no_warning() {
    let dir = Scratch::of_fixture("plain");
    dir.snapshots().iter().for_each(|snapshot| fs::remove_file(snapshot).unwrap());
    assert_eq!(restores_as(&dir, "plain"), "");
}

#[test]
fn a_log_that_was_copied_as_text_is_damaged_and_not_torn() {
    for seed in 0..40 {
        let history = History::random(seed, 200, Style::STANDALONE);
        // A line feed in the first checksum moves the length, as one in every session id does.
        let mut bytes = zkstore_testkit::log_bytes(history.txns());
        bytes[22] = b'\n';
        let as_text = bytes.split(|&byte| byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
        let dir = Scratch::empty();
        history.write_snapshot(&dir, 0, 0);
        fs::write(dir.file("log.1"), as_text).unwrap();
        assert!(!zkstore!("restore", dir.path()).exits(1).stderr.contains("torn"), "seed {seed}");
        assert!(!zkstore!("repair", dir.path()).exits(1).stdout.contains("No transaction is lost"));
    }
}

#[test]
fn only_a_sound_snapshot_covers_a_gap_for_log_and_history() {
    let dir = Scratch::of_fixture("plain");
    let second = dir.logs().remove(1);
    fs::remove_file(second).unwrap();
    zkstore!("log", dir.path()).exits(0).says("a snapshot holds its outcome");
    dir.snapshots()[1..].iter().for_each(|snapshot| truncate(snapshot, 0));
    zkstore!("log", dir.path()).exits(1);
    zkstore!("history", dir.path(), "/", "-R").exits(1);
}

#[test]
fn an_older_snapshot_supplies_an_acl_that_a_newer_lacks() {
    let (history, dir) = (History::random(2, 60, Style::STANDALONE), Scratch::empty());
    history.write_log(&dir, 20..60);
    let mut lacking = history.states[40].clone();
    let lasts = |path: &Vec<u8>| {
        history.states[40..].iter().all(|state| {
            state.nodes.get(path).map(|node| &node.acl) == Some(&lacking.nodes[path].acl)
        })
    };
    let path = lacking.nodes.keys().rfind(|path| lasts(path)).unwrap().clone();
    lacking.nodes.get_mut(&path).unwrap().acl = None;
    let trailer = Trailer { digest: None, last_zxid: Some(lacking.zxid) };
    fs::write(dir.file("snapshot.28"), snapshot_bytes(&lacking, &lacking.nodes, &trailer)).unwrap();
    zkstore!("export", dir.path(), "--at", "0x29").exits(1).says("lacks the ACL");

    history.write_snapshot(&dir, 20, 20);
    let out = tempdir().unwrap();
    zkstore!("restore", dir.path(), "--at", "0x29", "--keep-zxid", "--out", out.path()).exits(0);
    assert_eq!(state_of(out.path()), history.states[41]);
}

#[test]
fn a_later_delete_in_a_snapshot_with_no_trailer_is_noticed() {
    let style = Style { digests: false, epochs: false };
    let history = History::random(3, 120, style);
    let is_delete =
        |index: usize| matches!(history.txns().nth(index).unwrap().op, Op::Delete { .. });
    let index = (20..120).find(|&index| is_delete(index)).unwrap();
    // The node is gone, but its parent was written before.
    let (mut ahead, dir) = (history.states[index].clone(), Scratch::empty());
    ahead.nodes.retain(|path, _| history.states[index + 1].nodes.contains_key(path));
    let name = format!("snapshot.{index:x}");
    fs::write(dir.file(&name), snapshot_bytes(&ahead, &ahead.nodes, &Trailer::default())).unwrap();
    history.write_log(&dir, index..120);
    zkstore!("export", dir.path(), "--at", Zxid(index as u64).to_string()).exits(1);
    assert_eq!(state_of(dir.path()), *history.last());
}

#[test]
fn compact_keeps_what_shows_that_a_state_is_unproven() {
    let (history, dir) =
        (History::random(3, 120, Style { digests: false, epochs: true }), Scratch::empty());
    let second = history.txns().position(|txn| txn.header.zxid.epoch() == 2).unwrap();
    history.write_snapshot(&dir, 0, 0);
    history.write_log(&dir, 0..second);
    history.write_log(&dir, second..second + 3);
    let run = zkstore!("restore", dir.path(), "--json").exits(0);
    assert_eq!((run.column("certainty"), run.stderr.lines().count()), (vec!["unproven".into()], 1));
    zkstore!("compact", dir.path(), "--apply").exits(1).says("--best-effort");
    zkstore!("compact", dir.path(), "--apply", "--best-effort").exits(0);
    assert_eq!(state_of(dir.path()), history.states[second + 3]);
}
