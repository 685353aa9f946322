//! A mirror beside a leader that each test plays itself.
#![allow(clippy::unwrap_used)]

mod following;
mod full_disk;
mod harmless;
mod new_leader;
mod other_history;

use std::ops::Range;
use std::time::Duration;

use zkstore_format::{Txn, Zxid};
use zkstore_mirror::{Ensemble, Mirror, Options};
use zkstore_restore::Source;
use zkstore_testkit::{History, Leader, Link, Model, Scratch, Style};

const PATIENCE: Duration = Duration::from_secs(30);
/// The leader's. No history here comes so far.
const EPOCH: u32 = 1000;
const TODAY: Style = Style { digests: true, epochs: true };
const OLD: Style = Style { digests: false, epochs: true };

struct Stage {
    history: History,
    leader: Leader,
    dir: Scratch,
    options: Options,
}

impl Stage {
    fn new(seed: u64, style: Style) -> Stage {
        let (leader, dir) = (Leader::listen(), Scratch::empty());
        std::fs::remove_dir(dir.file("")).unwrap();
        let mut options = Options::new(dir.path(), Ensemble::at(&leader.address()).unwrap());
        options.store = options.store.force_sync(false).preallocation(4096).snap_count(60);
        Stage { history: History::random(seed, 300, style), leader, dir, options }
    }

    fn start(&self) -> Mirror {
        Mirror::start(self.options.clone()).unwrap()
    }

    /// A mirror that got the tree after 10 transactions, and has followed up to `count`.
    fn following(&self, count: usize) -> (Mirror, Link) {
        let (mirror, mut link) = (self.start(), self.leader.accept(EPOCH));
        link.snap(self.zxid(10), &self.history.states[10])
            .up_to_date()
            .inform(self.txns(10..count));
        self.reaches(&mirror, count);
        (mirror, link)
    }

    /// That of the state after `count` transactions.
    fn zxid(&self, count: usize) -> Zxid {
        self.history.states[count].zxid
    }

    fn txns(&self, range: Range<usize>) -> impl Iterator<Item = Txn<'_>> {
        range.map(|index| self.history.txn(index))
    }

    #[track_caller]
    fn reaches(&self, mirror: &Mirror, count: usize) {
        assert!(mirror.wait_for(self.zxid(count), PATIENCE).unwrap(), "{mirror:?}");
        assert_eq!(Model::of(&mirror.freeze().unwrap()), self.history.states[count]);
    }

    #[track_caller]
    fn directory_holds(&self, count: usize) {
        let source = Source::open(self.dir.path(), None).unwrap();
        let restored = source.restore(&Default::default()).unwrap();
        assert_eq!(Model::of(&restored.tree.freeze()), self.history.states[count]);
    }
}

/// Why it stops by itself.
fn failure_of(mirror: &Mirror) -> zkstore_mirror::Error {
    mirror.wait_for(Zxid(u64::MAX), PATIENCE).unwrap_err()
}
