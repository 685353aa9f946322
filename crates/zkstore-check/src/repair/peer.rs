//! Filling holes from another member.
//!
//! A leader gives each zxid to one transaction. So two members that have the same transactions on
//! both sides of a hole had the same history within it.

use std::collections::BTreeSet;

use zkstore_format::frame::{Frame, FrameHead};
use zkstore_format::{FileHeader, Printable, Txn, Zxid};
use zkstore_fs::{Input, Layout, Listing, ReadMode};
use zkstore_log::{LogReader, Record};
use zkstore_restore::{ErrorKind, Mismatch};

use super::draft::{Draft, Extent};
use super::proof::{Proof, prove};
use super::{Action, Step};
use crate::finding::span;
use crate::inventory::{Seam, Side};
use crate::options::buffered;
use crate::{Error, Inventory, LogFile};

/// Each fill copies a log.
const MOST_FILLS: usize = 256;

/// What shows that a peer's history is ours at the end of a hole.
enum Witness {
    /// The payload of our next record.
    Record(Zxid, Vec<u8>),
    /// The digest in a snapshot that the logs fall short of.
    Digest(Zxid, u64),
    /// What is left of our last record.
    Remains(Vec<u8>),
}

/// A peer's records for one hole.
#[derive(Default)]
struct Patch {
    zxids: Option<(Zxid, Zxid)>,
    /// Those that belong before the log in which history goes on, and those that belong in it.
    earlier: Vec<Extent>,
    later: Vec<Extent>,
}

/// Fills every hole that matters and that some peer can fill. Returns why peers were turned down.
pub(super) fn fill(draft: &mut Draft, peers: &[Layout]) -> Result<Vec<String>, Error> {
    let mut refusals = BTreeSet::new();
    for peer in peers {
        let listing = peer.list()?;
        for _ in 0..MOST_FILLS {
            let failure = draft.restore().err();
            let mut filler = Filler { peer, listing: &listing, refusals: &mut refusals };
            let mut filled = filler.any_hole(draft, failure.is_some())?;
            if let (None, Some(ErrorKind::DigestMismatch(at))) =
                (&filled, failure.map(|error| error.kind))
            {
                filled = filler.replace(draft, &at)?;
            }
            let Some(filled) = filled else { break };
            *draft = filled;
        }
    }
    Ok(refusals.into_iter().collect())
}

struct Filler<'a> {
    peer: &'a Layout,
    listing: &'a Listing,
    refusals: &'a mut BTreeSet<String>,
}

impl Filler<'_> {
    fn any_hole(&mut self, draft: &Draft, restore_fails: bool) -> Result<Option<Draft>, Error> {
        let covered = draft.inventory.covered();
        for seam in draft.inventory.seams() {
            let start = seam.before.map_or(covered, |side| side.run.last);
            // The end of an epoch, or of the logs, may hide a hole too.
            let is_open = seam.after.is_none_or(|side| side.run.first > start.next());
            let is_needed = restore_fails && seam.after.is_none_or(|side| side.run.first > covered);
            if is_open
                && (seam.is_damaged || is_needed)
                && let Some(filled) = self.hole(draft, seam, start)?
            {
                return Ok(Some(filled));
            }
        }
        Ok(None)
    }

    /// Swaps a record that passes its checksum but not its digest, as after the checksum was
    /// rewritten over damage.
    fn replace(&mut self, draft: &Draft, at: &Mismatch) -> Result<Option<Draft>, Error> {
        let offset = at.location.offset;
        let Some(log) = draft.inventory.logs.iter().find(|log| *log.content == *at.location.file)
        else {
            return Ok(None);
        };
        // With its end marker gone it is a damaged record like any other.
        let marker = offset + (FrameHead::LEN + payload_at(log, offset)?.len()) as u64;
        let mut trial = draft.clone();
        trial.put_log(log.zxid, &[(log.content.clone(), FileHeader::LEN as u64..log.size)])?;
        trial.patch(&log.path, marker, &[0xff])?;
        trial.settle(&log.path);
        // That state is for the search alone, and must never reach the directory.
        trial.changes.truncate(draft.changes.len());
        let filled = self.any_hole(&trial, true)?;
        Ok(filled.filter(|filled| matches!(prove(&filled.inventory, at.zxid), Proof::Matches(_))))
    }

    fn hole(&mut self, draft: &Draft, seam: Seam<'_>, start: Zxid) -> Result<Option<Draft>, Error> {
        let Some(witness) = witness(&draft.inventory, seam, start)? else { return Ok(None) };
        let left =
            seam.before.map(|side| payload_at(side.log, side.run.last_offset)).transpose()?;
        let name = Printable::path(self.peer.log_dir());
        let split = seam.after.map_or(Zxid(u64::MAX), |side| side.log.zxid);
        let patch = match self.read(start, left.as_deref(), &witness, split) {
            Ok(patch) => patch,
            Err(why) => {
                self.refusals.insert(format!("{name} cannot fill the hole after {start}: {why}"));
                return Ok(None);
            }
        };
        let Some((first, last)) = patch.zxids else { return Ok(None) };
        let mut filled = draft.clone();
        let file = splice(&mut filled, seam, &patch, first, last)?;
        let is_sound = match prove(&filled.inventory, first) {
            Proof::Matches(_) => true,
            Proof::Unknown => left.is_some(),
            Proof::Differs => false,
        };
        if !is_sound {
            self.refusals
                .insert(format!("no digest shows that {name} has the same history at {start}"));
            return Ok(None);
        }
        let message = format!(
            "copy {} from {name}, whose history agrees on both sides",
            span(&(first..=last))
        );
        filled
            .steps
            .push(Step { zxids: Some(first..=last), ..Step::new(Action::Fill, &file, message) });
        Ok(Some(filled))
    }

    fn read(
        &self,
        start: Zxid,
        mut left: Option<&[u8]>,
        witness: &Witness,
        split: Zxid,
    ) -> Result<Patch, String> {
        let differs = |zxid: Zxid| format!("its history differs at {zxid}");
        let mut patch = Patch::default();
        let from = if left.is_some() { start.previous() } else { start };
        for block in LogReader::new(self.listing, from, buffered()) {
            for record in block.map_err(|error| error.to_string())?.records() {
                let zxid = record.zxid();
                if let Some(ours) = left.take() {
                    is_same(&record, ours).then_some(()).ok_or_else(|| differs(start))?;
                    continue;
                }
                let agrees = match witness {
                    Witness::Record(end, ours) if zxid >= *end => {
                        return is_same(&record, ours)
                            .then_some(patch)
                            .ok_or_else(|| differs(*end));
                    }
                    Witness::Digest(end, digest) if zxid >= *end => Some(
                        zxid == *end
                            && record.txn().is_ok_and(|txn| txn.tree_digest() == Some(*digest)),
                    ),
                    Witness::Remains(ours) => Some(resembles(&record, ours)),
                    _ => None,
                };
                patch.add(&record, split);
                if let Some(agrees) = agrees {
                    return agrees.then_some(patch).ok_or_else(|| differs(zxid));
                }
            }
        }
        Err("its logs end too early".into())
    }
}

impl Patch {
    fn add(&mut self, record: &Record<'_>, split: Zxid) {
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

fn witness(inventory: &Inventory, seam: Seam<'_>, start: Zxid) -> Result<Option<Witness>, Error> {
    if let Some(Side { log, run }) = seam.after {
        return Ok(Some(Witness::Record(run.first, payload_at(log, run.bytes.start)?)));
    }
    let digest = inventory.sound_snapshots().next_back().and_then(|last| last.summary()?.digest());
    if let Some((zxid, digest)) = digest.filter(|&(zxid, _)| zxid > start) {
        return Ok(Some(Witness::Digest(zxid, digest)));
    }
    let Some(log) = inventory.logs.last() else { return Ok(None) };
    let last = log.stops.last().and_then(|stop| Some((stop.offset, stop.damage()?)));
    let Some((offset, damage)) = last.filter(|(_, damage)| damage.is_one_record && !damage.resumes)
    else {
        return Ok(None);
    };
    let len = damage.len.min(buffered().limits.record_bytes) as usize;
    Ok(Some(Witness::Remains(
        Input::open(&log.content, ReadMode::Buffered)?.chunk(offset, len)?.to_vec(),
    )))
}

/// The payload of a record that is known to be valid.
fn payload_at(log: &LogFile, offset: u64) -> Result<Vec<u8>, Error> {
    let mut input = Input::open(&log.content, ReadMode::Buffered)?;
    let len =
        FrameHead::decode(&input.chunk(offset, FrameHead::LEN)?).and_then(|head| head.record_len());
    let record = input.chunk(offset, len.map_err(|_| Error::Changed)?)?;
    Ok(Frame::decode(&record).map_err(|_| Error::Changed)?.payload.to_vec())
}

/// Members may differ in whether they log digests, but in nothing else.
fn is_same(theirs: &Record<'_>, ours: &[u8]) -> bool {
    let (Ok(theirs), Ok(ours)) = (theirs.txn(), Txn::decode(ours)) else { return false };
    (theirs.header, theirs.op) == (ours.header, ours.op)
        && theirs.digest.zip(ours.digest).is_none_or(|(theirs, ours)| theirs == ours)
}

/// Whether our damaged record has their length, and still their checksum or their header.
fn resembles(theirs: &Record<'_>, ours: &[u8]) -> bool {
    let header = FrameHead::LEN..FrameHead::LEN + zkstore_format::TxnHeader::LEN;
    ours.len() == theirs.frame.record_len()
        && (ours.starts_with(&theirs.frame.head.checksum.to_be_bytes())
            || theirs.frame.payload.starts_with(&ours[header]))
}

/// Puts the peer's records where a server would have logged them, and returns the log to name.
fn splice(
    draft: &mut Draft,
    seam: Seam<'_>,
    patch: &Patch,
    first: Zxid,
    last: Zxid,
) -> Result<std::path::PathBuf, Error> {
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
