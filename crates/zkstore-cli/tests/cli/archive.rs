//! `zkstore archive`, and the other commands on its URL.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use zkstore_testkit::{ARCHIVE_KEY, History, Scratch, Style, fixture, flip_bit, sample};

use crate::run::{Run, command, json_lines, wait_until, zkstore};

fn new_archive() -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("file://{}/archive", folder.path().display());
    (folder, url)
}

fn archive_of(dir: &Path) -> (TempDir, String) {
    let (folder, url) = new_archive();
    zkstore!("archive", dir, "--to", url).exits(0);
    (folder, url)
}

#[test]
fn each_command_that_reads_prints_of_an_archive_what_it_prints_of_the_directory() {
    let ((_folder, url), dir, temporary) =
        (archive_of(&sample()), sample(), tempfile::tempdir().unwrap());
    let time = zkstore!("log", dir, "--from", "0x90", "--to", "0x90", "--json").json()[0]["time"]
        .as_i64()
        .unwrap();
    let time = jiff::Timestamp::from_millisecond(time).unwrap().to_string();
    let cases: [&[&str]; 12] = [
        &["export"],
        &["export", "--at", "b5"],
        &["export", "--at", &time],
        &["ls", "/app", "-R"],
        &["get", "/app/config", "--at", "b5"],
        &["stat", "/app"],
        &["du"],
        &["sessions", "--at", "0x50"],
        &["log", "--json"],
        &["log", "--from", "0x20", "--to", "0x30", "--json"],
        &["log", "--since", &time, "--stats"],
        &["history", "/app/config"],
    ];
    for case in cases {
        let on = |source: &Path| {
            Run::of(
                command().env("TMPDIR", temporary.path()).arg(case[0]).arg(source).args(&case[1..]),
            )
        };
        let (of_dir, of_archive) = (on(&dir), on(url.as_ref()));
        assert_eq!(
            (of_archive.code, &of_archive.stdout),
            (of_dir.code, &of_dir.stdout),
            "{case:?}: {}",
            of_archive.stderr
        );
        of_dir.exits(0);
    }
    assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);

    zkstore!("undo", url, "/app/config").says("add --at 0xb5");
    zkstore!("diff", url, dir).exits(0);
    zkstore!("diff", url, "--at-a", "b5").exits(1).prints("/app/config");
    let out = temporary.path();
    zkstore!("undo", url, "/app/config", "--at", "b5", "--out", out.join("undone")).exits(0);
    zkstore!("backup", url, "--out", out.join("backup")).exits(0);
    zkstore!("diff", out.join("backup"), dir).exits(0);
}

#[test]
fn a_rollback_from_an_archive_starts_an_epoch_above_all_of_it_and_then_forks_it() {
    let member = fixture("ensemble/member-1");
    let ((folder, url), last) =
        (archive_of(&member), zkstore!("restore", member, "--json").json()[0]["zxid"].clone());
    let new = folder.path().join("new");
    zkstore!("restore", url, "--at", "0x100000020", "--bump-epoch", "--out", new)
        .exits(0)
        .prints("snapshot.500000000");
    zkstore!("archive", new, "--to", url).exits(1).says("a test cluster").says("--new-timeline");
    zkstore!("archive", new, "--to", url, "--new-timeline").exits(0).says("timeline 2");
    assert_eq!(zkstore!("archive", new, "--to", url).exits(0).stderr, "");

    zkstore!("files", url)
        .exits(0)
        .prints("Timeline 2, the present one; it leaves timeline 1 after 0x1000000");
    let lines = zkstore!("files", url, "--json").json();
    assert_eq!(lines.iter().rfind(|line| line["kind"] == "timeline").unwrap()["parent"], 1);
    assert_eq!(zkstore!("restore", format!("{url}#1"), "--json").json()[0]["zxid"], last);
    zkstore!("restore", format!("{url}#3")).exits(1).says("no timeline 3");
    zkstore!("archive", member, "--to", url).exits(1).says("--new-timeline");
    zkstore!("check", url).exits(0).prints("Timeline 1 restores").prints("Timeline 2 restores");
}

#[test]
fn a_prune_of_the_archives_last_state_leaves_no_gap() {
    let (folder, url) = archive_of(&sample());
    let new = folder.path().join("new");
    zkstore!("restore", url, "--prune", "/app/*", "--out", new).exits(0);
    zkstore!("archive", new, "--to", url, "--new-timeline").exits(0);
    zkstore!("check", url).exits(0).prints("0 errors, 0 warnings");
    zkstore!("diff", url, new).exits(0);
    zkstore!("restore", url, "--at", "now").exits(1).says("complete only until");
}

#[test]
fn a_cluster_that_starts_from_a_backup_needs_permission() {
    let (history, dir) = (History::random(4, 60, Style::STANDALONE), Scratch::empty());
    history.write_snapshot(&dir, 0, 0);
    history.write_log(&dir, 0..40);
    let ((_folder, url), copy) = (archive_of(dir.path()), Scratch::empty());
    fs::remove_dir(copy.file("")).unwrap();
    zkstore!("backup", dir.path(), "--out", copy.path()).exits(0);
    zkstore!("archive", copy.path(), "--to", url).exits(0);
    history.write_log(&copy, 40..60);
    zkstore!("archive", copy.path(), "--to", url).exits(1).says("--new-timeline");
    zkstore!("archive", copy.path(), "--to", url, "--new-timeline").exits(0);
    zkstore!("check", url).exits(0).prints("Timeline 2 restores every state from 0x0 to 0x3c.");
}

#[test]
fn a_first_period_that_is_far_too_short_needs_shorten() {
    let (history, dir) = (History::random(5, 1000, Style::STANDALONE), Scratch::empty());
    history.write_snapshot(&dir, 0, 0);
    history.write_log(&dir, 0..1000);
    let (_folder, url) = archive_of(dir.path());
    let period = || zkstore!("files", url, "--json").json()[0]["keep_for"].as_i64();
    zkstore!("archive", dir.path(), "--to", url, "--keep-for", "6m").exits(0).says("--shorten");
    assert_eq!(period(), None);
    zkstore!("archive", dir.path(), "--to", url, "--keep-for", "6m", "--shorten")
        .exits(0)
        .says("6mo");
    assert_eq!(period(), Some(360_000));
}

#[test]
fn a_time_after_a_dead_archives_end_is_refused() {
    let (_folder, url) = archive_of(&sample());
    let timeline = &zkstore!("files", url, "--json").json()[0];
    let after = |millis: i64| {
        let end = timeline["complete_until"].as_i64().unwrap();
        jiff::Timestamp::from_millisecond(end + millis).unwrap().to_string()
    };
    zkstore!("restore", url, "--at", after(60_000)).exits(0).prints("0xd3");
    zkstore!("restore", url, "--at", after(4 * 86_400_000))
        .exits(1)
        .says("complete only until 4 days before");
    zkstore!("log", url, "--since", after(3_600_000)).exits(1).says("complete only until");
    zkstore!("log", url, "--until", "now").exits(1).says("complete only until");
    zkstore!("history", url, "/app", "--since", "1h").exits(1).says("complete only until");
    let kept = zkstore!("restore", url, "--at", "now", "--best-effort", "--json").exits(0);
    assert_eq!(kept.column("certainty"), ["incomplete"]);
}

#[test]
fn an_archive_of_3_4_has_only_the_nodes_and_states_that_the_server_had() {
    let dir = Scratch::of_fixture("standalone-3.4");
    dir.snapshots()
        .iter()
        .filter(|path| path.ends_with("snapshot.0"))
        .for_each(|path| fs::remove_file(path).unwrap());
    let (_folder, url) = archive_of(dir.path());
    assert_eq!(zkstore!("ls", url, "/zookeeper").exits(0).stdout, "quota\n");

    let (snapshots, logs) = (dir.snapshots(), dir.logs());
    snapshots[..snapshots.len() - 1]
        .iter()
        .chain(&logs[..1])
        .for_each(|path| fs::remove_file(path).unwrap());
    let first = |source: &Path| {
        zkstore!("files", source, "--json").json().pop().unwrap()["first_zxid"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let (_folder, url) = archive_of(dir.path());
    zkstore!("restore", dir.path(), "--at", first(dir.path())).exits(0).says("unproven");
    zkstore!("restore", url, "--at", first(dir.path())).exits(1).says("oldest state");
    assert_eq!(zkstore!("restore", dir.path(), "--at", first(url.as_ref())).exits(0).stderr, "");
}

#[test]
fn check_names_a_damaged_object_and_only_a_best_effort_goes_on() {
    let (history, dir, (folder, url)) =
        (History::random(1, 60, Style::STANDALONE), Scratch::empty(), new_archive());
    history.write_snapshot(&dir, 0, 0);
    for count in [30, 60] {
        history.write_log(&dir, 0..count);
        assert_eq!(
            zkstore!("archive", dir.path(), "--to", url, "--json").exits(0).json()[0]["transactions"],
            30
        );
    }
    let lines = zkstore!("files", url, "--json").json();
    let key = lines.iter().rfind(|line| line["kind"] == "log").unwrap()["file"].as_str().unwrap();
    flip_bit(&folder.path().join("archive").join(key), 200, 1);

    let findings = zkstore!("check", url, "--json").exits(1).json();
    assert_eq!(
        (&findings[0]["code"], &findings[0]["file"]),
        (&"object-damaged".into(), &key.into())
    );
    zkstore!("restore", url).exits(1).says(key);
    zkstore!("restore", url, "--best-effort").exits(0).says(key).prints("0x1e");
    let new = folder.path().join("new");
    let kept = zkstore!("restore", url, "--best-effort", "--out", new, "--json").exits(0);
    assert_eq!(kept.column("certainty"), ["incomplete"]);
    assert_eq!(kept.json()[0]["new_epoch"], true);
    zkstore!("restore", url, "--at", "0x10").exits(0);
}

#[test]
fn a_purge_spares_what_has_not_been_shipped() {
    let (history, (_folder, url)) = (History::random(2, 400, Style::STANDALONE), new_archive());
    let (dir, early) = (history.write_directory(40), Scratch::empty());
    history.write_snapshot(&early, 0, 0);
    history.write_log(&early, 0..150);
    zkstore!("purge", dir.path(), "-n", "3", "--archive", url).exits(2);
    zkstore!("archive", early.path(), "--to", url).exits(0);

    zkstore!("purge", dir.path(), "-n", "3", "--archive", url).exits(0).prints("snapshot.0\n");
    assert_eq!(zkstore!("archive", dir.path(), "--to", url).exits(0).stderr, "");
    zkstore!("purge", dir.path(), "-n", "3", "--archive", url).exits(0);
    assert_eq!(dir.snapshots().len(), 3);
    zkstore!("check", url).exits(0).prints("every state from 0x0 to 0x190.");
}

#[test]
fn a_gap_that_the_servers_own_purge_has_left_is_reported_by_each_command() {
    let (history, early, late) =
        (History::random(6, 150, Style::STANDALONE), Scratch::empty(), Scratch::empty());
    for (dir, txns) in [(&early, 0..100), (&late, 120..150)] {
        history.write_snapshot(dir, txns.start, txns.start);
        history.write_log(dir, txns);
    }
    let (_folder, url) = archive_of(early.path());
    zkstore!("archive", late.path(), "--to", url).exits(0).says("a gap between 0x64 and 0x78");
    zkstore!("files", url).exits(0).prints("GAP");
    zkstore!("check", url).exits(0).prints("archive-gap");
    zkstore!("restore", url, "--at", "0x70").exits(1).says("a gap between 0x64 and 0x78");
    zkstore!("log", url, "--from", "0x60", "--to", "0x70").says("a gap between 0x64 and 0x78");
    zkstore!("diff", late.path(), url).exits(0);
}

#[test]
fn following_ships_the_last_transactions_on_sigterm() {
    let (history, dir, (_folder, url)) =
        (History::random(3, 60, Style::STANDALONE), Scratch::empty(), new_archive());
    history.write_snapshot(&dir, 0, 0);
    history.write_log(&dir, 0..30);
    let mut follow = Command::new(env!("CARGO_BIN_EXE_zkstore"));
    follow.arg("archive").arg(dir.path()).args(["--to", &url, "--follow"]);
    let child = follow.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let has_begun = (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        zkstore!("restore", url, "--at", "1e").code == Some(0)
    });
    history.write_log(&dir, 30..60);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    let run = Run::from(child.wait_with_output().unwrap()).exits(0);
    assert_eq!((has_begun, &*run.stdout, &*run.stderr), (true, "", ""));
    zkstore!("diff", dir.path(), url).exits(0).prints("0x3c");
}

#[test]
fn log_follows_an_archive_across_a_gap_and_a_rollback() {
    let (history, dir) = (History::random(6, 160, Style::STANDALONE), Scratch::empty());
    history.write_snapshot(&dir, 0, 0);
    history.write_log(&dir, 0..90);
    let (folder, url) = archive_of(dir.path());
    let printed = folder.path().join("printed");
    let mut follow = Command::new(env!("CARGO_BIN_EXE_zkstore"));
    follow.args(["log", &url, "--follow", "--json", "--from", "0x55", "--to", "0x82"]);
    let child =
        follow.stdout(fs::File::create(&printed).unwrap()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = || fs::read_to_string(&printed).unwrap();
    let ship =
        |history: &History, txns: std::ops::Range<usize>, options: &[&str], lines_then: usize| {
            let dir = Scratch::empty();
            history.write_snapshot(&dir, txns.start, txns.start);
            history.write_log(&dir, txns);
            Run::of(command().arg("archive").arg(dir.path()).args(["--to", &url]).args(options))
                .exits(0);
            wait_until(|| lines().lines().count() >= lines_then);
        };
    wait_until(|| lines().lines().count() == 6);
    ship(&history, 0..100, &[], 16);
    ship(&history, 110..120, &[], 26);
    let new = history.fork(115, 25, zkstore::Zxid(116), history.txn(159).header.time + 1000);
    ship(&new, 110..140, &["--new-timeline"], 41);
    Run::from(child.wait_with_output().unwrap())
        .exits(0)
        .says("gap between 0x64 and 0x6e")
        .says("after 0x73 were taken back");
    let zxids =
        json_lines(&lines()).into_iter().map(|line| line["zxid"].as_str().unwrap().to_owned());
    let expected = (85..=100).chain(111..=120).chain(116..=130).map(|zxid| format!("{zxid:#x}"));
    assert_eq!(Vec::from_iter(zxids), Vec::from_iter(expected));
}

#[test]
fn a_log_that_follows_exits_0_on_sigterm() {
    let (_folder, url) = archive_of(&sample());
    for source in [&url, sample().to_str().unwrap()] {
        let mut follow = Command::new(env!("CARGO_BIN_EXE_zkstore"));
        follow.args(["log", source, "--follow", "--from", "0xd3"]);
        let mut child = follow.stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0; 4]).unwrap();
        kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn every_command_needs_the_key_of_an_encrypted_archive() {
    let ((folder, url), dir) = (new_archive(), sample());
    let key = folder.path().join("key");
    fs::write(&key, ARCHIVE_KEY).unwrap();
    zkstore!("archive", dir, "--to", url, "--key-file", key).exits(0);
    let dir = dir.to_str().unwrap();
    for arguments in [
        &["archive", dir, "--to", &url][..],
        &["restore", &url],
        &["log", &url],
        &["diff", dir, &url],
        &["purge", dir, "-n", "3", "--dry-run", "--archive", &url],
    ] {
        Run::of(command().args(arguments)).exits(2).says("is encrypted").says("--key-file");
        Run::of(command().args(arguments).env("ZKSTORE_KEY_FILE", &key)).exits(0);
    }
    let (_plain_folder, plain) = archive_of(&sample());
    for name in ["files", "check"] {
        zkstore!(name, url, "--key-file", key).exits(0).prints("and is encrypted");
        zkstore!(name, url, "--key-file", key, "--json").prints(r#""encrypted":true"#);
        zkstore!(name, plain).exits(0).prints("is not encrypted");
    }
    zkstore!("archive", dir, "--to", plain, "--key-file", key).exits(2).says("not encrypted");
    zkstore!("restore", plain, "--key-file", key).exits(2).says("not encrypted");
    zkstore!("backup", dir, "--out", folder.path().join("copy"), "--key-file", key)
        .exits(2)
        .says("only for an archive");
    Run::of(command().args(["archive", dir, "--to", &plain]).env("ZKSTORE_KEY_FILE", ""))
        .exits(2)
        .says("is empty");
    let said = zkstore!("files", url, "--key-file", ARCHIVE_KEY)
        .exits(2)
        .says("not the key itself")
        .stderr;
    assert!(!said.contains(ARCHIVE_KEY));
}

#[test]
fn wrong_urls_and_commands_that_need_a_directory_are_refused() {
    let ((_folder, url), dir) = (archive_of(&sample()), sample());
    for (to, saying) in [
        ("/srv/archive", "file:///path"),
        ("file://srv", "three slashes"),
        ("s3://key:secret@bucket", "must not hold"),
    ] {
        assert!(
            !zkstore!("archive", dir, "--to", to)
                .exits(2)
                .says(saying)
                .stderr
                .contains("key:secret")
        );
    }
    zkstore!("archive", dir, "--to", url, "--sse").exits(2).says("only S3");
    zkstore!("archive", fixture("plain"), "--to", url).exits(1).says("shares no transaction");
    zkstore!("restore", format!("{url}-missing")).exits(2).says("no folder");
    for arguments in [&["compact"][..], &["repair"], &["purge", "-n", "3"]] {
        Run::of(command().args(arguments).arg(&url)).exits(2).says("needs a directory");
    }
}

#[test]
fn missing_and_wrong_credentials_fail_at_once_and_are_not_printed() {
    let (server, elsewhere) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let [endpoint, other] =
        [&server, &elsewhere].map(|port| format!("http://{}", port.local_addr().unwrap()));
    let archive = |variables: &[(&str, &str)]| {
        let mut archive = command();
        archive
            .env_clear()
            .env("AWS_ENDPOINT_URL", &endpoint)
            .env("AWS_EC2_METADATA_SERVICE_ENDPOINT", &other)
            .envs(variables.iter().copied());
        Run::of(archive.arg("archive").arg(sample()).args([
            "--to",
            "s3://bucket/prefix",
            "--follow",
        ]))
        .exits(2)
    };
    archive(&[]).says("AWS_ACCESS_KEY_ID is not set");
    archive(&[("AWS_ACCESS_KEY_ID", "id")]).says("AWS_SECRET_ACCESS_KEY is not set");

    let denial = "<Error><Code>SignatureDoesNotMatch</Code><CanonicalRequest>the-token</CanonicalRequest></Error>";
    let answers = [
        (
            format!("HTTP/1.1 403 Forbidden\r\nContent-Length: {}\r\n\r\n{denial}", denial.len()),
            "SignatureDoesNotMatch",
        ),
        (format!("HTTP/1.1 307 Moved\r\nLocation: {other}\r\nContent-Length: 0\r\n\r\n"), "307"),
    ];
    for (answer, saying) in answers {
        let credentials = [
            ("AWS_ACCESS_KEY_ID", "id"),
            ("AWS_SECRET_ACCESS_KEY", "the-key"),
            ("AWS_SESSION_TOKEN", "the-token"),
        ];
        let run = std::thread::scope(|scope| {
            scope.spawn(|| {
                let mut connection = server.accept().unwrap().0;
                assert!(connection.read(&mut [0; 4096]).unwrap() > 0);
                connection.write_all(answer.as_bytes()).unwrap();
            });
            archive(&credentials).says(saying)
        });
        assert!(!run.stderr.contains("the-"), "{}", run.stderr);
    }
    elsewhere.set_nonblocking(true).unwrap();
    assert!(elsewhere.accept().is_err(), "it asked the metadata service, or followed a redirect");
}
