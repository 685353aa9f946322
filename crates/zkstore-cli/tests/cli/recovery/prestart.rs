//! `prestart`. Full disks and real servers are in the conformance checks.

use std::fs;
use std::path::{Path, PathBuf};

use zkstore_testkit::{Scratch, fixture, flip_bit, overwrite, sample};

use super::preflight::{SERVERS, SOUND, config};
use crate::run::{Run, command, expected_state, zkstore};

fn member(dir: &Scratch, lines: &str) -> PathBuf {
    fs::write(dir.path().join("myid"), "1").unwrap();
    config(dir, &format!("{SOUND}\n{SERVERS}\n{lines}"))
}

/// Asserts that it prints one line, and changes nothing.
#[track_caller]
fn is_ready(dir: &Scratch, config: &Path) {
    let before = dir.contents();
    let with_ttl = "-Dzookeeper.extendedTypesEnabled=true";
    let run = zkstore!("prestart", config, with_ttl, "--apply", "--peer", "/no/such/peer")
        .exits(0)
        .says_nothing();
    assert_eq!(run.stdout.lines().count(), 1, "{run:?}");
    assert!(dir.contents() == before);
}

/// Asserts that it gives a cause and a hint that Kubernetes can show, and changes nothing.
#[track_caller]
fn refusal(dir: &Scratch, config: &Path) -> Run {
    let before = dir.contents();
    let run = zkstore!("prestart", config, "--apply").exits(1);
    assert!(
        run.stdout.is_empty() && run.stderr.lines().count() == 2 && run.stderr.len() < 2048,
        "{run:?}"
    );
    assert!(dir.contents() == before);
    run
}

#[track_caller]
fn has_plain_state(config: &Path) {
    assert!(zkstore!("export", config).exits(0).json() == expected_state(&fixture("plain")));
}

#[test]
fn a_healthy_or_a_new_volume_is_left_alone() {
    let dir = Scratch::of_fixture("plain");
    is_ready(&dir, &config(&dir, ""));

    let new = tempfile::tempdir().unwrap();
    let config = new.path().join("zoo.cfg");
    let folders = format!("dataDir={0}/data\ndataLogDir={0}/logs", new.path().display());
    fs::write(&config, format!("{folders}\n{SOUND}\n{SERVERS}")).unwrap();
    zkstore!("prestart", config, "--apply").exits(0).prints("once its myid has been written");
    assert_eq!(fs::read_dir(new.path()).unwrap().count(), 1);
}

#[test]
fn a_server_that_has_had_no_client_is_ready_unless_its_log_folder_is_gone() {
    let dir = Scratch::of_fixture("plain");
    dir.logs().iter().for_each(|log| fs::remove_file(log).unwrap());
    refusal(&dir, &config(&dir, "")).says("is mounted");
    dir.snapshots()[1..].iter().for_each(|file| fs::remove_file(file).unwrap());
    is_ready(&dir, &config(&dir, ""));
    refusal(&dir, &config(&dir, "datalogDir=@/wal")).says("dataLogDir");
    fs::create_dir(dir.path().join("wal")).unwrap();
    refusal(&dir, &config(&dir, "dataLogDir=@/wal")).says("is mounted");
}

#[test]
fn data_under_another_name_is_no_new_volume() {
    let dir = Scratch::empty();
    fs::copy(fixture("plain").join("data/version-2/log.1"), dir.file("old-log.1")).unwrap();
    zkstore!("prestart", config(&dir, ""), "--apply").exits(0).prints("rename").prints("25 nodes");
}

#[test]
fn it_moves_and_mends_in_one_run() {
    let dir = Scratch::of_fixture("plain");
    flip_bit(&dir.logs().pop().unwrap(), 55, 2);
    fs::write(dir.file("currentEpoch"), "").unwrap();
    let (config, before) = (member(&dir, "dataLogDir=@/wal"), dir.contents());
    zkstore!("prestart", config)
        .exits(0)
        .prints("move")
        .prints("correct")
        .prints("Nothing was changed");
    assert!(dir.contents() == before);

    let mut actions = zkstore!("prestart", config, "--apply", "--json").exits(0).column("action");
    actions.dedup();
    assert_eq!(actions, ["move", "correct", "write-epoch"]);
    has_plain_state(&config);
    is_ready(&dir, &config);
}

#[test]
fn two_files_of_one_name_need_a_person_unless_they_are_the_same() {
    let dir = Scratch::of_fixture("plain");
    let (config, twin) = (config(&dir, "dataLogDir=@/wal"), dir.path().join("wal/version-2/log.1"));
    fs::create_dir_all(twin.parent().unwrap()).unwrap();
    fs::copy(&dir.logs()[1], &twin).unwrap();
    refusal(&dir, &config).says("is another file");
    fs::copy(dir.file("log.1"), &twin).unwrap();
    fs::hard_link(&dir.logs()[1], twin.with_file_name(dir.logs()[1].file_name().unwrap())).unwrap();
    zkstore!("prestart", config, "--apply").exits(0);
    has_plain_state(&config);
}

#[test]
fn what_would_be_lost_comes_from_an_archive_or_stops_it() {
    let (dir, archive) = (Scratch::of_fixture("plain"), tempfile::tempdir().unwrap());
    let url = format!("file://{}", archive.path().display());
    zkstore!("archive", dir.path(), "--to", url).exits(0);
    overwrite(&dir.logs().pop().unwrap(), 60, b"garbled");
    let refused = refusal(&dir, &config(&dir, "")).says("log-damaged").says("--peer");
    assert!(!refused.stderr.contains("--resync"));
    let config = member(&dir, "");
    refusal(&dir, &config).says("--resync --apply");

    zkstore!("prestart", config, "--apply", "--peer", "/gone", "--peer", url)
        .exits(0)
        .prints("fill")
        .says("/gone");
    has_plain_state(&config);
}

#[test]
fn a_lone_server_whose_logs_have_lost_their_end_gets_all_that_the_peer_has() {
    let dir = Scratch::copy_of(&sample());
    ["log.a4", "log.c5"].iter().for_each(|name| fs::remove_file(dir.file(name)).unwrap());
    zkstore!("prestart", config(&dir, ""), "--apply", "--peer", sample())
        .exits(0)
        .prints("at 0xd3.");
}

#[test]
fn nothing_is_mended_for_a_server_that_its_settings_stop() {
    let dir = Scratch::of_fixture("plain");
    flip_bit(&dir.logs().pop().unwrap(), 55, 2);
    refusal(&dir, &config(&dir, "tickTime=0"))
        .says("line 2: tickTime must not be 0")
        .says("zkstore check");
    refusal(&dir, &config(&dir, &format!("{SOUND}\n{SERVERS}"))).says("myid");
    zkstore!("prestart", dir.path()).exits(2).says("is not a zoo.cfg");
}

#[cfg(target_os = "linux")]
#[test]
fn it_changes_nothing_beside_a_running_server() {
    let dir = Scratch::of_fixture("plain");
    let _server = fs::File::options().append(true).open(dir.logs().pop().unwrap()).unwrap();
    let (config, logs) = (config(&dir, "dataLogDir=@/wal"), dir.logs());
    zkstore!("prestart", config, "--apply", "--server-stopped").exits(1).says("a server is using");
    assert_eq!(dir.logs(), logs);
}

/// Its paths are moved into a temporary folder, and its bucket becomes a folder there.
#[test]
fn the_kubernetes_example_has_commands_that_work_in_both_layouts() {
    let example =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../packaging/kubernetes/zookeeper.yaml");
    let example = fs::read_to_string(example).unwrap();
    let settings = example.lines().skip_while(|line| !line.ends_with("zoo.cfg: |")).skip(1);
    let settings = Vec::from_iter(settings.map_while(|line| line.strip_prefix("    ")));
    for is_bitnami in [false, true] {
        let root = tempfile::tempdir().unwrap();
        let (mut text, mut folders) = (String::new(), Vec::new());
        for [before, line] in settings.array_windows() {
            let Some((key, folder)) = line.split_once("=/") else {
                text += &format!("{line}\n");
                continue;
            };
            let folder =
                before.strip_prefix("# Bitnami: /").filter(|_| is_bitnami).unwrap_or(folder);
            folders.push(root.path().join(folder));
            text += &format!("{key}={}\n", root.path().join(folder).display());
        }
        let config = root.path().join("zoo.cfg");
        fs::write(&config, text).unwrap();
        let run = |name: &str| {
            let line =
                example.lines().find_map(|line| line.split_once(&format!("[zkstore, {name}, ")));
            let line = line
                .unwrap()
                .1
                .replace(['"', ']'], "")
                .replace("/conf/zoo.cfg", config.to_str().unwrap());
            // One round of each sidecar will do.
            let line = line.replace("--follow, ", "").replace("--every, 1h, ", "");
            let line = line.replace("s3://backups", &format!("file://{}", root.path().display()));
            Run::of(command().arg(name).args(line.split(", "))).exits(0)
        };
        run("prestart").prints("no data yet");
        zkstore!("restore", sample(), "--into", config, "--myid", "1", "--apply").exits(0);
        assert!(
            folders.len() == 2 && folders.iter().all(|folder| folder.join("version-2").is_dir())
        );
        run("prestart").prints("at 0xd3");
        run("archive");
        run("purge");
    }
}

#[test]
fn a_data_dir_that_is_one_level_too_deep_is_no_new_volume() {
    let dir = Scratch::of_fixture("plain");
    refusal(&dir, &config(&dir, "dataDir=@/version-2")).says("the folder above");
}

#[test]
fn it_warns_of_what_it_had_to_assume() {
    let dir = Scratch::of_fixture("plain");
    fs::write(dir.path().join("myid"), "2").unwrap();
    zkstore!("prestart", config(&dir, "")).exits(0).says("runs alone").says("extendedTypesEnabled");
}
