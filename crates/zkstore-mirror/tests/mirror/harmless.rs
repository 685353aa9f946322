use std::fs;
use std::time::{Duration, Instant};

use zkstore_format::{Reader, Zxid};
use zkstore_mirror::{Ensemble, set_history_aside};
use zkstore_testkit::Leader;

use crate::{EPOCH, Stage, TODAY};

#[test]
fn it_has_no_vote_raises_no_epoch_and_sends_no_request() {
    let stage = Stage::new(20, TODAY);
    let (_mirror, mut link) = stage.following(100);
    // A follower would vote for this proposal.
    let mut proposal = Vec::new();
    stage.history.txn(100).encode(&mut proposal);
    assert!(link.send(2, stage.zxid(101), &proposal).ping(stage.zxid(101)));

    let said = Vec::from_iter(link.heard.iter().map(|packet| (packet.kind, packet.zxid)));
    let (start, none) = (Zxid::new(EPOCH, 0), Zxid(u64::MAX));
    assert_eq!(said, [(16, Zxid::ZERO), (18, none), (3, start), (3, start), (5, stage.zxid(101))]);
    assert!(Reader::new(&link.heard[0].data).i64().unwrap() < -(1 << 31), "its id");
    assert_eq!(link.heard[1].data, [0xff; 4], "its epoch");
    assert_eq!(link.heard[4].data, b"", "its sessions");

    drop(link);
    let again = stage.leader.accept(EPOCH);
    assert_eq!((again.heard[0].zxid, &again.heard[1].data[..]), (Zxid::ZERO, &[0xff; 4][..]));
}

#[test]
fn its_id_lasts_as_long_as_its_directory_and_a_copy_has_another() {
    let id_of =
        |stage: &Stage| Reader::new(&stage.leader.accept(EPOCH).heard[0].data).i64().unwrap();
    let (stage, copy) = (Stage::new(23, TODAY), Stage::new(23, TODAY));
    // All that the first release left to mark its directory.
    let marker = |stage: &Stage| stage.dir.path().join("zkstore-mirror");
    let text = "zkstore mirror writes this directory. It is an ordinary dataDir of ZooKeeper.\n";
    fs::write(marker(&stage), text).unwrap();
    let mirror = stage.start();
    let id = id_of(&stage);
    assert_eq!(id_of(&stage), id);
    mirror.close().unwrap();

    // A connection that the closed mirror left in the queue must not be taken for the next one's.
    let leader = Leader::listen();
    let mut stage = Stage { leader, ..stage };
    stage.options.ensemble = Ensemble::at(&stage.leader.address()).unwrap();
    set_history_aside(&stage.options).unwrap();
    let _mirror = stage.start();
    assert_eq!(id_of(&stage), id);

    fs::copy(marker(&stage), marker(&copy)).unwrap();
    let time = marker(&stage).metadata().unwrap().modified().unwrap();
    fs::File::options().write(true).open(marker(&copy)).unwrap().set_modified(time).unwrap();
    let _other = copy.start();
    assert_ne!(id_of(&copy), id);
}

#[test]
fn it_hangs_up_when_it_cannot_write_and_then_goes_on_with_nothing_lost() {
    let mut stage = Stage::new(21, TODAY);
    stage.options.backlog_bytes = 4000;
    let (mirror, mut link) = stage.following(20);
    // A reader that does not return keeps the mirror from writing.
    let answers = mirror.read(|_| {
        (20..300).all(|index| link.inform(stage.txns(index..index + 1)).ping(Zxid::ZERO))
    });
    assert!(!answers.unwrap());

    let mut link = stage.leader.accept(EPOCH);
    let next = (20..300).find(|&count| Some(stage.zxid(count).previous()) == link.position());
    let next = next.unwrap();
    link.diff().inform(stage.txns(next - 1..next + 5)).up_to_date();
    stage.reaches(&mirror, next + 5);
}

#[test]
fn it_waits_longer_after_each_attempt_that_made_a_leader_work_for_nothing() {
    let stage = Stage::new(22, TODAY);
    let (_mirror, started) = (stage.start(), Instant::now());
    (0..4).for_each(|_| drop(stage.leader.accept(EPOCH)));
    assert!(started.elapsed() >= Duration::from_millis(250 + 500));
}
