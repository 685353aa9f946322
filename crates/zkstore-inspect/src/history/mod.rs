//! The life of one node or subtree. It needs no tree: the logs are read once, and a snapshot only
//! when they leave something about those nodes unknown.

mod authors;
mod batch;
mod change;
mod handover;
mod known;
mod nodes;
mod scope;
mod snapshots;
mod tracker;

use zkstore_format::{Zxid, path};
use zkstore_fs::{DataFile, Listing, cores_for};
use zkstore_history::{History, Seam};
use zkstore_restore::{Options, Source};

use crate::{Entry, Error, Filter, Flaw, Mark, Scan, SessionLife};
use authors::Authors;
pub use change::{Action, Change, Value};
use handover::{PassOn, Stop, visit_found};
use scope::Scope;
use snapshots::Snapshots;
use tracker::Tracker;

/// What surrounds the changes to a node.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Trail {
    /// The sessions that made them, in order of appearance.
    pub sessions: Vec<SessionLife>,
    /// The first transaction in the logs. Nothing is known of earlier changes.
    pub first: Option<Mark>,
    /// The last one.
    pub last: Option<Mark>,
    /// Whether the logs start where history does, so that there were no earlier changes.
    pub is_from_start: bool,
    /// Where the logs may hide more changes.
    pub flaws: Vec<Flaw>,
}

/// Visits every logged change to the data, ACL or existence of the node at `path`, oldest first.
///
/// It looks inside multis, and leaves out requests that failed. Of the options, only the limits
/// count.
pub fn node_history<E: From<Error>>(
    source: &Source,
    path: &[u8],
    options: &Options,
    visit: impl FnMut(&Change<'_>) -> Result<(), E>,
) -> Result<Trail, E> {
    trace(source, Scope::Node(path::stored(path)), options, visit)
}

/// Like [`node_history`], for the node at `top` and all below it. It keeps in memory the values
/// of those that the logs change. If a snapshot holds very many others, it reads the logs twice to
/// tell them apart.
pub fn subtree_history<E: From<Error>>(
    source: &Source,
    top: &[u8],
    options: &Options,
    visit: impl FnMut(&Change<'_>) -> Result<(), E>,
) -> Result<Trail, E> {
    trace(source, Scope::Subtree(path::stored(top)), options, visit)
}

fn trace<E: From<Error>>(
    source: &Source,
    scope: Scope<'_>,
    options: &Options,
    visit: impl FnMut(&Change<'_>) -> Result<(), E>,
) -> Result<Trail, E> {
    let listing = source.list()?;
    let cores = cores_for(listing.logs.iter().map(DataFile::size).sum());
    visit_found(cores, |pass_on| find(source, &listing, scope, options, pass_on), visit)
}

fn find(
    source: &Source,
    listing: &Listing,
    scope: Scope<'_>,
    options: &Options,
    pass_on: PassOn<'_>,
) -> Result<Trail, Stop> {
    let history = History::new(listing, options.read_options());
    let mut unread = listing.snapshots.iter().peekable();
    let mut snapshots = Snapshots::new(scope, source, options);
    let mut tracker = Tracker::new(scope, pass_on);
    let (mut trail, mut authors) = (Trail::default(), Authors::default());
    let outcome = Scan::new(source, Filter::default(), options)?.read(|entry| {
        let txn = match entry {
            Entry::Txn(txn, _) => txn,
            Entry::Flaw(flaw) => {
                if flaw.hides_transactions() {
                    tracker.forget()?;
                }
                if flaw.hides_transactions() || matches!(flaw, Flaw::Seam(Seam::NewEpoch(_))) {
                    trail.flaws.push(flaw);
                }
                return Ok(());
            }
        };
        let mark = Mark::from(&txn.header);
        // Overlapping logs repeat what was seen.
        let is_repeat = trail.last.is_some_and(|last| mark.zxid <= last.zxid);
        if is_repeat || snapshots.is_unforeseen(mark.zxid) {
            return Ok(());
        }
        if trail.first.is_none() && mark.zxid == Zxid(1) {
            tracker.start_fresh();
            trail.is_from_start = true;
        }
        (trail.first, trail.last) = (trail.first.or(Some(mark)), Some(mark));
        while let Some(snapshot) = unread.next_if(|snapshot| snapshot.zxid < mark.zxid) {
            if mark.zxid.follows(snapshot.zxid)
                && history.missing_between(snapshot.zxid, mark.zxid).is_none()
            {
                trail.is_from_start |= snapshot.zxid == Zxid::ZERO;
                tracker.consult(snapshot, &mut snapshots)?;
            }
        }
        authors.meet(txn, tracker.apply(txn)?);
        Ok(())
    });
    // The changes before an error of the disk are visited too.
    if !matches!(outcome, Err(Stop::Unwanted)) {
        tracker.finish()?;
    }
    outcome.map(|()| Trail { sessions: authors.into_involved(), ..trail })
}
