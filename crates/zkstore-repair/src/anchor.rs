//! What a peer's records are compared with at the edges of a hole.

use zkstore_check::Directory;
use zkstore_format::frame::{Frame, FrameHead};
use zkstore_format::{Limits, TxnHeader, Zxid};
use zkstore_fs::{Input, ReadMode};
use zkstore_history::{Junction, LogFile};
use zkstore_log::Record;

use crate::Error;

/// What shows that a peer's history is ours at the end of a hole.
pub(crate) enum Anchor {
    /// The payload of our next record.
    Record(Zxid, Vec<u8>),
    /// The digest in a snapshot that the logs fall short of, and the zxid at which that ends.
    Digest { at: Zxid, digest: u64, reach: Zxid },
    /// What is left of our last record.
    Remains(Vec<u8>),
}

pub(crate) fn anchor(
    directory: &Directory,
    junction: Junction<'_>,
    start: Zxid,
) -> Result<Option<Anchor>, Error> {
    if let Some(range) = junction.after {
        return Ok(Some(Anchor::Record(
            range.first,
            payload_at(&directory.survey.logs()[range.log], range.bytes.start)?,
        )));
    }
    if let Some(summary) =
        directory.survey.sound_snapshots().next_back().and_then(|last| last.summary())
        && let Some((at, digest)) = summary.digest().filter(|&(at, _)| at > start)
    {
        return Ok(Some(Anchor::Digest { at, digest, reach: summary.reach }));
    }
    let Some(log) = directory.survey.logs().last() else { return Ok(None) };
    let last = log.stops.last().zip(log.final_damage().filter(|damage| damage.is_one_record));
    let Some((stop, damage)) = last else { return Ok(None) };
    let len = damage.len.min(Limits::default().record_bytes) as usize;
    Ok(Some(Anchor::Remains(
        Input::open(&log.file, ReadMode::Buffered)?.chunk(stop.offset, len)?.to_vec(),
    )))
}

/// The payload of a record that is known to be valid.
pub(crate) fn payload_at(log: &LogFile, offset: u64) -> Result<Vec<u8>, Error> {
    let mut input = Input::open(&log.file, ReadMode::Buffered)?;
    let len =
        FrameHead::decode(&input.chunk(offset, FrameHead::LEN)?).and_then(|head| head.record_len());
    let record = input.chunk(offset, len.map_err(|_| Error::Changed)?)?;
    Ok(Frame::decode(&record).map_err(|_| Error::Changed)?.payload.to_vec())
}

/// Whether our damaged record has their length, and still their checksum or their header.
pub(crate) fn resembles(theirs: &Record<'_>, ours: &[u8]) -> bool {
    let header = FrameHead::LEN..FrameHead::LEN + TxnHeader::LEN;
    ours.len() == theirs.frame.record_len()
        && (ours.starts_with(&theirs.frame.head.checksum.to_be_bytes())
            || theirs.frame.payload.starts_with(&ours[header]))
}
