//! The empty objects that save a reader work: adding those that are due, and deleting those that are stale.

use std::collections::HashSet;

use super::merge::LARGE_BYTES;
use crate::catalog::{ALL_EXPIRED, Catalog};
use crate::key::{ObjectKey, Parcel};
use crate::times::is_borne_out;
use crate::{Archive, Error};

pub(super) fn run(archive: &Archive, catalog: &Catalog, now: i64) -> Result<(), Error> {
    let mut stale = Vec::new();
    for own in catalog.timelines.values() {
        let listed = HashSet::<_>::from_iter(own.parcels.iter().map(Parcel::identity));
        let ends = own.ends.values().filter(|(parcel, _)| !listed.contains(&parcel.identity()));
        stale.extend(ends.map(|&(parcel, last)| ObjectKey::End(parcel, last)));

        let times = own.signs.iter().map(|&(sign, stored_at)| sign.time.min(stored_at));
        let newest = times.filter(|&time| is_borne_out(time, now)).max();
        let is_over = own.floor() == Some(ALL_EXPIRED);
        let signs = own
            .signs
            .iter()
            .filter(|&&(sign, stored_at)| is_over || Some(sign.time.min(stored_at)) < newest);
        stale.extend(signs.map(|&(sign, _)| ObjectKey::Alive(sign)));
    }
    if !stale.is_empty() {
        archive.storage().delete(&Vec::from_iter(stale.iter().map(ToString::to_string)))?;
    }
    let parcels = catalog.living().flat_map(|number| catalog.timelines[&number].chain());
    for parcel in parcels.filter(|parcel| parcel.size >= LARGE_BYTES) {
        archive.note_end(&parcel)?;
    }
    Ok(())
}

impl Archive {
    /// Makes a listing show where this parcel ends.
    pub(super) fn note_end(&self, parcel: &Parcel) -> Result<(), Error> {
        if parcel.listed_end().is_none() {
            self.put(ObjectKey::End(*parcel, self.last_in(parcel)?), Vec::new())?;
        }
        Ok(())
    }
}
