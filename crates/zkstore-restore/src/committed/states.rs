//! The states that committed transactions lead to.

use std::ops::RangeInclusive;

use zkstore_format::{Op, Txn, TxnHeader, Zxid, path};
use zkstore_fs::DataFile;
use zkstore_tree::Selection;

use super::Committed;
use crate::forecast::pays;
use crate::{
    Certainty, Error, Note, Restored, SkipReason, Source, fast_forward, is_epoch_end_proven,
    reselect, restorable, restore, with_touched,
};

impl Committed {
    /// The ranges of proven states. It replays all of the history, and compares every digest.
    pub fn restorable(&self) -> Vec<RangeInclusive<Zxid>> {
        let mut ranges = Vec::new();
        for range in restorable(self.listing(), &self.options) {
            let (mut first, last) = range.into_inner();
            if let Some(oldest) = self
                .snapshot_after(None)
                .filter(|&oldest| self.may_hide_resync(first, oldest.min(last)))
            {
                first = oldest;
            }
            for sent in self.resyncs(first, last) {
                ranges.extend(self.latest_up_to(sent.zxid.previous()).map(|end| (first, end)));
                first = sent.zxid;
            }
            ranges.push((first, last));
        }
        let proven =
            ranges.into_iter().filter_map(|(first, last)| Some(self.first_proven(first)?..=last));
        Vec::from_iter(proven.filter(|range| !range.is_empty()))
    }

    /// Before 3.6 a snapshot does not say where it ends, so the states just after it may lack a node.
    fn first_proven(&self, zxid: Zxid) -> Option<Zxid> {
        match self.state_at(zxid).ok().filter(|state| !defies_a_snapshot(state)) {
            Some(state) if may_run_ahead(&state) => {
                self.history.upper_bound(&state.report.base?.summary)
            }
            Some(state) => {
                let first = &mut *self.first_state.borrow_mut();
                if first.is_none() && !state.tree.is_whole() {
                    *first = Some(state);
                }
                Some(zxid)
            }
            None => self.first_proven(self.snapshot_after(Some(zxid))?),
        }
    }

    /// The state at `zxid` as a snapshot should hold it, if the files can prove that state.
    pub fn base_at(&self, zxid: Zxid) -> Option<Restored> {
        let mut state = self
            .state_at(zxid)
            .ok()
            .filter(|state| !may_run_ahead(state) && !defies_a_snapshot(state))?;
        if state.report.base.is_some() {
            return Some(state);
        }
        if self.history.first_logged().is_some_and(|first| self.may_hide_resync(first.zxid, zxid)) {
            return None;
        }
        let latest = self.state_at(None).ok().filter(|latest| !defies_a_snapshot(latest))?.tree;
        // A replay from no snapshot starts with the config node, which servers before 3.5 never had.
        if latest.get(path::CONFIG).is_none() {
            let parent = state.tree.get(path::SYSTEM)?.stat();
            let header = TxnHeader { zxid: state.tree.zxid(), ..TxnHeader::default() };
            state.tree.apply(&Txn::new(header, Op::Delete { path: path::CONFIG })).ok()?;
            state.tree.set_stat(path::SYSTEM, parent);
        }
        Some(state)
    }

    /// The state at `zxid`, or with `None` the latest, in a tree that holds few nodes.
    pub fn state_at(&self, zxid: impl Into<Option<Zxid>>) -> Result<Restored, Error> {
        let zxid = zxid.into();
        let known = self.first_state.borrow_mut().take_if(|first| Some(first.tree.zxid()) == zxid);
        known.map_or_else(|| self.state_holding(zxid, Selection::default()), Ok)
    }

    /// The same in a tree that holds every node.
    pub fn whole_state_at(&self, zxid: impl Into<Option<Zxid>>) -> Result<Restored, Error> {
        self.state_holding(zxid.into(), Selection::default().subtree("/"))
    }

    fn state_holding(
        &self,
        target: Option<Zxid>,
        mut selection: Selection,
    ) -> Result<Restored, Error> {
        let restored = restore(self.listing(), &self.options.at(target), &mut selection);
        let base = restored
            .as_ref()
            .ok()
            .map(|state| state.report.base.as_ref().map(|base| base.summary.zxid));
        let until = target.unwrap_or(Zxid(u64::MAX));
        // A replay from before a resync goes through transactions that were never committed.
        let may_be_hidden = |_: &&DataFile| {
            base == Some(None)
                && self.history.first_logged().is_some_and(|first| {
                    self.may_hide_resync(first.zxid, self.latest_up_to(until).unwrap_or_default())
                })
        };
        let newest = self.listing().snapshots.iter().rfind(|file| file.zxid <= until);
        let safe = newest
            .filter(may_be_hidden)
            .or_else(|| self.resyncs(base.flatten().unwrap_or_default(), until).next_back());
        safe.map_or(restored, |snapshot| self.replay_from(snapshot, target, selection))
    }

    fn replay_from(
        &self,
        snapshot: &DataFile,
        target: Option<Zxid>,
        selection: Selection,
    ) -> Result<Restored, Error> {
        let mut state =
            self.load(snapshot, self.selection_for(selection, snapshot.zxid, target))?;
        if target != Some(snapshot.zxid) {
            state.report.time =
                fast_forward(&mut state.tree, self.listing(), &self.options.at(target), &mut ())?
                    .time;
        }
        let bound =
            state.report.base.as_ref().and_then(|base| self.history.upper_bound(&base.summary));
        let may_run_ahead = bound > Some(state.tree.zxid());
        state.report.notes =
            Vec::from_iter(may_run_ahead.then(|| Note::UnprovenMoment(snapshot.path.clone())));
        Ok(state)
    }

    /// What a tree at `zxid` must hold to be taken on to `until`.
    fn selection_for(&self, wanted: Selection, zxid: Zxid, until: Option<Zxid>) -> Selection {
        let base = self.listing().snapshots.iter().rfind(|file| file.zxid <= zxid);
        match base.is_some_and(|base| pays(base, &self.history, until)) {
            true => with_touched(wanted, &self.history, zxid, until),
            false => wanted.subtree("/"),
        }
    }

    fn load(&self, snapshot: &DataFile, selection: Selection) -> Result<Restored, Error> {
        let options = self.options.accept(Certainty::Contradicted);
        Source::Snapshot(snapshot.path.clone()).restore_only(selection, &options)
    }

    /// The snapshots after `after` and up to `last` that open an epoch, and to which the logs do not lead.
    ///
    /// A leader sent those. The member keeps what it had logged, committed or not, and may even go on in
    /// the same file.
    pub(super) fn resyncs(
        &self,
        after: Zxid,
        last: Zxid,
    ) -> impl DoubleEndedIterator<Item = &DataFile> {
        let opens_epoch = move |file: &&DataFile| {
            after < file.zxid && file.zxid <= last && self.history.may_have_been_sent(file.zxid)
        };
        self.listing().snapshots.iter().filter(opens_epoch).filter(|file| {
            let known = self.is_resync.borrow().get(&file.zxid).copied();
            let is_resync = known.unwrap_or_else(|| !self.leads_to(file));
            self.is_resync.borrow_mut().insert(file.zxid, is_resync);
            is_resync
        })
    }

    /// Whether an epoch begins between these two, where a purge may have removed the snapshot of a resync.
    pub(super) fn may_hide_resync(&self, earlier: Zxid, later: Zxid) -> bool {
        (1..later.epoch()).contains(&earlier.epoch())
            && self.history.may_lack_snapshot_after(earlier)
    }

    fn leads_to(&self, snapshot: &DataFile) -> bool {
        let before = self.latest_up_to(snapshot.zxid.previous());
        let Some((before, replayed)) =
            before.and_then(|zxid| Some((zxid, self.state_at(zxid).ok()?)))
        else {
            return false;
        };
        match self.load(snapshot, Selection::default()) {
            Ok(sent) => replayed.tree.has_same_data(&sent.tree),
            // What a bad snapshot cannot show, the next digest can.
            Err(_) => is_epoch_end_proven(&self.history, before, u64::MAX) == Some(true),
        }
    }

    /// Refuses what any restore refuses. That is for files which nothing else vouches for.
    pub fn check_alone(&self) -> Result<(), Error> {
        restore(self.listing(), &self.options.accept_dropped_tail(false), &mut Selection::default())
            .map(drop)
    }

    /// Whether a replay from `earlier` gives the state that a restore gives. It does not if an epoch has lost
    /// its end, or if a server of 3.3 has counted children in its own way.
    pub fn replays_through(&self, earlier: Zxid, later: Zxid) -> bool {
        let selection = self.selection_for(Selection::default(), earlier, Some(later));
        let known = self.first_state.take().filter(|first| first.tree.zxid() == earlier);
        let start = match &known {
            Some(first) => reselect(&first.tree, Some(selection)),
            None => self.state_holding(Some(earlier), selection).map(|state| state.tree),
        };
        self.first_state.replace(known);
        let Ok(mut replayed) = start else { return false };
        let has_snapshot_between =
            self.snapshot_after(Some(earlier)).is_some_and(|name| name <= later);
        fast_forward(&mut replayed, self.listing(), &self.options.at(later), &mut ()).is_ok()
            && (!has_snapshot_between
                || self.state_at(later).is_ok_and(|state| state.tree.has_same_data(&replayed)))
    }
}

/// Either that snapshot or this state is wrong.
fn defies_a_snapshot(state: &Restored) -> bool {
    state.report.skipped.iter().any(|skipped| matches!(skipped.reason, SkipReason::Contradicted(_)))
}

fn may_run_ahead(state: &Restored) -> bool {
    state.report.notes.iter().any(|note| matches!(note, Note::UnprovenMoment(_)))
}
