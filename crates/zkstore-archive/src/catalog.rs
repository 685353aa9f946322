//! One listing of the archive, by timeline.

use std::collections::BTreeMap;

use zkstore_format::{Printable, Zxid};

use crate::archive_format::is_marker;
use crate::key::{Base, LogObject, ObjectKey, RunStart, SignOfLife};
use crate::storage::Listed;
use crate::{Archive, Error, Format};

/// How often a reader starts over because a keeper has changed the archive beneath it.
const RETRIES: usize = 8;
/// The floor of a timeline of which nothing is left.
pub(crate) const ALL_EXPIRED: Zxid = Zxid(u64::MAX);

#[derive(Debug, Default)]
pub(crate) struct Catalog {
    pub(crate) has_marker: bool,
    /// The version of the period, if it has one.
    pub(crate) period: Option<u32>,
    /// When its [`Sse`](crate::Sse) was stored, if it has one.
    pub(crate) sse: Option<i64>,
    pub(crate) timelines: BTreeMap<u32, TimelineObjects>,
    /// Sorted.
    keys: Vec<String>,
}

/// The objects of one timeline, each kind in the order of its zxids.
#[derive(Debug, Default)]
pub(crate) struct TimelineObjects {
    pub(crate) has_about: bool,
    pub(crate) has_first: bool,
    pub(crate) floors: Vec<Zxid>,
    pub(crate) bases: Vec<Base>,
    pub(crate) offered: Vec<Base>,
    pub(crate) accepted: Vec<Base>,
    pub(crate) logs: Vec<LogObject>,
    pub(crate) ends: BTreeMap<(u32, Zxid, u64), (LogObject, Zxid)>,
    pub(crate) starts: Vec<RunStart>,
    /// Each with the time at which it was stored, by the storage's clock.
    pub(crate) signs: Vec<(SignOfLife, i64)>,
    /// When its last log was stored, by the storage's clock.
    pub(crate) written_at: i64,
}

impl TimelineObjects {
    pub(crate) fn floor(&self) -> Option<Zxid> {
        self.floors.last().copied()
    }

    /// One that has only been claimed has none, and does not count yet.
    pub(crate) fn has_history(&self) -> bool {
        self.floor() != Some(ALL_EXPIRED)
            && !(self.logs.is_empty() && self.starts.is_empty() && self.floors.is_empty())
    }

    /// It takes them in the order of their keys.
    fn add(&mut self, key: ObjectKey, stored_at: i64) {
        match key {
            ObjectKey::About(_) => self.has_about = true,
            ObjectKey::Accepted(base) => self.accepted.push(base),
            ObjectKey::Alive(sign) => self.signs.push((sign, stored_at)),
            ObjectKey::Base(base) => self.bases.push(base),
            ObjectKey::End(log, last) => _ = self.ends.insert(log.identity(), (log, last)),
            ObjectKey::First(_) => self.has_first = true,
            ObjectKey::Floor(_, zxid) => self.floors.push(zxid),
            ObjectKey::Offered(base) => self.offered.push(base),
            ObjectKey::Log(log) => {
                let noted_end = self.ends.get(&log.identity()).map(|&(_, last)| last);
                self.logs.push(LogObject { noted_end, ..log });
                self.written_at = stored_at;
            }
            ObjectKey::Period(_) | ObjectKey::Sse => {}
            ObjectKey::Start(start) => self.starts.push(start),
        }
    }
}

impl Catalog {
    /// The timelines that have history, oldest first.
    pub(crate) fn living(&self) -> impl DoubleEndedIterator<Item = u32> {
        self.timelines.iter().filter(|(_, own)| own.has_history()).map(|(&number, _)| number)
    }

    /// The newest timeline, which shippers add to and readers take by default.
    pub(crate) fn present(&self) -> Option<u32> {
        self.living().next_back()
    }

    /// Whether it shows an object that `other` does not.
    pub(crate) fn has_more_than(&self, other: &Catalog) -> bool {
        self.keys.iter().any(|key| other.keys.binary_search(key).is_err())
    }
}

impl Archive {
    /// The objects after `offset`, in the order of their keys.
    ///
    /// The marker comes last, so a listing that lacks it while it exists was cut short.
    pub(crate) fn list(&self, offset: &str) -> Result<Vec<Listed>, Error> {
        // A writer may create it between the two requests, but only once.
        for _ in 0..2 {
            let mut objects = self.storage().list(offset)?;
            objects.sort_by(|one, other| one.key.cmp(&other.key));
            if objects.iter().any(|object| is_marker(&object.key))
                || !(self.has_marker(Format::Zstd)? || self.has_marker(Format::Gzip)?)
            {
                return Ok(objects);
            }
        }
        Err(Error::Unavailable("the storage lists only a part of the archive's objects".into()))
    }

    fn has_marker(&self, format: Format) -> Result<bool, Error> {
        match self.read(&format.marker()) {
            Err(Error::Missing(_)) => Ok(false),
            found => found.map(|_| true),
        }
    }

    /// A listing for a writer, who is then bound by the archive's settings.
    pub(crate) fn writers_catalog(&self) -> Result<Catalog, Error> {
        let catalog = self.catalog()?;
        self.follow_sse(&catalog).map(|()| catalog)
    }

    pub(crate) fn catalog(&self) -> Result<Catalog, Error> {
        let (objects, mut catalog) = (self.list("")?, Catalog::default());
        let format = self.learn_format(&objects)?;
        catalog.has_marker = objects.iter().any(|object| is_marker(&object.key));
        for object in objects {
            let name = Printable(object.key.as_bytes());
            match ObjectKey::parse(&object.key, object.size, format) {
                Some(ObjectKey::Period(version)) => catalog.period = Some(version),
                Some(ObjectKey::Sse) => catalog.sse = Some(object.stored_at),
                Some(key) => {
                    catalog.timelines.entry(key.timeline()).or_default().add(key, object.stored_at)
                }
                None if catalog.has_marker => continue,
                None => {
                    return Err(Error::NotAnArchive(format!(
                        "this is not an archive, and has other files, such as {name}"
                    )));
                }
            }
            catalog.keys.push(object.key);
        }
        if catalog.timelines.is_empty() {
            self.forget();
        }
        Ok(catalog)
    }

    /// Runs `read` again for as long as it misses an object, and the archive's changes may explain that.
    ///
    /// A listing is not of one instant, so it can overlook an object that is added meanwhile. And a
    /// keeper may delete an object that was listed.
    pub(crate) fn despite_changes<T>(
        &self,
        mut read: impl FnMut(&Catalog) -> Result<T, Error>,
        has_missed: impl Fn(&T) -> bool,
    ) -> Result<T, Error> {
        let mut catalog = self.catalog()?;
        for attempt in 0..RETRIES {
            let outcome = read(&catalog);
            if !outcome.as_ref().map_or_else(Error::is_missing, &has_missed) {
                return outcome;
            }
            let before = std::mem::replace(&mut catalog, self.catalog()?);
            let may_have_overlooked = attempt < 2 && catalog.has_more_than(&before);
            if !may_have_overlooked && !before.has_more_than(&catalog) {
                return outcome;
            }
        }
        Err(Error::keeps_changing())
    }
}
