//! Sending an archive what it lacks.
//!
//! `common` finds the last point that a directory and the archive share. `join` decides what follows from
//! that, with the help of `kinship` where only trees can tell. After that, a `cursor` keeps up cheaply.

mod common;
mod cursor;
mod join;
mod kinship;
mod notice;

use std::time::Instant;

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, Layout, TempFolder};

use zkstore_restore::{Certainty, Source};

use crate::catalog::Catalog;
use crate::fetch::ZxidRange;
use crate::key::Parcel;
use crate::local::Local;
use crate::parcel::Packer;
use crate::{Archive, Error, Options};
pub(crate) use common::shared_end;
use cursor::ShipCursor;
use join::{JoinOutcome, Joiner};
pub use notice::Notice;

/// How often in a row other shippers may get in first, before it gives up for now.
const MOST_ATTEMPTS: usize = 100;
/// A keeper has work after about this many new objects.
const PARCELS_BETWEEN_TIDIES: u64 = 32;

/// Feeds an archive from one directory, which may be in use. It never changes that directory.
#[derive(Debug)]
pub struct Shipper {
    archive: Archive,
    layout: Layout,
    options: Options,
    cursor: Option<ShipCursor>,
    /// How the directory looked when it last had nothing to ship and no cursor.
    rested_at: Option<Looks>,
    gap_seen_at: Option<Instant>,
    has_seen_history: bool,
    is_directory_judged: bool,
    untidy_parcels: u64,
}

/// What one call of [`Shipper::ship`] has done.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Shipped {
    /// How many transactions it added.
    pub transactions: u64,
    /// How many objects it made of them.
    pub objects: u64,
    /// What a person should know.
    pub notices: Vec<Notice>,
    /// Whether the directory has more, which waits for [`Options::gap_delay`].
    pub is_waiting: bool,
    /// Whether it is time for [`Keeper::tidy`](crate::Keeper::tidy).
    pub is_tidy_due: bool,
}

impl Shipped {
    /// Adds a parcel at the end of a timeline, and counts it. `None` if another shipper was first.
    fn send(
        &mut self,
        archive: &Archive,
        timeline: u32,
        packer: Packer,
    ) -> Result<Option<Parcel>, Error> {
        let (parcel, count) = (Parcel::new(timeline, packer.after), packer.count);
        if !archive.put(parcel, packer.finish())? {
            return Ok(None);
        }
        self.transactions += count;
        self.objects += 1;
        Ok(Some(parcel))
    }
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
            cursor: None,
            rested_at: None,
            gap_seen_at: None,
            has_seen_history: false,
            is_directory_judged: false,
            untidy_parcels: 0,
        }
    }

    /// Ships all transactions that the directory has now, and that come after those in the archive.
    ///
    /// The first call restores the directory, and ships nothing if that fails.
    ///
    /// To follow a server, call it every second. While the server is idle it makes no request. After an
    /// error the archive is still valid, and the next call catches up.
    pub fn ship(&mut self) -> Result<Shipped, Error> {
        let mut shipped = Shipped::default();
        if !self.is_directory_judged && !self.layout.list()?.is_empty() {
            let certainty = self.judge_directory()?;
            shipped
                .notices
                .extend((certainty < Certainty::Exact).then_some(Notice::InDoubt(certainty)));
            self.is_directory_judged = true;
        }
        let keeps_up = match &mut self.cursor {
            Some(cursor) => cursor.keep_up(&self.archive, &mut shipped)?,
            None => self.rested_at.is_some() && self.rested_at == self.looks(),
        };
        if !keeps_up {
            (self.cursor, self.rested_at) = (None, None);
            self.join(&mut shipped)?;
        }
        self.untidy_parcels += shipped.objects;
        shipped.is_tidy_due = self.untidy_parcels >= PARCELS_BETWEEN_TIDIES;
        self.untidy_parcels %= PARCELS_BETWEEN_TIDIES;
        Ok(shipped)
    }

    fn judge_directory(&self) -> Result<Certainty, Error> {
        match Source::Directory(self.layout.clone()).restore(&self.archive.restoring()) {
            Ok(restored) => Ok(restored.report.certainty()),
            Err(error) if self.archive.settings().best_effort => Ok(error.certainty()),
            Err(error) => Err(error.into()),
        }
    }

    fn join(&mut self, shipped: &mut Shipped) -> Result<(), Error> {
        let (mut last_fault, mut is_beyond_use) = (String::new(), false);
        for _ in 0..MOST_ATTEMPTS {
            let looks = self.looks();
            // The archive is listed first. So all that it has from this directory is in the files too.
            let (catalog, local) =
                (self.archive.catalog()?, Local::read(&self.layout, &self.archive)?);
            let may_record_gap = self.gap_seen_at.map_or(self.options.gap_delay.is_zero(), |at| {
                at.elapsed() >= self.options.gap_delay
            });
            if self.has_seen_history && catalog.present().is_none() {
                shipped.notices.push(Notice::Vanished);
            }
            self.has_seen_history = catalog.present().is_some();
            let (archive, may_force) = (&self.archive, self.options.new_timeline);
            let mut join = Joiner {
                archive,
                catalog: &catalog,
                local: &local,
                shipped,
                may_force,
                may_record_gap,
            };
            match if std::mem::take(&mut is_beyond_use) { join.start_afresh() } else { join.run() }
            {
                Ok(JoinOutcome::Again) => {}
                Ok(JoinOutcome::GapAhead) => {
                    self.gap_seen_at.get_or_insert_with(Instant::now);
                    shipped.is_waiting = true;
                    return Ok(());
                }
                Ok(JoinOutcome::Level(anchor)) => {
                    self.cursor =
                        anchor.map(|parcel| ShipCursor::new(&self.archive, &self.layout, parcel));
                    self.has_seen_history |= looks
                        .as_ref()
                        .is_some_and(|(snapshots, last)| last.is_some() || !snapshots.is_empty());
                    self.rested_at = looks;
                    self.gap_seen_at = None;
                    self.options.new_timeline = false;
                    return Ok(());
                }
                // A keeper may have merged it since the listing.
                Err(error @ Error::Missing(_)) if error.to_string() != last_fault => {
                    last_fault = error.to_string()
                }
                Err(Error::Missing(_) | Error::Damaged(..) | Error::DoesNotRestore(..))
                    if may_force =>
                {
                    is_beyond_use = true
                }
                Err(error) => return Err(error),
            }
        }
        Err(Error::Unavailable(
            "the archive or the directory keeps changing during the upload".into(),
        ))
    }

    fn looks(&self) -> Option<Looks> {
        let listing = self.layout.list().ok()?;
        let last =
            zkstore_log::last_logged_zxid(&listing.logs, &self.archive.restoring().read_options());
        Some((listing.snapshots, last.ok()?))
    }
}

impl Archive {
    /// The latest zxid up to which the archive has this directory's history, so that a purge may delete
    /// what comes before it. `None` if they share none. It downloads that history, and fails if an object of it is bad.
    pub fn shipped_from(&self, layout: &Layout) -> Result<Option<Zxid>, Error> {
        let find = |catalog: &Catalog| {
            let Some(branch) = self.present_branch(catalog)? else { return Ok(None) };
            let local = Local::read(layout, self)?;
            let Some(common) = common::find(self, &branch, &local)?.common else { return Ok(None) };
            // The directory may be the only copy of what a bad object held.
            let from = local.earliest().unwrap_or_default();
            let stretch =
                ZxidRange { from, until: common.theirs, has_states: true, has_first: false };
            self.fetch_stretch(&branch, stretch, TempFolder::new()?.path())?.whole()?;
            // And it may be the only one that can still fill a gap.
            let gaps = self.breaks(&branch)?.into_iter().filter(|gap| gap.start.is_gap);
            let mut fillable = gaps.filter_map(|gap| Some((gap.after?.zxid, gap.start.zxid)));
            let unfilled = fillable.find(|&(after, end)| local.reads_through(after, end));
            Ok(Some(unfilled.map_or(common.ours, |(after, _)| after.min(common.ours))))
        };
        self.despite_changes(find, |_| false)
    }
}
