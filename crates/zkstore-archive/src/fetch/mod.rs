//! From a stretch of a branch to an ordinary data directory.

mod filling;

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use zkstore_format::Zxid;
use zkstore_fs::{EpochFile, Layout, Origin, RealDisk, TempFolder};
use zkstore_restore::{Restored, Source};

use crate::branch::{Branch, BranchStep};
use crate::catalog::Catalog;
use crate::{Archive, Error};

const END: Zxid = Zxid(u64::MAX);

/// One end of what is to be fetched.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Point {
    /// The oldest state.
    Start,
    /// The state after this transaction.
    Zxid(Zxid),
    /// The state at this time, in milliseconds since 1970.
    Time(i64),
    /// The latest state.
    End,
}

/// A directory with a stretch of an archive's history. It may have a little more at both ends.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fetched {
    /// Where its files are.
    pub layout: Layout,
    /// The timeline that it shows.
    pub timeline: u32,
    /// The objects that it needed, and that are damaged or missing, or an [`Error::Ended`]. **It lacks what they held.**
    pub faults: Vec<Error>,
    /// The bad snapshots for which an older one stands in. Nothing is lost by them.
    pub skipped: Vec<Error>,
    /// The recorded gaps in it, each as the zxids on its two sides.
    pub gaps: Vec<(Zxid, Zxid)>,
    /// The timelines that were rolled back, and that have another state for the time at which it begins.
    pub left_behind: Vec<u32>,
}

impl Fetched {
    /// Its layout, unless it has a fault.
    pub fn whole(self) -> Result<Layout, Error> {
        self.faults.into_iter().next().map_or(Ok(self.layout), Err)
    }

    pub(crate) fn has_missed(&self) -> bool {
        self.faults.iter().chain(&self.skipped).any(|fault| matches!(fault, Error::Missing(_)))
    }
}

/// A stretch of a branch, in zxids.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ZxidRange {
    pub(crate) from: Zxid,
    pub(crate) until: Zxid,
    pub(crate) has_states: bool,
    /// Whether the transaction `from` itself is wanted, and not just the state after it.
    pub(crate) has_first: bool,
}

impl Archive {
    /// Fills `into` with what restores every state from `from` to `until`.
    ///
    /// It refuses a folder that is neither missing nor empty. If it fails, it leaves no file there.
    pub fn fetch(&self, from: Point, until: Point, into: &Path) -> Result<Fetched, Error> {
        self.fetch_points(from, until, true, into)
    }

    /// Like [`Archive::fetch`], but only the transactions.
    pub fn fetch_logs(&self, from: Point, until: Point, into: &Path) -> Result<Fetched, Error> {
        self.fetch_points(from, until, false, into)
    }

    fn fetch_points(
        &self,
        from: Point,
        until: Point,
        has_states: bool,
        into: &Path,
    ) -> Result<Fetched, Error> {
        // An empty path would list as missing, and then mean the working directory.
        check_vacant(if into.as_os_str().is_empty() { Path::new(".") } else { into })?;
        let remove_files = || drop(fs::remove_dir_all(Layout::new(into, None).snapshot_dir()));
        let mut has_begun = false;
        let fetch = |catalog: &Catalog| {
            let branch = self.chosen_branch(catalog)?;
            let zxids = |point: Point| match point {
                Point::Start => Ok((Zxid::ZERO, Zxid::ZERO)),
                Point::Zxid(zxid) => Ok((zxid, zxid)),
                Point::Time(time) => self
                    .around(&branch, time)
                    .map(|(before, after)| (before, after.map_or(END, Zxid::previous))),
                Point::End => Ok((END, END)),
            };
            let has_first = !has_states || matches!(from, Point::Time(_));
            let first = zxids(from)?;
            let last = if until == from { first } else { zxids(until)? };
            let stretch = ZxidRange { from: first.0, until: last.1, has_states, has_first };
            if has_states && stretch.until < branch.oldest && until != Point::Start {
                return Err(Error::NotThere(format!(
                    "that is before the archive's oldest state, which is {}",
                    branch.oldest
                )));
            }
            // An earlier attempt has left files.
            if std::mem::replace(&mut has_begun, true) {
                remove_files();
            }
            let mut fetched = self.fetch_stretch(&branch, stretch, into)?;
            if let (Point::Time(time), []) = (from, &fetched.faults[..]) {
                fetched.left_behind = self.left_behind_at(catalog, &branch, time)?;
                match self.check_complete_at(catalog, &branch, time) {
                    Err(ended @ Error::Ended { .. }) => fetched.faults.push(ended),
                    checked => checked?,
                }
            }
            if has_states {
                self.write_epochs(catalog, &branch, stretch, &fetched.layout)?;
                match fetched.faults.is_empty() {
                    true => Origin::record_written(&RealDisk, &fetched.layout)?,
                    false => Origin::Partial.write(&RealDisk, &fetched.layout)?,
                }
            }
            Ok(fetched)
        };
        let outcome = self.despite_changes(fetch, Fetched::has_missed);
        if outcome.is_err() && has_begun {
            remove_files();
        }
        outcome
    }

    pub(crate) fn state_at(&self, branch: &Branch, zxid: Zxid) -> Result<Restored, Error> {
        let (folder, stretch) = (
            TempFolder::new()?,
            ZxidRange { from: zxid, until: zxid, has_states: true, has_first: false },
        );
        let layout = self.fetch_stretch(branch, stretch, folder.path())?.whole()?;
        let restored = Source::Directory(layout).restore(&self.restoring().at(zxid));
        restored.map_err(|error| match error.fs_cause() {
            Some(_) => error.into(),
            None => Error::DoesNotRestore(branch.timeline, error.to_string()),
        })
    }

    /// A rollback must start an epoch above all that the archive has seen, and not just above this stretch.
    fn write_epochs(
        &self,
        catalog: &Catalog,
        branch: &Branch,
        stretch: ZxidRange,
        layout: &Layout,
    ) -> Result<(), Error> {
        let listing = layout.list()?;
        let logged =
            zkstore_log::last_logged_zxid(&listing.logs, &self.restoring().read_options())?;
        let current =
            logged.max(listing.snapshots.last().map(|file| file.zxid)).unwrap_or_default().epoch();
        let mut accepted = current;
        for timeline in
            catalog.living().filter(|&timeline| timeline != branch.timeline || stretch.until != END)
        {
            let steps = catalog.timelines[&timeline].steps(END);
            // Only the present can have an epoch that began inside its last parcel and is the highest.
            let end = match Some(timeline) == catalog.present() {
                true => self
                    .end_of_steps(&steps)
                    .or_else(|error| if error.is_bad_object() { Ok(None) } else { Err(error) })?,
                false => None,
            };
            accepted = accepted.max(
                end.or(steps.last().map(BranchStep::position)).map_or(0, |end| end.zxid.epoch()),
            );
        }
        if accepted > 0 {
            EpochFile::Accepted.write(&RealDisk, layout, accepted)?;
            EpochFile::Current.write(&RealDisk, layout, current)?;
        }
        Ok(())
    }
}

fn check_vacant(folder: &Path) -> Result<(), Error> {
    let mut entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        entries => entries.map_err(Error::io("use", folder))?,
    };
    match entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == "lost+found")) {
        true => Ok(()),
        false => Err(zkstore_fs::Error::NotEmpty(folder.to_owned()).into()),
    }
}
