//! Fitting a peer's records into our logs.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use zkstore_format::frame::encode_payload;
use zkstore_format::{FileHeader, Zxid};
use zkstore_fs::{Readable, TempFolder};
use zkstore_history::{Junction, LogFile};
use zkstore_log::Record;

use crate::Error;
use crate::rehearsal::Rehearsal;

/// A peer's records for one hole. They go to a file of their own, since its logs may be packed or remote.
pub(crate) struct Patch {
    pub(crate) zxids: Option<(Zxid, Zxid)>,
    /// A write that has failed is reported at the end.
    file: io::Result<BufWriter<File>>,
    path: PathBuf,
    framed: Vec<u8>,
    _folder: TempFolder,
}

impl Patch {
    pub(crate) fn new() -> Result<Patch, Error> {
        let folder = TempFolder::new()?;
        let path = folder.path().join("records");
        let file = File::create_new(&path).map(BufWriter::new);
        Ok(Patch { zxids: None, file, path, framed: Vec::new(), _folder: folder })
    }

    pub(crate) fn add(&mut self, record: &Record<'_>) {
        let zxid = record.zxid();
        self.zxids = Some((self.zxids.map_or(zxid, |(first, _)| first), zxid));
        self.framed.clear();
        encode_payload(record.frame.payload, &mut self.framed);
        if let Ok(Err(error)) = self.file.as_mut().map(|file| file.write_all(&self.framed)) {
            self.file = Err(error);
        }
    }
}

/// Puts the peer's records in place of the damage, or else in a log of their own. Returns that log.
pub(crate) fn splice(
    rehearsal: &mut Rehearsal,
    junction: Junction<'_>,
    patch: Patch,
    (first, last): (Zxid, Zxid),
) -> Result<PathBuf, Error> {
    patch
        .file
        .and_then(|mut file| file.flush())
        .map_err(zkstore_fs::Error::io("write", &patch.path))?;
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
    let file =
        rehearsal.put_log(name, &[before, vec![(patch.path, 0..u64::MAX)], after].concat())?;
    let is_empty = |log: &&LogFile| log.records == 0 && (first.next()..=last).contains(&log.zxid);
    for empty in logs.iter().filter(is_empty) {
        rehearsal.set_aside(&empty.path, "it has no valid record, and the peer's take its place");
    }
    Ok(file)
}
