//! Sending an archive what it lacks.
//!
//! `common` finds the last point that a directory and the archive share. `join` decides what follows from
//! that, with the help of `election`, `copy` and `ancestry`, and `extend` writes it. `rejoin` repeats
//! that until it holds. Then a `cursor` keeps up cheaply.

mod ancestry;
mod common;
mod copy;
mod cursor;
mod election;
mod extend;
mod join;
mod rejoin;
mod shipped;
mod signs;
mod unshipped;

use std::time::Duration;

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, Layout};
use zkstore_restore::{Certainty, Note, Selection, Source};

use crate::local::Local;
use crate::{Archive, Error, Notice, Options};
pub(crate) use common::{find as find_common, has_first_of, shared_end};
use cursor::ShipCursor;
pub use shipped::{Confirmed, Shipped};
use signs::Signs;

/// A keeper has work after about this many new objects.
const LOGS_BETWEEN_TIDIES: u64 = 32;
/// While the server is idle, it makes sure this often that the archive still ends where it did.
const LOOK_EVERY: Duration = Duration::from_secs(50);
/// A cursor reads only the end of a log, and must see soon that a transaction is late.
const POLL_FOLLOWING: Duration = Duration::from_millis(50);
const POLL_OTHERWISE: Duration = Duration::from_secs(1);
const LONGEST_ON_DROPPED_TAIL: Duration = Duration::from_secs(60);

/// Feeds an archive from one directory, which may be in use. It never changes that directory.
#[derive(Debug)]
pub struct Shipper {
    archive: Archive,
    layout: Layout,
    options: Options,
    place: Option<Place>,
    /// What it has done, and not yet returned.
    shipped: Shipped,
    signs: Signs,
    looked_at: Duration,
    /// Where the archive ended when it began to wait for other shippers, and when that was.
    waiting_since: Option<(Zxid, Duration)>,
    /// The zxid after which the directory has only dropped transactions, and since when.
    on_dropped_tail: Option<(Zxid, Duration)>,
    has_company: bool,
    has_seen_history: bool,
    is_directory_judged: bool,
    may_have_replaced_tree: bool,
    is_storage_proven: bool,
    untidy_logs: u64,
}

/// What a join has found, so that the next call need not join again.
#[derive(Debug)]
enum Place {
    Following(Box<ShipCursor>),
    /// It has nothing to ship for as long as the directory looks like this.
    Resting {
        looks: Option<Looks>,
        at_end: Option<Confirmed>,
    },
}

/// The snapshots, and the last logged zxid.
type Looks = (Vec<DataFile>, Option<Zxid>);

impl Shipper {
    /// It reads nothing yet.
    pub fn new(archive: &Archive, layout: Layout, options: Options) -> Shipper {
        Shipper {
            archive: archive.clone(),
            layout,
            options,
            place: None,
            shipped: Shipped::default(),
            signs: Signs::default(),
            looked_at: Duration::ZERO,
            waiting_since: None,
            on_dropped_tail: None,
            has_company: false,
            has_seen_history: false,
            is_directory_judged: false,
            may_have_replaced_tree: false,
            is_storage_proven: false,
            untidy_logs: 0,
        }
    }

    /// Ships all transactions that the directory has now, and that come after those in the archive.
    ///
    /// The first call restores the directory and proves the storage, and ships nothing if either fails.
    ///
    /// After an error the archive is still valid, and the next call catches up.
    pub fn ship(&mut self) -> Result<Shipped, Error> {
        self.ship_within(Duration::ZERO)
    }

    /// Like [`ship`](Self::ship), for following a server. Call it again after [`Shipped::pause`].
    ///
    /// It uploads once in [`Options::every`], and only if no other member's shipper does so. While the
    /// server is idle, it makes a request about once a minute.
    pub fn ship_in_turn(&mut self) -> Result<Shipped, Error> {
        self.ship_within(self.options.every)
    }

    fn ship_within(&mut self, every: Duration) -> Result<Shipped, Error> {
        let started = self.archive.host().elapsed();
        self.judge_directory()?;
        let Shipped { confirmed, is_unconfirmed, is_waiting, has_seen_end, .. } = &mut self.shipped;
        (*confirmed, *is_unconfirmed, *is_waiting, *has_seen_end) = (None, false, false, false);
        if !self.keep_up(every)? {
            self.place = None;
            self.join(started)?;
        }
        self.check_not_left_behind()?;
        let (complete_until, pause) = match &self.place {
            Some(Place::Following(cursor)) => (cursor.complete_until(), POLL_FOLLOWING),
            _ => (started, POLL_OTHERWISE),
        };
        self.shipped.lag = self.archive.host().elapsed().saturating_sub(complete_until);
        self.shipped.pause = pause;
        self.signs.leave_if_due(&self.archive, &self.layout, &self.shipped)?;

        let mut shipped = std::mem::take(&mut self.shipped);
        self.untidy_logs += shipped.objects;
        shipped.is_tidy_due = self.untidy_logs >= LOGS_BETWEEN_TIDIES;
        self.untidy_logs %= LOGS_BETWEEN_TIDIES;
        Ok(shipped)
    }

    /// An old leader soon rejoins, and drops its tail. One that does not may belong to another cluster.
    fn check_not_left_behind(&mut self) -> Result<(), Error> {
        let Some((zxid, since)) = self.on_dropped_tail else { return Ok(()) };
        let has_stayed =
            self.archive.host().elapsed().saturating_sub(since) > LONGEST_ON_DROPPED_TAIL;
        match has_stayed && self.signs.may_be_serving(&self.archive, &self.layout) {
            true => Err(Error::LeftBehind(zxid)),
            false => Ok(()),
        }
    }

    fn judge_directory(&mut self) -> Result<(), Error> {
        if self.is_directory_judged || self.layout.list()?.is_empty() {
            return Ok(());
        }
        let (options, best_effort) =
            (self.archive.restoring(), self.archive.settings().best_effort);
        let restored = Source::Directory(self.layout.clone())
            .restore_only(Selection::default(), &options.accept_dropped_tail(true));
        let certainty = match restored.map(|restored| restored.report) {
            // The join decides this, since it also has the archive to compare with.
            Ok(report) if !best_effort && report.notes.iter().any(Note::may_be_dropped_tail) => {
                Local::read(&self.layout, &self.archive)?.state_at(None)?;
                self.may_have_replaced_tree = true;
                None
            }
            Ok(report) => Some(report.certainty()),
            Err(error) if best_effort => Some(error.certainty()),
            Err(error) => return Err(error.into()),
        };
        if let Some(certainty) = certainty.filter(|&certainty| certainty < Certainty::Exact) {
            self.shipped.tell(Notice::InDoubt(certainty));
        }
        self.is_directory_judged = true;
        Ok(())
    }

    /// Returns false if it must join.
    fn keep_up(&mut self, every: Duration) -> Result<bool, Error> {
        let now = self.archive.host().elapsed();
        let is_look_due = now.saturating_sub(self.looked_at) >= LOOK_EVERY;
        let keeps_up = match &mut self.place {
            None => false,
            Some(Place::Following(cursor)) => {
                let keeps_up = cursor.keep_up(&self.archive, &mut self.shipped, every, is_look_due);
                self.has_company |= cursor.has_company;
                keeps_up?
            }
            Some(Place::Resting { looks, .. })
                if *looks != looks_of(&self.layout, &self.archive) =>
            {
                false
            }
            Some(Place::Resting { at_end: Some(end), .. }) if is_look_due => {
                let is_end = self.archive.logs_from(end.timeline, end.zxid)? == Some(Vec::new());
                (self.shipped.confirmed, self.shipped.has_seen_end) =
                    (is_end.then_some(*end), is_end);
                is_end
            }
            Some(Place::Resting { .. }) => true,
        };
        if is_look_due || self.shipped.confirmed.is_some() {
            self.looked_at = now;
        }
        Ok(keeps_up)
    }
}

fn looks_of(layout: &Layout, archive: &Archive) -> Option<Looks> {
    let listing = layout.list().ok()?;
    let last = zkstore_log::last_logged_zxid(&listing.logs, &archive.restoring().read_options());
    Some((listing.snapshots, last.ok()?))
}
