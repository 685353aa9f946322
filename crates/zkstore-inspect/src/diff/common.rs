use std::fmt;

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, NoLogs};
use zkstore_history::History;
use zkstore_restore::{Certainty, ErrorKind, Options, Recovery, Selection, Source};

use crate::Error;

/// Each round steps back over one place where histories part. Real ones have very few.
const MOST_ROUNDS: usize = 64;

/// The latest zxid that every source has been at, if there is one.
///
/// That need not be where the shortest ends: a member may have logged proposals that the others
/// never saw. Zxid 0, which any two histories share, counts only if none has more.
pub fn latest_common_zxid(sources: &[Source], options: &Options) -> Result<Option<Zxid>, Error> {
    let pasts = sources.iter().map(|source| past_of(source, options));
    let pasts: Vec<History> = pasts.collect::<Result<_, _>>()?;
    let mut limit = Zxid(u64::MAX);
    for round in 0..MOST_ROUNDS {
        let latest: Vec<Option<Zxid>> = pasts.iter().map(|past| past.latest_up_to(limit)).collect();
        let Some(&Some(least)) = latest.iter().min() else { break };
        if latest.iter().all(|&zxid| zxid == Some(least)) {
            return Ok(Some(least).filter(|&zxid| zxid > Zxid::ZERO || round == 0));
        }
        limit = least;
    }
    Ok(None)
}

/// The zxid at which to take each replica, or `None` if they have none in common.
///
/// A source that gets no zxid is taken as it is. A lone snapshot is, and so are all if one rests at the
/// start of an epoch. That zxid is no transaction, so an idle member can have the same state as the
/// others, and yet no zxid in common with them.
pub fn zxids_to_compare(
    sources: &[Source],
    options: &Options,
) -> Result<Option<Vec<Option<Zxid>>>, Error> {
    let has_logs = |source: &Source| !matches!(source, Source::Snapshot(_));
    let is_idle = |source| {
        let latest =
            past_of(source, options).ok().and_then(|past| past.latest_up_to(Zxid(u64::MAX)));
        latest.is_some_and(|zxid| !zxid.is_transaction() && zxid > Zxid::ZERO)
    };
    let any_has_logs = sources.iter().any(has_logs);
    let common = if any_has_logs { latest_common_zxid(sources, options)? } else { None };
    let is_comparable = common.is_some() || !any_has_logs || sources.iter().any(is_idle);
    Ok(is_comparable.then(|| sources.iter().map(|it| common.filter(|_| has_logs(it))).collect()))
}

/// The sign that a source has lost its last transactions.
#[derive(Debug)]
#[non_exhaustive]
pub struct LostEnd {
    /// Why a restore refuses its latest state.
    pub refusal: zkstore_restore::Error,
    /// How far history went, if a file shows that.
    pub reach: Option<Zxid>,
}

impl fmt::Display for LostEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.refusal.kind, self.reach) {
            (ErrorKind::Refused { .. }, _) | (_, None) => self.refusal.fmt(f),
            (_, Some(reach)) => write!(f, "{}, and history reached {reach}", self.refusal),
        }
    }
}

/// Whether a source has lost its last transactions. A comparison at a common zxid would hide that.
pub fn lost_end(source: &Source, options: &Options) -> Result<Option<LostEnd>, Error> {
    let history = History::new(&source.list()?, options.read_options());
    let Some(last) = history.latest_up_to(Zxid(u64::MAX)) else {
        return Ok(None);
    };
    // These signs are cheap, whereas the verdict takes a restore.
    let later = history.shown_after(last, |_| false).or_else(|| history.newest_stray_after(last));
    let is_suspect = later.is_some() || history.listing().no_logs != NoLogs::Expected;
    let options = options.recovery(Recovery::default()).accept(Certainty::Unproven);
    let refusal =
        is_suspect.then(|| source.restore_only(Selection::default(), &options).err()).flatten();
    Ok(refusal.map(|refusal| LostEnd { refusal, reach: later.map(|trace| trace.zxid) }))
}

/// The zxids that one source has been at.
fn past_of(source: &Source, options: &Options) -> Result<History, Error> {
    let (mut listing, read) = (source.list()?, options.read_options());
    if let Source::Snapshot(file) = source {
        listing
            .snapshots
            .push(DataFile::new(file, zkstore_snapshot::verify(file, read.limits)?.zxid));
    }
    Ok(History::new(&listing, read))
}
