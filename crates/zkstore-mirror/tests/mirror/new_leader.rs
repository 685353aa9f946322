//! An old release counts a whole greeting towards its epoch, so none may come before it has chosen.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use tempfile::NamedTempFile;
use zkstore_mirror::Ensemble;
use zkstore_testkit::{Leader, Link};

use crate::{EPOCH, OLD, Stage, TODAY};

fn has_whole_greeting(stream: &TcpStream) -> bool {
    let mut bytes = [0; 4096];
    let len = stream.peek(&mut bytes).unwrap();
    let data_len = i32::from_be_bytes(bytes[12..16].try_into().unwrap()) as usize;
    len >= 16 + data_len + 4
}

fn answer(client_port: &Leader, text: &str) {
    let (mut stream, mut word) = (client_port.connection(), [0; 4]);
    stream.read_exact(&mut word).unwrap();
    assert_eq!(&word, b"srvr");
    stream.write_all(text.as_bytes()).unwrap();
}

fn port_of(listener: &Leader) -> String {
    listener.address().split_once(':').unwrap().1.to_owned()
}

impl Stage {
    /// Has the mirror follow to 100, and then makes another member the leader.
    fn after_election(mut self, test: impl FnOnce(&Stage) -> Link) {
        let (next, config) = (Leader::listen(), NamedTempFile::new().unwrap());
        let name_only = |leader: &Leader| {
            let text = format!("standaloneEnabled=false\nserver.1={}:1\n", leader.address());
            std::fs::write(&config, text).unwrap();
        };
        name_only(&self.leader);
        self.options.ensemble = Ensemble::from_zoo_cfg(config.path()).unwrap();
        let (mirror, link) = self.following(100);
        name_only(&next);
        self.leader = next;
        drop(link);
        let mut link = test(&self);
        link.diff().inform(self.txns(99..110)).up_to_date();
        self.reaches(&mirror, 110);
    }
}

#[test]
fn with_no_digests_it_waits_until_the_leader_has_outlived_its_own_deadline() {
    Stage::new(50, OLD).after_election(|stage| {
        let (held, silent) = (stage.leader.connection(), stage.leader.connection());
        sleep(Duration::from_secs(1));
        assert!(!has_whole_greeting(&held) && !has_whole_greeting(&silent));
        // This leader gives up, so it closes both. The next one closes only the silent one.
        drop((held, silent));
        // The mirror asks whether that was about SASL, or a client port.
        (0..2).for_each(|_| stage.leader.connection().read_exact(&mut [0; 4]).unwrap());
        let (held, silent) = (stage.leader.connection(), stage.leader.connection());
        sleep(Duration::from_millis(500));
        assert!(!has_whole_greeting(&held));
        drop(silent);
        Link::greet(held, EPOCH)
    });
}

#[test]
fn with_digests_it_greets_at_once() {
    Stage::new(51, TODAY).after_election(|stage| {
        let link = stage.leader.accept(EPOCH);
        assert_eq!(link.heard[0].data.len(), 20, "it was not held back");
        link
    });
}

#[test]
fn a_client_port_tells_when_to_greet_until_it_has_named_a_later_release() {
    for (release, counts) in
        [("3.4.12", true), ("3.4.13", false), ("3.5.3", true), ("3.5.4", false)]
    {
        let (mut stage, client_port) = (Stage::new(52, OLD), Leader::listen());
        let (config, port) = (NamedTempFile::new().unwrap(), port_of(&client_port));
        let client =
            if counts { format!("\nclientPort={port}") } else { format!(";0.0.0.0:{port}") };
        let server = format!("server.1={}:1{client}", stage.leader.address());
        std::fs::write(&config, format!("standaloneEnabled=false\n{server}\n")).unwrap();
        stage.options.ensemble = Ensemble::from_zoo_cfg(config.path()).unwrap();

        let _mirror = stage.start();
        for asks in [true, counts] {
            let held = stage.leader.connection();
            if asks {
                for _ in 0..3 {
                    answer(
                        &client_port,
                        "This ZooKeeper instance is not currently serving requests\n",
                    );
                    assert!(!has_whole_greeting(&held));
                }
                answer(
                    &client_port,
                    &format!("Zookeeper version: {release}-beta, built\nMode: leader\n"),
                );
            }
            let link = Link::greet(held, EPOCH);
            assert_eq!(link.heard[0].data.len() > 20, asks, "{release}");
        }
    }
}
