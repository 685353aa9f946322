//! The forms of DIR that are directories.

use std::fs;

use tempfile::tempdir;

use super::{copy_split, gives_split_state};
use crate::run::{Run, command, zkstore};

#[test]
fn the_layouts_of_images_are_found_past_lost_and_found() {
    for (data, logs) in [("data", "datalog"), ("data", "log"), ("", "datalog")] {
        let root = tempdir().unwrap();
        copy_split(&root.path().join(data), &root.path().join(logs));
        fs::create_dir(root.path().join(data).join("lost+found")).unwrap();
        gives_split_state(zkstore!("export", root.path()));
    }
}

#[test]
fn logs_nearby_are_pointed_out_and_not_guessed_at() {
    let root = tempdir().unwrap();
    copy_split(root.path(), &root.path().join("txlog"));
    zkstore!("purge", root.path(), "-n3").exits(1).says("txlog").says("--log-dir");

    let (data, logs) = (root.path().join("data"), root.path().join("log"));
    copy_split(&data, &logs);
    Run::of(command().current_dir(data).args(["export", "."])).exits(1).says("--log-dir");
}

#[test]
fn an_empty_version_2_left_by_zookeepers_tools_hides_nothing() {
    let root = tempdir().unwrap();
    let (data, logs) = (root.path().join("data"), root.path().join("datalog"));
    copy_split(&data, &logs);
    fs::create_dir(root.path().join("version-2")).unwrap();
    fs::create_dir(data.join("version-2/version-2")).unwrap();
    gives_split_state(zkstore!("export", root.path()));
    gives_split_state(zkstore!("export", data.join("version-2"), "--log-dir", logs));
}

#[test]
#[cfg(unix)]
fn version_2_may_be_a_link() {
    let root = tempdir().unwrap();
    let (real, data) = (root.path().join("volume"), root.path().join("data"));
    copy_split(&real, &root.path().join("datalog"));
    fs::create_dir(&data).unwrap();
    std::os::unix::fs::symlink(real.join("version-2"), data.join("version-2")).unwrap();
    zkstore!("purge", root.path(), "-n3").exits(0).prints("snapshot.0");
    gives_split_state(zkstore!("export", root.path()));
}
