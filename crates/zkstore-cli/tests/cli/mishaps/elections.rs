//! What a member's files look like once a new leader has sent it a tree.

use tempfile::tempdir;
use zkstore::format::snapshot::{SnapshotDigest, Trailer};
use zkstore::format::{Create, CreateKind, Op, SetData, Txn, TxnDigest, TxnHeader, Zxid};
use zkstore_testkit::{History, log_bytes, snapshot_bytes};

use super::*;

const COMMITTED: u32 = 10;

struct Election {
    /// How many changes the member has logged that the new leader lacks.
    dropped: u32,
    /// The time between two changes.
    step_ms: i64,
    /// How long the old leader was paused before it logged the last of those changes.
    pause_ms: i64,
    /// The snapshot's name. With the counter 0, it holds no transaction of its epoch.
    sent_at: Zxid,
    /// Whether the new epoch has left no mark on the snapshot, not even in its trailer.
    is_idle_until_sent: bool,
    /// The first transaction that the member logs afterwards, if that is of a still later epoch.
    resumes_at: Option<Zxid>,
    /// Whether it goes on in the same log, as a member does that was not restarted.
    keeps_its_log: bool,
    has_digests: bool,
}

const ORDINARY: Election = Election {
    dropped: 1,
    step_ms: 5,
    pause_ms: 0,
    sent_at: Zxid(0x2_0000_0001),
    is_idle_until_sent: false,
    resumes_at: None,
    keeps_its_log: false,
    has_digests: true,
};

impl Election {
    /// The member's files, and the state of the ensemble.
    fn directory(&self) -> (Scratch, Model) {
        let (dir, mut state) = (Scratch::empty(), Model::fresh());
        self.write_snapshot(&dir, &state);
        let acl = state.nodes[&b""[..]].acl.clone().unwrap();
        let create = |path, parent_cversion| {
            let kind = CreateKind::Create { ephemeral: false };
            Op::Create(Create { path, data: None, acl: acl.as_acl(), kind, parent_cversion })
        };

        let ops = [create(b"/old", Some(1)), create(b"/new", Some(2))];
        let mut ops = ops.into_iter().chain((1..).map(|version| set(b"/old", version)));
        let mut log = |state: &mut Model, counter| {
            self.apply(state, Zxid::new(1, counter), ops.next().unwrap())
        };
        let mut logged = Vec::from_iter((1..=COMMITTED).map(|counter| log(&mut state, counter)));
        let mut never_was = state.clone();
        logged.extend((1..=self.dropped).map(|extra| log(&mut never_was, COMMITTED + extra)));

        match self.sent_at.counter() == 0 || self.is_idle_until_sent {
            true => state.zxid = self.sent_at,
            false => _ = self.apply(&mut state, self.sent_at, set(b"/new", 1)),
        }
        self.write_snapshot(&dir, &state);
        let version = state.nodes[&b"/new"[..]].stat.version + 1;
        let zxid = self.resumes_at.unwrap_or(self.sent_at.next());
        let next = self.apply(&mut state, zxid, set(b"/new", version));
        match self.keeps_its_log {
            true => logged.push(next),
            false => fs::write(dir.file(&format!("log.{:x}", zxid.0)), log_bytes([next])).unwrap(),
        }
        fs::write(dir.file("log.100000001"), log_bytes(logged)).unwrap();
        (dir, state)
    }

    fn apply<'a>(&self, state: &mut Model, zxid: Zxid, op: Op<'a>) -> Txn<'a> {
        let steps = i64::from(zxid.epoch() * 10_000 + zxid.counter());
        let is_after_pause = zxid == Zxid::new(1, COMMITTED + self.dropped);
        let time =
            History::START_TIME + steps * self.step_ms + i64::from(is_after_pause) * self.pause_ms;
        let header = TxnHeader { zxid, time, ..TxnHeader::default() };
        let txn = Txn { header, op, digest: None, spare: &[] };
        state.apply(&txn);
        Txn { digest: self.has_digests.then(|| TxnDigest::new(state.digest())), ..txn }
    }

    fn write_snapshot(&self, dir: &Scratch, state: &Model) {
        let digest = self.has_digests.then(|| match self.is_idle_until_sent {
            true => SnapshotDigest::new(Zxid::ZERO, 0),
            false => SnapshotDigest::new(state.zxid, state.digest()),
        });
        let bytes = snapshot_bytes(state, &state.nodes, &Trailer { digest, last_zxid: None });
        fs::write(dir.file(&format!("snapshot.{:x}", state.zxid.0)), bytes).unwrap();
    }
}

fn set(path: &[u8], version: i32) -> Op<'_> {
    Op::SetData(SetData { path, data: Some(b"value"), version })
}

fn state_at(dir: &Scratch, zxid: Zxid) -> Model {
    let source = zkstore::restore::Source::open(dir.path(), None).unwrap();
    Model::of(&source.restore(&zkstore::restore::Options::default().at(zxid)).unwrap().tree)
}

#[track_caller]
fn is_healthy_for_every_command(dir: &Scratch, state: &Model) {
    zkstore!("check", dir.path()).prints("0 errors, 0 warnings").exits(0);
    assert_eq!(start(dir, "3.9.4"), "right");
    zkstore!("repair", dir.path()).exits(0).prints("Nothing needs repair");
    for run in [zkstore!("restore", dir.path()), zkstore!("purge", dir.path(), "-n", "3")] {
        let messages = run.exits(0).stderr;
        assert!(!messages.contains("warning"), "{messages}");
    }
    let copy = tempdir().unwrap();
    zkstore!("backup", dir.path(), "--out", copy.path()).exits(0).prints("verified");
    zkstore!("compact", dir.path(), "--apply").exits(0);
    for kept in [dir.path(), copy.path()] {
        assert_eq!(state_of(kept), *state);
    }
}

#[test]
fn a_few_changes_that_were_never_committed_are_only_a_note() {
    for (dropped, has_digests) in [(1, true), (7, true), (1500, true), (1, false), (1500, false)] {
        let (dir, state) = Election { dropped, has_digests, ..ORDINARY }.directory();
        zkstore!("check", dir.path()).prints("note [tail-dropped]");
        zkstore!("restore", dir.path()).says("never committed");
        // It prints the dropped changes like any others, so here a warning is due.
        zkstore!("log", dir.path()).exits(0).says("warning");
        is_healthy_for_every_command(&dir, &state);
    }
}

#[test]
fn the_new_epoch_may_have_changed_no_node_before_the_snapshot_was_sent() {
    for has_digests in [true, false] {
        let election = Election { is_idle_until_sent: true, has_digests, ..ORDINARY };
        let (dir, state) = election.directory();
        zkstore!("restore", dir.path()).says("never committed");
        is_healthy_for_every_command(&dir, &state);
    }
}

#[test]
fn a_paused_leader_may_log_long_after_the_next_has_begun() {
    let (dir, state) = Election { dropped: 3, pause_ms: 3_600_000, ..ORDINARY }.directory();
    is_healthy_for_every_command(&dir, &state);
}

#[test]
fn a_paused_leader_goes_on_in_the_log_that_has_its_dropped_tail() {
    let (dir, mut state) = Election { dropped: 3, keeps_its_log: true, ..ORDINARY }.directory();
    // Only with a later log is this one judged by its first and last record alone.
    let next = ORDINARY.apply(&mut state, Zxid::new(2, 3), set(b"/new", 3));
    fs::write(dir.file(&format!("log.{:x}", state.zxid.0)), log_bytes([next])).unwrap();
    zkstore!("log", dir.path()).exits(0).says("never committed");
    is_healthy_for_every_command(&dir, &state);
}

#[test]
fn the_members_next_snapshot_is_not_compared_with_what_was_dropped() {
    for (keeps_its_log, has_digests) in [(true, false), (false, false), (true, true)] {
        let resumes_at = Some(Zxid::new(3, 1));
        let election = Election { dropped: 3, resumes_at, keeps_its_log, has_digests, ..ORDINARY };
        let (dir, state) = election.directory();
        election.write_snapshot(&dir, &state);
        let said = zkstore!("restore", dir.path()).exits(0).prints("snapshot.300000001").stderr;
        assert!(!said.contains("skipped"), "{said}");
    }
}

#[test]
fn diff_does_not_blame_a_member_for_a_tail_that_an_election_dropped() {
    let diff = |election: Election| {
        let ((fallen, _), (other, _)) =
            (election.directory(), Election { dropped: 0, pause_ms: 0, ..election }.directory());
        // The others logged the transaction after which the snapshot is named, and were sent nothing.
        let sent = other.snapshots().pop().unwrap();
        fs::remove_file(sent).unwrap();
        let (mut state, set) = (state_at(&other, Zxid::new(1, COMMITTED)), set(b"/new", 1));
        let first = election.apply(&mut state, election.sent_at, set);
        fs::write(other.file("log.200000001"), log_bytes([first])).unwrap();
        zkstore!("diff", other.path(), other.path(), fallen.path())
    };
    for pause_ms in [0, 14_000] {
        let run = diff(Election { dropped: 3, pause_ms, ..ORDINARY }).exits(0);
        assert!(run.stdout.ends_with("The states are the same.\n"), "{run:?}");
        assert!(!run.stderr.contains("warning"), "{run:?}");
    }
    diff(Election { dropped: 5000, step_ms: 1, ..ORDINARY }).prints("C is the odd one");
}

#[test]
fn more_than_an_election_drops_is_a_replaced_tree() {
    for (case, election) in [
        ("many changes", Election { dropped: 5000, step_ms: 1, ..ORDINARY }),
        ("an hour of changes", Election { dropped: 2, step_ms: 3_600_000, ..ORDINARY }),
        ("a rollback", Election { sent_at: Zxid::new(2, 0), ..ORDINARY }),
        ("no new epoch", Election { sent_at: Zxid::new(1, 100), ..ORDINARY }),
    ] {
        let (dir, _) = election.directory();
        let codes = zkstore!("check", dir.path()).stdout;
        assert!(codes.contains("error [tree-replaced]"), "{case}: {codes}");
        zkstore!("restore", dir.path()).exits(1).says("replaced the tree");
        zkstore!("log", dir.path()).exits(1).says("replaced the tree");
        zkstore!("compact", dir.path()).exits(1).says("not safe");
    }
}

#[test]
fn a_sent_snapshot_covers_the_gap_though_the_next_write_is_of_a_later_epoch() {
    for sent_at in [Zxid::new(1, 100), Zxid::new(2, 0), Zxid::new(2, 50)] {
        let resumes_at = Some(Zxid::new(3, 1));
        let (dir, state) = Election { dropped: 0, sent_at, resumes_at, ..ORDINARY }.directory();
        zkstore!("log", dir.path()).exits(0);
        is_healthy_for_every_command(&dir, &state);
    }
}

#[test]
fn a_sent_snapshot_does_not_cover_what_came_after_it() {
    for resumes_at in [Zxid::new(2, 3), Zxid::new(3, 2)] {
        let (dir, _) =
            Election { dropped: 0, resumes_at: Some(resumes_at), ..ORDINARY }.directory();
        zkstore!("check", dir.path()).exits(1).prints("error [log-gap]");
    }
    // Only the name of a snapshot is left to show that the epoch went on.
    let (dir, _) =
        Election { dropped: 0, resumes_at: Some(Zxid::new(3, 1)), ..ORDINARY }.directory();
    fs::write(dir.file("snapshot.200000009"), b"").unwrap();
    zkstore!("check", dir.path()).exits(1).prints("error [log-gap]");
}

#[test]
fn a_snapshot_that_shows_nothing_of_its_epoch_is_never_trusted() {
    let election = Election { sent_at: Zxid::new(2, 0), has_digests: false, ..ORDINARY };
    let (dir, _) = election.directory();
    remove(&dir, &["log.200000001"]);
    // So it also looks when the one transaction of the epoch has left no mark on a node.
    fs::rename(dir.file("snapshot.200000000"), dir.file("snapshot.200000001")).unwrap();
    fs::write(dir.file("acceptedEpoch"), "2").unwrap();
    fs::write(dir.file("currentEpoch"), "1").unwrap();
    zkstore!("restore", dir.path()).exits(1).says("misnamed");

    // Now a leader may have sent it, so a repair must not take it away either.
    fs::write(dir.file("currentEpoch"), "2").unwrap();
    zkstore!("restore", dir.path()).exits(1).says("replaced the tree");
    zkstore!("check", dir.path()).exits(1).prints("error [tree-replaced]");
    zkstore!("repair", dir.path(), "--apply").exits(1).says("two trees");
    zkstore!("compact", dir.path()).exits(1).says("not safe");
}

#[test]
fn a_covered_gap_ends_at_the_snapshot_though_a_whole_epoch_is_lost_after_it() {
    let dir = Scratch::of_fixture("ensemble/member-2");
    remove(&dir, &["log.200000055"]);
    let is_of_epoch_3 =
        |file: &PathBuf| file.extension().unwrap().to_str().unwrap().starts_with('3');
    let files = dir.logs().into_iter().chain(dir.snapshots());
    files.filter(is_of_epoch_3).for_each(|file| fs::remove_file(file).unwrap());
    zkstore!("check", dir.path()).exits(1).prints("to 0x20000006b, which a snapshot covers");
}
