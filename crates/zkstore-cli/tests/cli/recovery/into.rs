//! `restore --into`, and `repair --resync`.

use std::fs;
use std::path::PathBuf;

use zkstore_testkit::{Scratch, fixture, sample};

use super::preflight::{SERVERS, SOUND, config};
use crate::run::{Run, command, expected_state, zkstore};

fn member(dir: &Scratch, lines: &str) -> PathBuf {
    config(dir, &format!("{SOUND}\n{SERVERS}\n{lines}"))
}

fn text_of(path: PathBuf) -> String {
    fs::read_to_string(path).unwrap().trim().to_owned()
}

#[test]
fn the_old_data_is_kept_and_the_member_stays_itself() {
    let (dir, source) = (Scratch::of_fixture("ensemble/member-1"), Scratch::of_fixture("plain"));
    fs::write(source.path().join("myid"), "3").unwrap();
    fs::write(dir.path().join("myid"), "2").unwrap();
    fs::write(dir.file("acceptedEpoch"), "9").unwrap();
    let (config, old) = (member(&dir, ""), zkstore!("export", dir.path()).json());
    let before = dir.contents();
    zkstore!("restore", source.path(), "--into", config).exits(0).prints("Nothing was changed");
    assert!(dir.contents() == before);

    zkstore!("restore", source.path(), "--into", config, "--apply")
        .exits(0)
        .prints("version-2.old-1")
        .prints("has accepted epoch 9");
    assert!(zkstore!("export", config).says_nothing().json() == expected_state(&fixture("plain")));
    assert!(zkstore!("export", dir.path().join("version-2.old-1")).json() == old);
    assert_eq!([dir.path().join("myid"), dir.file("acceptedEpoch")].map(text_of), ["2", "9"]);
    zkstore!("check", config).exits(0);
}

#[test]
fn a_new_host_needs_a_myid_that_is_in_the_list() {
    let dir = Scratch::empty();
    let config = member(&dir, "dataDir=@/new/data\ndataLogDir=@/new/logs");
    zkstore!("restore", sample(), "--into", config, "--apply").exits(2).says("--myid");
    zkstore!("restore", sample(), "--into", config, "--myid", "4", "--apply")
        .exits(2)
        .says("[1, 2, 3]");
    assert!(!dir.path().join("new").exists());
    zkstore!("restore", sample(), "--into", config, "--myid", "3", "--apply").exits(0);
    assert_eq!(text_of(dir.path().join("new/data/myid")), "3");
    zkstore!("prestart", config).exits(0).prints("at 0xd3");
}

#[test]
fn an_interrupted_rollback_of_a_servers_own_data_stops_a_start_and_is_done_again() {
    let dir = Scratch::copy_of(&sample());
    let (config, incoming) = (config(&dir, SOUND), dir.path().join("zkstore-incoming-1"));
    zkstore!("restore", config, "--at", "0x50", "--out", incoming).exits(0);
    fs::rename(dir.file(""), dir.path().join("version-2.old-1")).unwrap();
    zkstore!("prestart", config, "--apply").exits(1).says("restore-unfinished");

    zkstore!("restore", config, "--at", "0x60", "--into", config, "--apply")
        .exits(0)
        .prints("new epoch");
    let nodes = |path: PathBuf, at: &[&str]| {
        let run = Run::of(command().arg("export").arg(path).args(at));
        run.exits(0).json().split_off(1)
    };
    assert!(nodes(config, &[]) == nodes(sample(), &["--at", "0x60"]));
    assert!(nodes(dir.path().join("version-2.old-1"), &[]) == nodes(sample(), &[]));
    assert!(!incoming.exists());
}

#[test]
fn a_state_that_the_server_cannot_read_is_not_put_in_place() {
    let dir = Scratch::copy_of(&sample());
    let (config, before) = (config(&dir, "clientPort=1"), dir.contents());
    let tiny_buffer = ["-Djute.maxbuffer=1", "--server-version=3.4.5", "--convert"];
    let mut restore = command();
    restore
        .arg("restore")
        .arg(fixture("plain"))
        .arg("--into")
        .arg(config)
        .arg("--apply")
        .args(tiny_buffer);
    Run::of(&mut restore).exits(1).says("nothing was changed");
    assert!(dir.contents() == before && !dir.path().join("zkstore-incoming-1").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn it_refuses_beside_a_running_server() {
    let dir = Scratch::of_fixture("ensemble/member-1");
    let _server = fs::File::options().append(true).open(dir.logs().pop().unwrap()).unwrap();
    fs::write(dir.path().join("myid"), "1").unwrap();
    let (config, before) = (member(&dir, ""), dir.contents());
    zkstore!("restore", sample(), "--into", config, "--apply", "--server-stopped")
        .exits(1)
        .says("a server is using");
    zkstore!("repair", config, "--resync", "--apply").exits(1).says("a server is using");
    assert!(dir.contents() == before);
}

#[cfg(unix)]
#[test]
fn links_stay_links_and_the_files_go_to_the_servers_user() {
    use std::os::unix::fs::{MetadataExt, chown, symlink};
    let (dir, home) = (Scratch::copy_of(&sample()), Scratch::empty());
    fs::remove_dir(home.file("")).unwrap();
    symlink(dir.path().join("version-2"), home.path().join("version-2")).unwrap();
    fs::write(dir.path().join("id"), "replace this").unwrap();
    symlink(dir.path().join("id"), home.path().join("myid")).unwrap();
    let _ = chown(home.path(), Some(4242), Some(4243));
    zkstore!("restore", fixture("plain"), "--into", member(&home, ""), "--myid", "2", "--apply")
        .exits(0);
    assert_eq!(text_of(dir.path().join("id")), "2");
    assert!(
        home.path().join("version-2").is_symlink() && dir.path().join("version-2.old-1").is_dir()
    );
    let owner = |path: PathBuf| path.metadata().map(|it| (it.uid(), it.gid())).unwrap();
    assert_eq!(owner(dir.snapshots().remove(0)), owner(home.path().into()));
}

#[test]
fn only_a_member_is_emptied_for_a_resync() {
    let dir = Scratch::of_fixture("ensemble/member-1");
    let before = dir.snapshots();
    zkstore!("repair", config(&dir, SOUND), "--resync", "--apply").exits(1).says("standalone");
    let only_voter = config(&dir, &format!("{SOUND}\nserver.1=a:1:2\nstandaloneEnabled=false"));
    zkstore!("repair", only_voter, "--resync", "--apply").exits(1).says("the only voter");
    zkstore!("repair", member(&dir, ""), "--resync").exits(0).prints("Nothing was changed");
    assert_eq!(dir.snapshots(), before);
    zkstore!("repair", member(&dir, ""), "--resync", "--apply").exits(0);
    zkstore!("prestart", member(&dir, "")).exits(0).prints("no data yet");
    zkstore!("restore", dir.path().join("version-2.old-1")).exits(0);
}

#[cfg(unix)]
#[test]
fn private_data_is_replaced_by_private_data() {
    use std::os::unix::fs::PermissionsExt;
    let dir = Scratch::copy_of(&sample());
    let set =
        |path: PathBuf, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    set(dir.path().into(), 0o755);
    set(dir.file(""), 0o700);
    let source = Scratch::of_fixture("plain");
    set(source.path().into(), 0o755);
    zkstore!("restore", source.path(), "--into", config(&dir, SOUND), "--apply").exits(0);
    let mode = |path: PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([dir.file(""), dir.snapshots().remove(0)].map(mode), [0o700, 0o600]);

    set(dir.path().into(), 0o700);
    zkstore!("restore", sample(), "--into", config(&dir, SOUND), "--user", "4242", "--apply")
        .exits(1)
        .says("may not enter");
}

#[test]
fn a_folder_that_cannot_be_moved_aside_is_refused_beforehand() {
    let dir = Scratch::copy_of(&sample());
    let (config, before) = (config(&dir, "dataLogDir=@/version-2/wal"), dir.contents());
    zkstore!("restore", fixture("plain"), "--into", config, "--apply")
        .exits(2)
        .says("cannot be moved aside");
    assert!(dir.contents() == before);
}
