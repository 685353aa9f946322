//! The guard against a running server, which these tests play by opening a file.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::fs::{self, File};

use tempfile::TempDir;
use zkstore_fs::{Error, Layout, Takeover, require_stopped};

fn directory(names: &[&str]) -> (TempDir, Layout) {
    let dir = tempfile::tempdir().unwrap();
    let layout = Layout::new(dir.path(), None);
    fs::create_dir(layout.log_dir()).unwrap();
    names.iter().for_each(|name| fs::write(layout.log_dir().join(name), "").unwrap());
    (dir, layout)
}

fn write_to(layout: &Layout, name: &str) -> File {
    File::options().append(true).create(true).open(layout.log_dir().join(name)).unwrap()
}

#[test]
fn any_open_log_refuses_whatever_the_user_says() {
    for names in [&["log.1"][..], &["log.1", "log.5", "log.9"]] {
        let (_dir, layout) = directory(names);
        let server = write_to(&layout, "log.1");
        assert!(matches!(require_stopped(&layout), Err(Error::ServerRunning { .. })));
        assert!(matches!(Takeover::begin(&layout, true), Err(Error::ServerRunning { .. })));
        drop(server);
        let _reader = File::open(layout.log_dir().join("log.1")).unwrap();
        require_stopped(&layout).unwrap();
    }
}

#[test]
fn a_server_that_begins_to_write_later_stops_the_next_change() {
    let (_dir, layout) = directory(&["log.1"]);
    let (takeover, old) = (Takeover::begin(&layout, true).unwrap(), layout.log_dir().join("log.1"));
    takeover.check_before_changing(&old).unwrap();
    let _server = write_to(&layout, "log.5");
    assert!(matches!(takeover.check_before_changing(&old), Err(Error::ServerRunning { .. })));
}

#[test]
fn a_doubt_refuses_unless_the_user_settles_it() {
    let (dir, layout) = directory(&["log.1"]);
    fs::write(dir.path().join("zookeeper_server.pid"), std::process::id().to_string()).unwrap();
    assert!(matches!(require_stopped(&layout), Err(Error::ServerUnknown { .. })));
    assert!(matches!(Takeover::begin(&layout, false), Err(Error::ServerUnknown { .. })));
    Takeover::begin(&layout, true).unwrap();
}
