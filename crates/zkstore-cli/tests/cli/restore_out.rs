use std::fs;

use zkstore_testkit::{History, Scratch, Style, fixture, flip_bit, sample};

use crate::run::{expected_state, zkstore};

#[test]
fn writes_one_exact_snapshot_in_each_compression() {
    for (compress, suffix) in [("none", ""), ("gz", ".gz"), ("snappy", ".snappy")] {
        let (case, out) = (fixture("split-dirs"), tempfile::tempdir().unwrap());
        let line =
            &zkstore!("restore", case, "--out", out.path(), "--compress", compress, "--json")
                .exits(0)
                .json()[0];
        let written = format!("snapshot.{}{suffix}", &line["zxid"].as_str().unwrap()[2..]);
        let copy = Scratch::copy_of(out.path());
        assert!(
            copy.contents()
                .into_keys()
                .eq([&written, "zkstore-origin"].map(|name| copy.file(name)))
        );
        assert_eq!(
            zkstore!("export", out.path().join("version-2").join(written)).exits(0).json(),
            expected_state(&case)
        );
        zkstore!("restore", case, "--out", out.path()).exits(2).says("not empty");
    }
}

#[test]
fn drops_sessions_and_excludes_subtrees() {
    let scratch = Scratch::empty();
    let out = scratch.file("new");
    zkstore!("restore", sample(), "--out", out, "--exclude", "/zookeeper")
        .exits(2)
        .says("cannot exclude");
    zkstore!("restore", sample(), "--out", out, "--exclude", "/typo")
        .exits(1)
        .says("no node /typo");
    zkstore!("restore", sample(), "--out", out, "--drop-sessions", "--exclude", "/app").exits(0);

    let path = |line: &serde_json::Value| line["path"].as_str().map(str::to_owned);
    let stays = |line: &&serde_json::Value| {
        line["ephemeral_owner"] == "0x0" && path(line).unwrap().split('/').nth(1) != Some("app")
    };
    let (before, after) = (expected_state(&sample()), zkstore!("export", out).exits(0).json());
    assert!(after[1..].iter().map(path).eq(before.iter().filter(stays).map(path)));
}

#[test]
#[cfg(target_os = "linux")]
fn the_latest_state_of_a_live_member_is_no_rollback_though_a_snapshot_is_ahead_of_its_log() {
    let history = History::random(7, 0x20, Style::STANDALONE);
    for ahead in [0x15, 0x1a] {
        let (member, out) = (Scratch::empty(), tempfile::tempdir().unwrap());
        history.write_snapshot(&member, 0, 0);
        history.write_log(&member, 0..0x18);
        history.write_snapshot(&member, ahead, 0x20);
        let _open = fs::File::options().append(true).open(member.file("log.1")).unwrap();
        let run = zkstore!("restore", member.path(), "--out", out.path(), "--json").exits(0);
        let line = &run.json()[0];
        assert!(line["zxid"] == "0x18" && line["new_epoch"] == false, "{run:?}");
        assert_eq!(run.stderr, "");
    }
}

#[test]
fn a_rollback_begins_an_epoch_above_every_promise() {
    let history = History::random(6, 120, Style { digests: true, epochs: true });
    let (member, at) = (history.write_directory(30), history.states[5].zxid);
    fs::write(member.path().join("myid"), "3\n").unwrap();
    fs::write(member.file("acceptedEpoch"), "40").unwrap();
    let read = |out: &Scratch| {
        ["../myid", "currentEpoch", "acceptedEpoch"]
            .map(|name| fs::read_to_string(out.file(name)).unwrap())
    };
    let new = || {
        let out = Scratch::empty();
        fs::remove_dir(out.file("")).unwrap();
        out
    };

    let out = new();
    zkstore!("restore", member.path(), "--at", at.to_string(), "--out", out.path(), "--keep-zxid")
        .exits(0);
    assert_eq!(read(&out), ["3\n", &at.epoch().to_string(), "40"]);

    let out = new();
    let run =
        zkstore!("restore", member.path(), "--at", at.to_string(), "--out", out.path()).exits(0);
    assert_eq!((read(&out), run.stderr), (["3\n", "41", "41"].map(String::from), String::new()));
    zkstore!("restore", out.path()).exits(0).prints("zxid 0x2900000000");
}

#[test]
fn nothing_is_written_from_damage_unless_asked() {
    let scratch = Scratch::of_fixture("tiny");
    let out = scratch.path().join("new");
    zkstore!("restore", scratch.file("snapshot.21"), "--out", out).exits(1).says("fuzzy");
    flip_bit(&scratch.file("log.27"), 40, 0);
    zkstore!("restore", scratch.path(), "--out", out).exits(1);
    assert!(!out.exists());

    scratch.logs().iter().for_each(|log| fs::remove_file(log).unwrap());
    fs::remove_file(scratch.file("snapshot.e")).unwrap();
    zkstore!("restore", scratch.path(), "--out", out, "--best-effort")
        .exits(0)
        .says("never existed");
    zkstore!("restore", out).exits(0);
}

#[cfg(unix)]
#[test]
fn files_get_the_sources_mode() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::of_fixture("tiny");
    fs::set_permissions(scratch.file("snapshot.21"), fs::Permissions::from_mode(0o640)).unwrap();
    let line = &zkstore!("restore", scratch.path(), "--out", scratch.path().join("new"), "--json")
        .exits(0)
        .json()[0];
    assert_eq!(
        fs::metadata(line["written"].as_str().unwrap()).unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[test]
fn an_excluded_subtree_takes_its_quota_along() {
    let out = tempfile::tempdir().unwrap();
    zkstore!("ls", fixture("plain"), "/zookeeper/quota").exits(0).prints("limited");
    zkstore!("restore", fixture("plain"), "--exclude", "/limited", "--out", out.path()).exits(0);
    assert!(!zkstore!("export", out.path()).exits(0).stdout.contains("limited"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_changed_copy_of_a_running_servers_state_is_refused() {
    let (dir, work) = (Scratch::of_fixture("plain"), tempfile::tempdir().unwrap());
    let _server = fs::File::options().append(true).open(dir.logs().pop().unwrap()).unwrap();
    let changes: [&[&str]; 3] = [
        &["restore", "--prune", "/limited"],
        &["restore", "--bump-epoch"],
        &["undo", "/limited", "--at", "0x20"],
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let (mut command, out) = (crate::run::command(), work.path().join(index.to_string()));
        command.arg(change[0]).arg(dir.path()).args(&change[1..]).arg("--out").arg(&out);
        let refused = crate::run::Run::of(&mut command).exits(1).says("--server-stopped");
        assert!(refused.stdout.is_empty() && !out.exists());
        crate::run::Run::of(command.arg("--server-stopped")).exits(0);
    }
    zkstore!("restore", dir.path(), "--out", work.path().join("plain")).exits(0).says_nothing();
    zkstore!("restore", dir.path(), "--redact", "--out", work.path().join("vendor")).exits(0);
}
