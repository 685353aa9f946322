//! `check` of a whole server, by its `zoo.cfg`.

use std::fs;
use std::path::{Path, PathBuf};

use zkstore_testkit::Scratch;

use crate::run::{Run, command, zkstore};

const SECRET: &str = "hunter2";
pub(super) const SOUND: &str = "autopurge.purgeInterval=1\ninitLimit=5\nsyncLimit=2";
pub(super) const SERVERS: &str = "server.1=a:1:2\nserver.2=b:1:2\nserver.3=c:1:2";

/// Writes the file, with the `dataDir` for each `@`.
pub(super) fn config(dir: &Scratch, lines: &str) -> PathBuf {
    let text = format!("dataDir=@\n{lines}\nssl.keyStore.password={SECRET}\n");
    let path = dir.path().join("zoo.cfg");
    fs::write(&path, text.replace('@', dir.path().to_str().unwrap())).unwrap();
    path
}

fn check(dir: &Scratch, lines: &str) -> Run {
    let run = zkstore!("check", config(dir, lines));
    assert!(!format!("{run:?}").contains(SECRET), "{run:?}");
    run
}

#[test]
fn a_sound_server_has_no_finding_and_its_folders_are_named() {
    let dir = Scratch::of_fixture("plain");
    let usual = "tickTime=2000\nclientPort=2181\nsnapCount=9\nmaxCnxns=9\n4lw.commands.whitelist=*\n\
                 admin.enableServer=false\nssl.quorum.keyStore.location=x\nauthProvider.1=x\nmy.own=x";
    let folder = dir.path().join("version-2");
    check(&dir, &format!("{SOUND}\n{usual}")).exits(0).prints(folder.to_str().unwrap());
    let codes = zkstore!("check", config(&dir, &format!("{SOUND}\n{usual}")), "--json").json();
    let warned =
        codes.iter().filter(|line| line["severity"] == "warning").map(|line| &line["code"]);
    let expected = folder.starts_with("/tmp").then_some("data-in-tmp");
    assert_eq!(Vec::from_iter(warned), Vec::from_iter(expected));
    let verdict = zkstore!("check", config(&dir, SOUND), "--json").exits(0).json().pop().unwrap();
    assert_eq!(verdict["log_dir"].as_str(), folder.to_str());
}

#[test]
fn myid_must_name_one_of_the_servers() {
    let dir = Scratch::of_fixture("plain");
    let (myid, ensemble) = (dir.path().join("myid"), format!("{SOUND}\n{SERVERS}"));
    check(&dir, &ensemble).exits(1).prints("will not start: myid file is missing");
    check(&dir, &format!("{SOUND}\nserver.1=a:1:2")).exits(0);
    check(&dir, &format!("{SOUND}\nserver.1=a:1:2\nstandaloneEnabled=false")).exits(1);
    for (text, complaint) in
        [("4\n", "My id 4 not in"), ("2 \n", "not a number"), ("", "not a number")]
    {
        fs::write(&myid, text).unwrap();
        check(&dir, &ensemble).exits(1).prints("[myid-wrong]").prints(complaint);
    }
    fs::write(&myid, "2\r\n").unwrap();
    check(&dir, &ensemble).exits(0);

    let dynamic = format!("{SOUND}\ndynamicConfigFile=@/zoo.cfg.dynamic.1");
    check(&dir, &dynamic).exits(1).prints("dynamicConfigFile is missing");
    fs::write(dir.path().join("zoo.cfg.dynamic.1"), SERVERS).unwrap();
    check(&dir, &dynamic).exits(0);
    fs::write(&myid, "9").unwrap();
    check(&dir, &dynamic).exits(1).prints("the servers are 1, 2, 3");
}

#[test]
fn slips_are_warnings_and_what_stops_a_server_is_an_error() {
    let dir = Scratch::of_fixture("plain");
    fs::write(dir.path().join("myid"), "1").unwrap();
    for (lines, exit, text) in [
        ("", 0, "[autopurge-off]"),
        ("autopurge.purgeInterval=0", 0, "[autopurge-off]"),
        ("autopurge.purgeIntervall=1", 0, "is it autopurge.purgeInterval?"),
        ("snapcount=5", 0, "is it snapCount?"),
        ("sever.3=c:1:2", 0, "is it server.3?"),
        ("jute.maxbuffer=9999999", 0, "give it to the JVM"),
        ("tickTime=2000 # ms", 1, "line 2: tickTime is not a whole number"),
        ("clientPort=2181\\", 1, "clientPort is not a whole number"),
        (SERVERS, 1, "will not start: initLimit is not set"),
    ] {
        check(&dir, lines).exits(exit).prints(text);
    }
}

#[test]
fn bare_folders_get_a_verdict() {
    let (dir, lines) = (Scratch::empty(), format!("{SOUND}\ndataLogDir=@/wal"));
    fs::remove_dir(dir.file("")).unwrap();
    check(&dir, &lines).exits(0).prints("[empty-state]").prints("will start.");

    let dir = Scratch::of_fixture("plain");
    fs::create_dir(dir.path().join("wal")).unwrap();
    check(&dir, &lines).exits(1).prints("will not start: Snapshot directory has log files");
    zkstore!("compact", dir.path(), "--apply").exits(0);
    check(&dir, &lines).exits(0).prints("and later will start.");
}

#[cfg(unix)]
#[test]
fn the_servers_user_must_be_able_to_write() {
    use std::os::unix::fs::{PermissionsExt, chown};
    let dir = Scratch::of_fixture("plain");
    let as_user = |user: &str, lines: &str| zkstore!("check", config(&dir, lines), "--user", user);
    let set_mode =
        |path: PathBuf, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    dir.contents().into_keys().for_each(|file| set_mode(file, 0o644));
    set_mode(dir.file(""), 0o755);
    as_user("root", SOUND).exits(0);
    as_user("4242", SOUND)
        .exits(1)
        .prints("[access-denied]")
        .prints("will not start: Cannot write");
    as_user("no-such-user", SOUND).exits(2).says("no user called");
    // This is what root leaves by restoring into the server's folder.
    if chown(dir.path(), Some(4242), Some(4242)).is_ok() {
        check(&dir, SOUND).exits(1).prints("user, 4242, may not write");
    }
    set_mode(dir.file(""), 0o777);
    as_user("4242", SOUND).exits(0);
    as_user("4243", &format!("{SOUND}\ndataLogDir=@/wal"))
        .exits(1)
        .prints("may not create wal/version-2");
    set_mode(dir.file("log.1"), 0o600);
    as_user("4242", SOUND).exits(1).prints("may not read it");
}

fn starts(config: &Path, release: &str, flags: &[&str]) -> String {
    let run = Run::of(
        command()
            .arg("check")
            .arg(config)
            .args(["--json", "--server-version", release])
            .args(flags),
    );
    run.json().pop().unwrap()["servers"][0]["start"].as_str().unwrap().to_owned()
}

#[test]
fn each_release_gets_its_own_verdict_on_the_settings() {
    let dir = Scratch::of_fixture("plain");
    let with_unit = config(&dir, "clientPort=1\nautopurge.purgeInterval=30m");
    assert_eq!(
        ["3.9", "3.10"].map(|release| starts(&with_unit, release, &[])),
        ["refused", "right"]
    );
    zkstore!("check", with_unit).exits(1).prints("ZooKeeper 3.10.0 and later will start.");

    fs::write(dir.path().join("myid"), "255").unwrap();
    let large_id = config(&dir, &format!("{SOUND}\n{SERVERS}\nserver.255=d:1:2"));
    assert_eq!(starts(&large_id, "3.9", &[]), "right");
    assert_eq!(starts(&large_id, "3.9", &["-Dzookeeper.extendedTypesEnabled=true"]), "refused");
    check(&dir, SOUND).exits(0).prints("there is no line server.255").prints("[no-client-port]");
}

#[test]
fn the_verdict_on_the_data_follows_the_settings() {
    // These are what 3.9 writes with digests off, and on.
    for (trailer, setting) in
        [("last-zxid", "digest.enabled=true"), ("both", "digest.enabled=false")]
    {
        let dir = Scratch::empty();
        fs::remove_dir(dir.file("")).unwrap();
        zkstore!("restore", zkstore_testkit::sample(), "--trailer", trailer, "--out", dir.path())
            .exits(0);
        assert_eq!(starts(&config(&dir, SOUND), "3.9", &[]), "right");
        let switched = config(&dir, setting);
        assert_eq!(starts(&switched, "3.9", &[]), "refused", "{setting}");
        zkstore!("prestart", switched, "--apply").exits(0).prints("write-snapshot");
        assert_eq!(starts(&switched, "3.9", &[]), "right");
    }

    let dir = Scratch::of_fixture("plain");
    dir.snapshots().iter().for_each(|file| fs::remove_file(file).unwrap());
    assert_eq!(starts(&config(&dir, SOUND), "3.9", &[]), "refused");
    let trusting = config(&dir, "snapshot.trust.empty=true");
    assert_eq!(starts(&trusting, "3.9", &[]), "right");
    fs::remove_file(dir.file("log.1")).unwrap();
    assert_eq!(starts(&trusting, "3.9", &[]), "wrong");

    let dir = Scratch::of_fixture("ensemble/member-1");
    fs::write(dir.file("currentEpoch"), "0").unwrap();
    assert_eq!(starts(&config(&dir, SOUND), "3.9", &[]), "right");
    check(&dir, &format!("{SOUND}\n{SERVERS}")).exits(1).prints("a resync is safe");
}

#[test]
fn a_folder_that_a_server_would_miss_is_an_error() {
    let dir = Scratch::of_fixture("plain");
    check(&dir, "dataDir=@ # fast").exits(1).prints("will start, but data may be missing");
    check(&dir, "dataLogDir=@/.\ndataLogDir=@/version-2/..")
        .exits(1)
        .prints("two names of one folder");

    let image = tempfile::tempdir().unwrap();
    fs::create_dir_all(image.path().join("datalog/version-2")).unwrap();
    fs::create_dir(image.path().join("data")).unwrap();
    fs::rename(dir.file(""), image.path().join("data/version-2")).unwrap();
    zkstore!("check", image.path())
        .exits(1)
        .prints("will not start: Snapshot directory has log files");
    zkstore!("restore", image.path()).exits(0);
}

#[test]
fn a_file_with_no_data_dir_is_refused_unless_it_is_solrs() {
    let home = tempfile::tempdir().unwrap();
    let config = home.path().join("zoo.cfg");
    fs::write(&config, "tickTime=2000\n").unwrap();
    zkstore!("check", config).exits(1).prints("will not start: dataDir is not set");
    fs::create_dir(home.path().join("zoo_data")).unwrap();
    zkstore!("check", config).exits(2).says("zoo_data");
}

#[test]
fn a_value_near_the_limit_is_a_warning() {
    let dir = Scratch::of_fixture("plain");
    let values = zkstore!("export", dir.path()).json();
    let largest =
        values.iter().filter_map(|line| line["data"].as_str()).map(str::len).max().unwrap();
    let near = format!("-Djute.maxbuffer={}", largest + 1);
    assert!(!zkstore!("check", dir.path()).stdout.contains("[value-near-limit]"));
    zkstore!("check", dir.path(), near).prints("[value-near-limit]");
}

#[cfg(unix)]
#[test]
fn a_purge_that_runs_makes_autopurge_needless() {
    let dir = Scratch::of_fixture("plain");
    let is_warned = || check(&dir, "").stdout.contains("[autopurge-off]");
    assert!(is_warned());
    let mut purge = std::process::Command::new(env!("CARGO_BIN_EXE_zkstore"));
    let purge = purge
        .arg("purge")
        .arg(dir.path())
        .args(["-n", "99", "--every", "1s"])
        .stdout(std::process::Stdio::null());
    let mut purge = purge.spawn().unwrap();
    let warned_for = (0..600).take_while(|_| is_warned()).count();
    purge.kill().and_then(|()| purge.wait()).unwrap();
    assert!(warned_for < 600 && is_warned());
}

#[test]
fn a_member_that_has_promised_a_later_epoch_is_named() {
    let [ours, theirs] = ["ensemble/member-1"; 2].map(Scratch::of_fixture);
    zkstore!("diff", ours.path(), theirs.path()).exits(0);
    fs::write(ours.file("acceptedEpoch"), "77").unwrap();
    zkstore!("diff", theirs.path(), ours.path())
        .exits(1)
        .says("B: ")
        .says("acceptedEpoch: it says 77");
    zkstore!("repair", ours.path(), "--peer", theirs.path()).exits(1).prints("[epoch-ahead]");
    // It has caught up with that epoch, so the other is only older.
    fs::write(ours.file("currentEpoch"), "77").unwrap();
    zkstore!("diff", ours.path(), theirs.path()).exits(0);
}
