//! Asking the server's own digests whether a transaction is what it logged. The restore compares them.

use std::collections::{BTreeMap, BTreeSet};

use zkstore_check::Directory;
use zkstore_format::Zxid;
use zkstore_history::{History, SnapshotFile};
use zkstore_restore::{Listener, Recovery, Restored, replay_to_digest};
use zkstore_tree::{Selection, Tree};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DigestProof {
    /// Replay through it matches the digest at this zxid.
    Matches(Zxid),
    Differs,
    /// No digest is within reach.
    Unknown,
}

/// Replays through `zxid` as far as the first digest that can be compared.
pub(crate) fn prove(directory: &Directory, zxid: Zxid) -> DigestProof {
    Prover { avoids_restore: true, ..Prover::default() }.prove(directory, zxid, [].into_iter())
}

/// Proves many transactions with few replays. What it knows holds until the files are changed.
#[derive(Default)]
pub(crate) struct Prover {
    /// For some transactions, the zxid at which replay through each has matched a digest.
    matches: BTreeMap<Zxid, Zxid>,
    /// The last replay, if that was an ordinary restore of all the files.
    pub(crate) restored: Option<Restored>,
    avoids_restore: bool,
}

impl Prover {
    /// The proof that an earlier replay has left for `zxid`. Each is given once.
    pub(crate) fn take(&mut self, zxid: Zxid) -> Option<DigestProof> {
        self.matches.remove(&zxid).map(DigestProof::Matches)
    }

    pub(crate) fn forget(&mut self) {
        self.matches.clear();
        self.restored = None;
    }

    /// Like [`prove`]. While the digests match, the same replay goes on through those of the
    /// `others` that would start from the same snapshot.
    pub(crate) fn prove(
        &mut self,
        directory: &Directory,
        zxid: Zxid,
        others: impl Iterator<Item = Zxid>,
    ) -> DigestProof {
        self.forget();
        let earlier = |zxid: Zxid| {
            directory.survey.sound_snapshots().rev().filter(move |snapshot| snapshot.zxid < zxid)
        };
        let exact = |zxid: Zxid| earlier(zxid).find(|snapshot| snapshot.reach() < zxid);
        let base = |zxid: Zxid| exact(zxid).map(|snapshot| &snapshot.path);
        let others = others.filter(|&other| other > zxid && base(other) == base(zxid));
        let wanted: BTreeSet<Zxid> = others.chain([zxid]).collect();

        let newest = directory.survey.snapshots().last().map(|snapshot| &snapshot.path);
        if !self.avoids_restore && base(zxid) == newest {
            match self.by_restore(directory, zxid, &wanted) {
                Some(proof) => return proof,
                None => self.forget(),
            }
            self.avoids_restore = true;
        }
        // The survey does not yet show a patch that is on trial, so the files are read afresh.
        let history =
            History::new(&directory.listing(), directory.restore_options().read_options());
        let mut from = |base: Option<&SnapshotFile>, wanted: BTreeSet<Zxid>| {
            let last = wanted.last().copied()?;
            let mut watcher = DigestWatcher { wanted, ..DigestWatcher::default() };
            let mismatch =
                replay_to_digest(&history, base.map(|base| &base.file), last, &mut watcher);
            self.matches = watcher.matches;
            // A tree that was off before says nothing about this transaction.
            self.take(zxid).or(mismatch.filter(|at| at.zxid >= zxid).map(|_| DigestProof::Differs))
        };
        // One that is fuzzy at `zxid` could hide a wrong transaction, so it comes last.
        let fuzzy = earlier(zxid).next().filter(|snapshot| snapshot.reach() >= zxid);
        from(exact(zxid), wanted)
            .or_else(|| from(Some(fuzzy?), [zxid].into()))
            .unwrap_or(DigestProof::Unknown)
    }

    /// A repair needs an ordinary restore anyway, and that passes all after the newest snapshot.
    fn by_restore(
        &mut self,
        directory: &Directory,
        zxid: Zxid,
        wanted: &BTreeSet<Zxid>,
    ) -> Option<DigestProof> {
        let mut watcher = DigestWatcher { wanted: wanted.clone(), ..DigestWatcher::default() };
        let restored = directory.restore(Recovery::default(), &mut watcher).ok()?;
        let is_exact = restored.report.base.as_ref().is_none_or(|base| base.summary.reach < zxid);
        let is_plain = is_exact && watcher.starts == 1;
        (self.matches, self.restored) = (watcher.matches, Some(restored));
        self.take(zxid).filter(|_| is_plain)
    }
}

/// Finds the first digest that matches after each wanted transaction.
#[derive(Default)]
struct DigestWatcher {
    wanted: BTreeSet<Zxid>,
    matches: BTreeMap<Zxid, Zxid>,
    starts: usize,
}

impl Listener for DigestWatcher {
    fn selection(&self) -> Option<Selection> {
        Some(Selection::default())
    }

    fn started(&mut self, _: &Tree) {
        self.starts += 1;
    }

    fn digest_matched(&mut self, zxid: Zxid) {
        self.matches.extend(self.wanted.extract_if(..=zxid, |_| true).map(|passed| (passed, zxid)));
    }

    fn wants_transactions(&self) -> bool {
        !self.wanted.is_empty()
    }
}
