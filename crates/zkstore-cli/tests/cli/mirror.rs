//! `zkstore mirror` beside a leader that the test plays.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use zkstore_testkit::{History, Leader, Link, Model, Scratch, Style};

use crate::run::{Run, json_lines, zkstore};

const EPOCH: u32 = 1000;

struct Running(Child);

impl Running {
    fn start(leader: &Leader, out: &Path, options: &[&str]) -> Running {
        let mut command = Command::new(env!("CARGO_BIN_EXE_zkstore"));
        command.args(["mirror", &leader.address(), "--json", "--out"]).arg(out).args(options);
        Running(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    /// Gives it `tree`, waits until it says that it follows, and sends SIGTERM.
    fn take(mut self, leader: &Leader, tree: &Model) -> Run {
        let _link = self.follow(leader, tree);
        kill_process(Pid::from_child(&self.0), Signal::TERM).unwrap();
        self.end()
    }

    fn follow(&mut self, leader: &Leader, tree: &Model) -> Link {
        let mut link = leader.accept(EPOCH);
        link.snap(tree.zxid, tree).up_to_date();
        let mut line = String::new();
        BufReader::new(self.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let status = &json_lines(&line)[0];
        assert_eq!(status["kind"], "mirror");
        assert_eq!(status["following"], leader.address());
        link
    }

    fn end(self) -> Run {
        Run::from(self.0.wait_with_output().unwrap())
    }
}

/// Makes `out` a mirror of `tree`.
pub(crate) fn mirror_of(tree: &Model, out: &Path) -> Run {
    let leader = Leader::listen();
    Running::start(&leader, out, &[]).take(&leader, tree)
}

#[test]
fn it_keeps_its_copy_from_an_emptied_ensemble_until_it_is_told_to_follow() {
    let history = History::random(1, 100, Style { digests: true, epochs: true });
    let (leader, dir) = (Leader::listen(), tempfile::tempdir().unwrap());
    assert_eq!(mirror_of(history.last(), dir.path()).exits(0).stderr, "");
    let before = zkstore!("export", dir.path()).exits(0).stdout;
    zkstore!("check", dir.path()).exits(0);

    let emptied = Model { zxid: zkstore::Zxid::new(EPOCH, 0), ..Model::fresh() };
    // The flag does not cover what happens after it has followed.
    let mut refusing = Running::start(&leader, dir.path(), &["--accept-new-history"]);
    drop(refusing.follow(&leader, history.last()));
    leader.accept(EPOCH).snap(emptied.zxid, &emptied).up_to_date().ping(emptied.zxid);
    refusing
        .end()
        .exits(1)
        .says("no longer has this mirror's history")
        .says("--accept-new-history");
    assert_eq!(zkstore!("export", dir.path()).exits(0).stdout, before);

    let accepting = Running::start(&leader, dir.path(), &["--accept-new-history"]);
    let mut first = leader.accept(EPOCH);
    first.snap(emptied.zxid, &emptied).up_to_date();
    accepting.take(&leader, &emptied).exits(0).says("the old history is now in");
    let kept = fs::read_dir(dir.path().join("set-aside")).unwrap().next().unwrap().unwrap().path();
    assert_eq!(zkstore!("export", kept).exits(0).stdout, before);
    assert_eq!(zkstore!("restore", dir.path(), "--json").exits(0).json()[0]["nodes"], 4);
}

#[test]
fn a_client_port_and_a_standalone_server_are_named() {
    for (mode, saying) in [("follower", "is a client port"), ("standalone", "standalone server")] {
        let (port, dir) = (Leader::listen(), tempfile::tempdir().unwrap());
        let running = Running::start(&port, dir.path(), &[]);
        // A server hangs up on all but a four-letter word.
        loop {
            let (mut connection, mut word) = (port.connection(), [0; 4]);
            connection.read_exact(&mut word).unwrap();
            if &word == b"srvr" {
                write!(connection, "Zookeeper version: 3.9.4\nMode: {mode}\n").unwrap();
                break;
            }
        }
        running.end().exits(2).says(saying);
    }
}

#[test]
fn what_cannot_be_followed_is_refused_before_anything_is_written() {
    let dir = tempfile::tempdir().unwrap();
    let (config, out) = (dir.path().join("zoo.cfg"), dir.path().join("out"));
    let members = "server.1=127.0.0.1:1:2\nserver.2=127.0.0.1:3:4\n";
    for (text, saying) in [
        ("dataDir=/data\n".to_owned(), "standalone server"),
        ("server.1=127.0.0.1:1\n".to_owned(), "host:port:port"),
        ("dynamicConfigFile=missing\n".to_owned(), "dynamicConfigFile"),
        (format!("{members}autopurge.purgeInterval=often\n"), "autopurge.purgeInterval"),
        (format!("{members}sslQuorum=true\n"), "--tls-ca"),
    ] {
        fs::write(&config, text).unwrap();
        zkstore!("mirror", config, "--out", out).exits(2).says(saying);
    }
    zkstore!("mirror", "127.0.0.1", "--out", out).exits(2).says("port");
    fs::write(dir.path().join("zoo.cfg.dynamic"), members).unwrap();
    fs::write(&config, "dynamicConfigFile=/on/another/host/zoo.cfg.dynamic\nsslQuorum=true\n")
        .unwrap();
    zkstore!("mirror", config, "--out", out).exits(2).says("--tls-ca");
    assert!(!out.exists());

    let server = Scratch::of_fixture("plain");
    zkstore!("mirror", "127.0.0.1:1", "--out", server.path()).exits(2).says("not a mirror's");
}
