//! Fitting a peer's records into our logs.

use std::path::PathBuf;

use zkstore_format::{FileHeader, Zxid};
use zkstore_log::Record;

use super::draft::{Draft, Extent};
use crate::inventory::{Seam, Side};
use crate::{Error, LogFile};

/// A peer's records for one hole.
#[derive(Default)]
pub(super) struct Patch {
    pub(super) zxids: Option<(Zxid, Zxid)>,
    /// Those that belong before the log in which history goes on, and those that belong in it.
    earlier: Vec<Extent>,
    later: Vec<Extent>,
}

impl Patch {
    pub(super) fn add(&mut self, record: &Record<'_>, split: Zxid) {
        let zxid = record.zxid();
        self.zxids = Some((self.zxids.map_or(zxid, |(first, _)| first), zxid));
        let extents = if zxid < split { &mut self.earlier } else { &mut self.later };
        match extents.last_mut() {
            Some((file, bytes)) if bytes.end == record.offset && **file == **record.file => {
                bytes.end = record.end_offset();
            }
            _ => extents.push((record.file.to_path_buf(), record.offset..record.end_offset())),
        }
    }
}

/// Puts the peer's records where a server would have logged them, and returns the log to name.
pub(super) fn splice(
    draft: &mut Draft,
    seam: Seam<'_>,
    patch: &Patch,
    first: Zxid,
    last: Zxid,
) -> Result<PathBuf, Error> {
    let head =
        |Side { log, run }: Side<'_>| (log.content.clone(), FileHeader::LEN as u64..run.bytes.end);
    let tail = |Side { log, run }: Side<'_>| (log.content.clone(), run.bytes.start..log.size);
    if let (Some(before), Some(after)) = (seam.before, seam.after)
        && before.log.path == after.log.path
    {
        let records =
            [&[head(before)], &patch.earlier[..], &patch.later[..], &[tail(after)]].concat();
        return draft.put_log(before.log.zxid, &records);
    }
    let mut file = None;
    if let Some(after) = seam.after.filter(|_| !patch.later.is_empty()) {
        file = Some(draft.put_log(after.log.zxid, &[&patch.later[..], &[tail(after)]].concat())?);
    }
    if !patch.earlier.is_empty() {
        let ends_badly = |side: &Side<'_>| {
            side.log.stops.last().is_some_and(|stop| stop.offset == side.run.bytes.end)
        };
        let has_own_log = draft.inventory.logs.iter().any(|log| log.zxid == first);
        file = Some(match seam.before.filter(|side| ends_badly(side) && !has_own_log) {
            Some(before) => {
                draft.put_log(before.log.zxid, &[&[head(before)], &patch.earlier[..]].concat())?
            }
            None => draft.put_log(first, &patch.earlier)?,
        });
    }
    let is_husk = |log: &&LogFile| log.records == 0 && (first..=last).contains(&log.zxid);
    for husk in
        Vec::from_iter(draft.inventory.logs.iter().filter(is_husk).map(|log| log.path.clone()))
    {
        draft.set_aside(&husk, "it has no valid record, and the peer's take its place");
    }
    file.ok_or(Error::Changed)
}
