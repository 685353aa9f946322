//! Fitting a peer's records into our logs.

use std::path::PathBuf;

use zkstore_format::{FileHeader, Zxid};
use zkstore_fs::Readable;
use zkstore_history::{Junction, LogFile};
use zkstore_log::Record;

use crate::Error;
use crate::rehearsal::{Extent, Rehearsal};

/// A peer's records for one hole.
#[derive(Default)]
pub(crate) struct Patch {
    pub(crate) zxids: Option<(Zxid, Zxid)>,
    extents: Vec<Extent>,
}

impl Patch {
    pub(crate) fn add(&mut self, record: &Record<'_>) {
        let zxid = record.zxid();
        self.zxids = Some((self.zxids.map_or(zxid, |(first, _)| first), zxid));
        match self.extents.last_mut() {
            Some((file, bytes)) if bytes.end == record.offset && **file == **record.file => {
                bytes.end = record.end_offset();
            }
            _ => self.extents.push((record.file.to_path_buf(), record.offset..record.end_offset())),
        }
    }
}

/// Puts the peer's records in place of the damage, or else in a log of their own. Returns that log.
pub(crate) fn splice(
    rehearsal: &mut Rehearsal,
    junction: Junction<'_>,
    patch: &Patch,
    (first, last): (Zxid, Zxid),
) -> Result<PathBuf, Error> {
    let logs = rehearsal.survey().logs().to_vec();
    let bytes =
        |log: &LogFile, start: u64, end: u64| vec![(log.file.content().to_owned(), start..end)];
    // Our records that follow the damage, if the log has any.
    let rest = |log: &LogFile, offset: u64| {
        log.around(offset).1.map_or(Vec::new(), |run| bytes(log, run.bytes.start, log.size))
    };

    let namesake = logs.iter().find(|log| log.zxid == first);
    let broken_off =
        junction.before.map(|range| (&logs[range.log], range.bytes.end)).filter(|(log, end)| {
            let goes_on_in_order = log.around(*end).1.is_none_or(|run| run.first > last);
            namesake.is_none()
                && goes_on_in_order
                && (log.stops.iter().any(|stop| stop.offset == *end)
                    || log.around(*end).1.is_some())
        });
    let (name, before, after) = match broken_off {
        Some((log, end)) => (log.zxid, bytes(log, FileHeader::LEN as u64, end), rest(log, end)),
        None => (first, Vec::new(), namesake.map_or(Vec::new(), |log| rest(log, 0))),
    };
    let file = rehearsal.put_log(name, &[before, patch.extents.clone(), after].concat())?;
    let is_empty = |log: &&LogFile| log.records == 0 && (first.next()..=last).contains(&log.zxid);
    for empty in logs.iter().filter(is_empty) {
        rehearsal.set_aside(&empty.path, "it has no valid record, and the peer's take its place");
    }
    Ok(file)
}
