//! `undo`, as far as it needs no server.

use std::fs;
use std::io::Write;
use std::net::TcpListener;

use zkstore_testkit::{Scratch, sample};

use crate::run::zkstore;

#[test]
fn the_suggested_point_brings_the_node_back_with_its_stat_into_a_new_epoch() {
    let (source, folder) = (Scratch::copy_of(&sample()), tempfile::tempdir().unwrap());
    let (dir, new, before) = (source.path(), folder.path().join("new"), source.contents());
    zkstore!("undo", dir, "/app/config", "--out", new).exits(2).says("add --at 0xb5");
    assert!(!new.exists());

    let lines = zkstore!("undo", dir, "/app", "--at", "b5", "--out", new, "--json").exits(0).json();
    let action =
        |path: &str| lines.iter().find(|line| line["path"] == path).unwrap()["action"].clone();
    assert_eq!([action("/app/config"), action("/app/last-cleanup")], ["create", "keep"]);
    assert_eq!(lines.last().unwrap()["zxid"], "0x100000000");
    let stat = |run: crate::run::Run| run.exits(0).json();
    assert_eq!(
        stat(zkstore!("stat", new, "/app/config", "--json")),
        stat(zkstore!("stat", dir, "/app/config", "--at", "b5", "--json"))
    );
    zkstore!("get", new, "/app/last-cleanup").exits(0).prints("cleanup.sh");
    zkstore!("check", new).exits(0);
    assert_eq!(source.contents(), before);
}

#[test]
fn a_wrong_path_or_point_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let new = folder.path().join("new");
    zkstore!("undo", sample(), "/app/config", "--at", "b6", "--out", new)
        .exits(1)
        .says("leave out --at");
    zkstore!("undo", sample(), "/nowhere", "--out", new).exits(2).says("no deletion");
    zkstore!("undo", sample(), "/zookeeper", "--at", "b5", "--out", new)
        .exits(2)
        .says("belong to the server");
    zkstore!("undo", sample(), "/app", "--at", "b5", "--to", "/a//b", "--out", new)
        .exits(2)
        .says("empty name");
    zkstore!("undo", sample(), "/app", "--at", "b5").exits(2).says("--server");
    assert!(!new.exists());
}

#[test]
fn a_port_that_is_no_server_is_named_and_no_secret_is_shown() {
    let (listener, folder) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
    let (address, logins) =
        (listener.local_addr().unwrap().to_string(), folder.path().join("logins"));
    let undo = || {
        zkstore!(
            "undo",
            sample(),
            "/app",
            "--at",
            "b5",
            "--server",
            address,
            "--apply",
            "--auth-file",
            logins
        )
        .exits(2)
    };
    undo().says("cannot read");
    fs::write(&logins, "digest:hunter2").unwrap();
    assert!(!undo().says("line 1").stderr.contains("hunter2"));

    fs::write(&logins, "digest:me:hunter2").unwrap();
    std::thread::scope(|scope| {
        let web_server = scope.spawn(|| {
            let (mut stream, _) = listener.accept().unwrap();
            stream.write_all(b"HTTP/1.1 400 Bad Request\r\n").map(|()| stream)
        });
        let run = undo().says(&address).says("not one of a ZooKeeper").says("nothing was written");
        assert!(!run.stderr.contains("hunter2") && web_server.join().unwrap().is_ok());
    });
}
