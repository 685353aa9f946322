//! Choosing the snapshot from which replay gives the exact state.

use std::path::PathBuf;

use zkstore_format::Zxid;
use zkstore_fs::DataFile;
use zkstore_history::{Fit, History};
use zkstore_tree::Selection;

use crate::anomalies::TELLING_DISTANCE;
use crate::base::{load_and_compare, objection};
use crate::fresh::fresh_base;
use crate::proof::Proof;
use crate::replay::replay;
use crate::{
    Error, ErrorKind, Listener, Note, Options, Recovery, Restored, SkipReason, Skipped, doubts,
};

/// How many snapshots that were passed over in doubt are tried again when no other will do.
const MOST_SECOND_CHANCES: usize = 3;

/// The outcome of a search, and what its replay proved.
pub(crate) struct SearchResult {
    pub(crate) outcome: Result<Restored, Error>,
    pub(crate) proof: Proof,
    /// The logs that were replayed.
    pub(crate) logs: Vec<PathBuf>,
}

/// Restores from the newest snapshot that is proven, or else from the newest that is only in doubt.
pub(crate) fn search(
    history: &History,
    options: &Options,
    listener: &mut dyn Listener,
) -> SearchResult {
    let mut search = SnapshotSearch {
        history,
        options,
        listener,
        skipped: Vec::new(),
        doubted: Vec::new(),
        blamed: None,
        kept: None,
    };
    let mut found = search.newest_base();
    if found.outcome.is_err() || (found.proof.anomaly.is_some() && search.blamed.is_some()) {
        found = search.second_chance(found);
    }
    match &mut found.outcome {
        Ok(restored) => {
            restored.report.skipped = search.skipped;
            doubts::note_all(restored, &found.proof, history, options);
        }
        Err(error) => {
            // The name of a misnamed snapshot is no sign of missing transactions.
            if let ErrorKind::EndsEarly { snapshot: path, .. } = &error.kind
                && search.skipped.iter().any(|skipped| {
                    skipped.path == *path
                        && matches!(&skipped.reason, SkipReason::Contradicted(_))
                        && skipped.is_misnamed()
                })
            {
                error.kind = ErrorKind::Misnamed(path.clone());
            }
            error.skipped = search.skipped;
        }
    }
    found
}

struct SnapshotSearch<'a> {
    history: &'a History,
    options: &'a Options,
    listener: &'a mut dyn Listener,
    skipped: Vec<Skipped>,
    /// The snapshots that were passed over though they may be right, newest first.
    doubted: Vec<&'a DataFile>,
    /// The first snapshot from which replay failed before anything had confirmed it.
    blamed: Option<&'a DataFile>,
    /// A snapshot that was passed over as soon as it was loaded, if its tree is small. It may get a second chance.
    kept: Option<(&'a DataFile, (Restored, Fit))>,
}

enum Attempt {
    Done(Box<SearchResult>),
    TryOlder(SkipReason),
}

/// Whether a snapshot that is in doubt is passed over.
#[derive(Clone, Copy, PartialEq)]
enum Doubt {
    Counts,
    Waived,
}

impl<'a> SnapshotSearch<'a> {
    fn newest_base(&mut self) -> SearchResult {
        let (listing, options) = (self.history.listing(), self.options);
        for snapshot in
            listing.snapshots.iter().rev().filter(|file| !options.is_past_target(file.zxid))
        {
            match self.attempt(snapshot, Doubt::Counts) {
                Attempt::Done(found) => return *found,
                Attempt::TryOlder(reason) => {
                    let skipped = Skipped { path: snapshot.path.clone(), reason };
                    tracing::warn!("{skipped}");
                    self.skipped.push(skipped);
                }
            }
        }
        // Trusting an empty tree is for a directory that never had a snapshot.
        let options = options.trust_empty(options.trust_empty && listing.snapshots.is_empty());
        let history = self.history;
        let fresh = || fresh_base(history, &options);
        match fresh() {
            Ok((restored, options)) => {
                self.replay_over(restored, None, &options, |_, _| Ok(fresh()?.0))
            }
            Err(error) => SearchResult::failed(self.explain(error)),
        }
    }

    /// No older snapshot did better, so the doubts about a newer one no longer count against it.
    fn second_chance(&mut self, mut found: SearchResult) -> SearchResult {
        // Whether an older snapshot was there to tell, and only its logs were not.
        let has_rival = found.proof.holds_until > Zxid::ZERO;
        for snapshot in std::mem::take(&mut self.doubted).into_iter().take(MOST_SECOND_CHANCES) {
            let is_blamed = self.blamed == Some(snapshot);
            if is_blamed {
                // Its tree is not needed, and the next one needs the room.
                found.outcome = found.outcome.and(Err(ErrorKind::NothingUsable.into()));
            }
            let Attempt::Done(again) = self.attempt(snapshot, Doubt::Waived) else { continue };
            let position = self.skipped.iter().position(|skipped| skipped.path == snapshot.path);
            let is_contradicted = position.is_some_and(|index| self.skipped[index].is_faulty());
            let is_usable = again.outcome.is_ok()
                && (!is_contradicted || again.proof.confirms_base || !has_rival);
            if is_usable || is_blamed {
                self.skipped.truncate(position.unwrap_or(usize::MAX));
                return *again;
            }
        }
        found
    }

    fn attempt(&mut self, snapshot: &'a DataFile, doubt: Doubt) -> Attempt {
        let (history, options) = (self.history, self.options);
        let load = |options: &Options, listener: &mut dyn Listener| {
            load_and_compare(snapshot, history, options, listener)
        };
        let kept = self.kept.take_if(|(file, _)| *file == snapshot).map(|(_, loaded)| Ok(loaded));
        let (mut restored, fit) = match kept.unwrap_or_else(|| load(options, self.listener)) {
            Ok(loaded) => loaded,
            Err(error) => return self.refuse(error, SkipReason::Unusable),
        };
        let reach = restored.report.reach();
        let summary = restored.report.base.as_ref().map(|base| &base.summary);
        let bound = summary
            .filter(|_| options.target.is_some())
            .and_then(|summary| history.upper_bound(summary));
        let mut may_pass_target = bound.is_some_and(|bound| options.is_past_target(bound));
        if options.is_past_target(reach) {
            return Attempt::TryOlder(SkipReason::PastTarget);
        }
        if let Some(error) = objection(&snapshot.path, &fit).filter(|_| doubt == Doubt::Counts) {
            let may_be_right = fit != Fit::Misnamed && options.recovery != Recovery::Strict;
            self.doubted.extend(may_be_right.then_some(snapshot));
            return self.refuse(error, SkipReason::Contradicted);
        }
        if may_pass_target && doubt == Doubt::Counts {
            self.doubted.push(snapshot);
            if self.kept.is_none() && !restored.tree.is_whole() {
                self.kept = Some((snapshot, (restored, fit)));
            }
            return Attempt::TryOlder(SkipReason::PastTarget);
        }

        if may_pass_target {
            // A later delete or ACL change that it holds shows when replay comes to that transaction.
            let ahead =
                SearchResult::by_replay(restored, history, &options.at(bound), &mut ()).proof;
            if options.is_past_target(ahead.last_ahead) {
                return Attempt::TryOlder(SkipReason::PastTarget);
            }
            // A digest shows that it holds nothing later than that transaction. A server that logs
            // digests also writes trailers, so it was not still writing this one at the first of them.
            let next = |target| history.next_after(target).map_or(target, |next| next.zxid);
            may_pass_target =
                ahead.first_match.is_none_or(|first| Some(first) > options.target.map(next));
            restored = match load(options, self.listener) {
                Ok((restored, _)) => restored,
                Err(error) => return self.refuse(error, SkipReason::Unusable),
            };
        }
        let unconfirmed = Some(snapshot).filter(|_| !fit.holds() && reach > Zxid::ZERO);
        let mut found = self.replay_over(restored, unconfirmed, options, |options, listener| {
            Ok(load(options, listener)?.0)
        });
        if let Some(reached) = found.ends_before(reach) {
            let logs_end = history.last_logged().map_or(reached, |last| last.min(reached));
            let error = Error::after(
                reached,
                ErrorKind::EndsEarly { snapshot: snapshot.path.clone(), zxid: reach },
            );
            return self.refuse(error, |_| SkipReason::LogsEndEarly { reach, logs_end });
        }
        if doubt == Doubt::Counts
            && options.recovery != Recovery::Strict
            && found.may_blame_base(&fit)
        {
            self.doubted.extend(self.blamed.is_none().then_some(snapshot));
            self.blamed.get_or_insert(snapshot);
            let anomaly = found.proof.anomaly.map(|location| ErrorKind::Anomaly(location).into());
            let cause = found.outcome.err().or(anomaly).unwrap_or(ErrorKind::NothingUsable.into());
            return Attempt::TryOlder(SkipReason::Contradicted(cause));
        }
        let lacks_acl =
            found.outcome.as_ref().is_ok_and(|found| found.tree.missing_acl_count() > 0);
        if lacks_acl && doubt == Doubt::Counts && self.doubted.len() < MOST_SECOND_CHANCES {
            self.doubted.push(snapshot);
            return Attempt::TryOlder(SkipReason::LacksAcl);
        }
        if let Ok(Restored { report, .. }) = &mut found.outcome {
            let doubt = doubts::about_base(report, &fit, &found.proof);
            report.notes.extend(doubt.filter(|doubt| !report.notes.contains(doubt)));
            report
                .notes
                .extend(may_pass_target.then(|| Note::UnprovenMoment(snapshot.path.clone())));
        }
        Attempt::Done(Box::new(found))
    }

    /// A strict restore fails where another tries an older snapshot.
    fn refuse(&self, error: Error, reason: impl FnOnce(Error) -> SkipReason) -> Attempt {
        match self.options.recovery {
            Recovery::Strict => Attempt::Done(Box::new(SearchResult::failed(error))),
            _ => Attempt::TryOlder(reason(error)),
        }
    }

    /// Replays over `base`, which `reload` can make again. A snapshot is `unconfirmed` if the logs before
    /// it do not vouch for it.
    fn replay_over(
        &mut self,
        base: Restored,
        unconfirmed: Option<&DataFile>,
        options: &Options,
        reload: impl Fn(&Options, &mut dyn Listener) -> Result<Restored, Error>,
    ) -> SearchResult {
        let history = self.history;
        let found = SearchResult::by_replay(base, history, options, self.listener);
        let unconfirmed = unconfirmed.filter(|_| !found.proof.confirms_base);
        let is_untested =
            found.outcome.is_ok() && (unconfirmed.is_some() || found.proof.ends_untested());
        let next_logged = |target| Some((target, history.next_after(target)?.zxid));
        let Some((target, next)) = options.target.filter(|_| is_untested).and_then(next_logged)
        else {
            return found;
        };
        // The first transactions of a log from elsewhere can fit. So look at what follows them.
        drop(found);
        let run = |options: &Options, listener: &mut dyn Listener| match reload(options, listener) {
            Ok(base) => SearchResult::by_replay(base, history, options, listener),
            Err(error) => SearchResult::failed(error),
        };
        let ahead = run(
            &options.at(Zxid(next.0.saturating_add(TELLING_DISTANCE))),
            &mut Selection::default(),
        );
        let fails = ahead.proof.failed_at.is_some() && ahead.proof.holds_until < target;
        let (proof, failure) = (ahead.proof, ahead.outcome.err());
        if !fails {
            let mut found = run(options, self.listener);
            found.proof.confirms_base |= proof.confirms_base;
            let is_contradicted = proof.failed_at.is_some() && !proof.confirms_base;
            if let (Ok(restored), Some(snapshot), true) =
                (&mut found.outcome, unconfirmed, is_contradicted)
            {
                restored.report.notes.push(Note::ForeignSnapshot(snapshot.path.clone()));
            }
            return found;
        }
        let outcome = match (&proof.anomaly, failure) {
            (None, Some(error)) => Err(Error { last_good: Some(proof.holds_until), ..error }),
            (anomaly, _) => run(options, self.listener).outcome.map(|mut restored| {
                restored.report.notes.retain(|note| !matches!(note, Note::Anomalies { .. }));
                restored
                    .report
                    .notes
                    .extend(anomaly.clone().map(|first| Note::Anomalies { count: 1, first }));
                restored
            }),
        };
        SearchResult { outcome, proof, logs: Vec::new() }
    }

    /// That the logs do not go back to the start is normal. Say why they would have had to.
    fn explain(&self, error: Error) -> Error {
        match (self.skipped.iter().find(|skipped| skipped.is_faulty()), self.options.target) {
            (Some(Skipped { path, reason: SkipReason::LogsEndEarly { reach, logs_end } }), _) => {
                Error::after(
                    *logs_end,
                    ErrorKind::EndsEarly { snapshot: path.clone(), zxid: *reach },
                )
            }
            (None, Some(target)) if !self.history.listing().snapshots.is_empty() => {
                ErrorKind::TooOld(target).into()
            }
            _ => error,
        }
    }
}

impl SearchResult {
    fn failed(error: Error) -> SearchResult {
        SearchResult { outcome: Err(error), proof: Proof::new(Zxid::ZERO), logs: Vec::new() }
    }

    fn by_replay(
        mut base: Restored,
        history: &History,
        options: &Options,
        listener: &mut dyn Listener,
    ) -> SearchResult {
        let (proof, replayed) =
            replay(&mut base.tree, &mut base.report, history, options, listener);
        let arrived =
            replayed.and_then(|()| doubts::check_arrival(base.tree.zxid(), history, options));
        SearchResult { logs: base.report.logs.clone(), outcome: arrived.map(|()| base), proof }
    }

    /// Where the logs end, if they simply end before `reach`.
    fn ends_before(&self, reach: Zxid) -> Option<Zxid> {
        let logs_end = match &self.outcome {
            Ok(restored) => restored.tree.zxid(),
            Err(
                error @ Error {
                    kind: ErrorKind::EndsEarly { .. } | ErrorKind::NoSuchZxid(_), ..
                },
            ) => error.last_good?,
            Err(_) => return None,
        };
        (logs_end < reach).then_some(logs_end)
    }

    /// Whether replay failed before anything showed that the fault is not the snapshot's.
    fn may_blame_base(&self, fit: &Fit) -> bool {
        let is_confirmed =
            *fit == Fit::Digest || (*fit == Fit::Changes && self.proof.anomaly.is_some());
        self.proof.failed_at.is_some() && !self.proof.confirms_base && !is_confirmed
    }
}
