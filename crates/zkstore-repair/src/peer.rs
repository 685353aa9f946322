//! Filling holes from another member.
//!
//! A leader gives each zxid to one transaction. So two members that have the same transactions on
//! both sides of a hole had the same history within it.

use std::collections::BTreeSet;

use zkstore_format::frame::FrameHead;
use zkstore_format::{Printable, Txn, Zxid, zxid_range};
use zkstore_history::{History, Junction, LogRange};
use zkstore_restore::{ErrorKind, Mismatch, Source};

use crate::anchor::{Anchor, anchor, payload_at, resembles};
use crate::proof::{DigestProof, prove};
use crate::rehearsal::Rehearsal;
use crate::splice::{Patch, splice};
use crate::{Action, Error, RepairOptions, Step};

/// Each hole costs a pass over a log.
const MOST_HOLES: usize = 256;

/// Fills every hole that matters and that some peer can fill. Returns why peers were turned down.
pub(crate) fn fill(
    rehearsal: &mut Rehearsal,
    options: &RepairOptions,
) -> Result<Vec<String>, Error> {
    let (mut refusals, reading) =
        (BTreeSet::new(), rehearsal.directory().restore_options().read_options());
    for peer in &options.peers {
        let history = History::new(&peer.list()?, reading);
        let mut filler = Filler {
            peer,
            history,
            goes_to_end: options.fills_to_peers_end,
            tried: BTreeSet::new(),
            refusals: &mut refusals,
        };
        loop {
            let restored = rehearsal.restore();
            let (is_whole, failure) = (rehearsal.is_whole(&restored), restored.err());
            let mut filled = filler.any_hole(rehearsal, !is_whole)?;
            if let (None, Some(ErrorKind::DigestMismatch(at))) =
                (&filled, failure.map(|error| error.kind))
            {
                filled = filler.replace(rehearsal, &at)?;
            }
            let Some(filled) = filled else { break };
            *rehearsal = filled;
        }
    }
    Ok(refusals.into_iter().collect())
}

struct Filler<'a> {
    peer: &'a Source,
    history: History,
    goes_to_end: bool,
    /// The zxids on each side of every hole that this peer was asked for.
    tried: BTreeSet<(Zxid, Option<Zxid>)>,
    refusals: &'a mut BTreeSet<String>,
}

impl Filler<'_> {
    fn any_hole(
        &mut self,
        rehearsal: &Rehearsal,
        falls_short: bool,
    ) -> Result<Option<Rehearsal>, Error> {
        let covered = rehearsal.survey().covered();
        for junction in rehearsal.survey().merged().junctions() {
            let start = junction.before.map_or(covered, |range| range.last);
            // The end of an epoch, or of the logs, may hide a hole too.
            let is_open = junction.after.is_none_or(|range| range.first > start.next());
            let is_needed = falls_short && junction.after.is_none_or(|range| range.first > covered);
            if is_open
                && (junction.is_damaged || is_needed)
                && self.tried.len() < MOST_HOLES
                && self.tried.insert((start, junction.after.map(|range| range.first)))
                && let Some(filled) = self.hole(rehearsal, junction, start)?
            {
                return Ok(Some(filled));
            }
        }
        Ok(None)
    }

    /// Swaps a record that passes its checksum but not its digest, as after the checksum was
    /// rewritten over damage.
    fn replace(
        &mut self,
        rehearsal: &Rehearsal,
        at: &Mismatch,
    ) -> Result<Option<Rehearsal>, Error> {
        let offset = at.location.offset;
        let Some(log) = rehearsal.survey().logs().iter().find(|log| *log.path == *at.location.file)
        else {
            return Ok(None);
        };
        // With its end marker gone it is a damaged record like any other.
        let marker = offset + (FrameHead::LEN + payload_at(log, offset)?.len()) as u64;
        let mut trial = rehearsal.clone();
        trial.copy_log(log, log.zxid)?;
        trial.patch(&log.path, marker, &[0xff])?;
        trial.keep_patches(&log.path);
        // That state is for the search alone, and must never reach the directory.
        trial.changes.truncate(rehearsal.changes.len());
        let filled = self.any_hole(&trial, true)?;
        Ok(filled
            .filter(|filled| matches!(prove(filled.directory(), at.zxid), DigestProof::Matches(_))))
    }

    fn hole(
        &mut self,
        rehearsal: &Rehearsal,
        junction: Junction<'_>,
        start: Zxid,
    ) -> Result<Option<Rehearsal>, Error> {
        let name = self
            .peer
            .layout()
            .map_or(Printable(b"the archive"), |peer| Printable::path(peer.log_dir()));
        let Some(anchor) = anchor(rehearsal.directory(), junction, start)? else {
            if rehearsal.survey().sound_snapshots().any(|snapshot| snapshot.reach() > start) {
                self.refusals.insert(format!(
                    "no digest shows that {name} has the same history after {start}"
                ));
            }
            return Ok(None);
        };
        let last_of = |range: &LogRange| {
            let log = &rehearsal.survey().logs()[range.log];
            range.run.map(|run| payload_at(log, log.runs[run].last_offset))
        };
        let left = junction.before.and_then(last_of).transpose()?;
        let patch = match self.read(Patch::new()?, start, left.as_deref(), &anchor) {
            Ok(patch) => patch,
            Err(why) => {
                self.refusals.insert(format!("{name} cannot fill the hole after {start}: {why}"));
                return Ok(None);
            }
        };
        let Some((first, last)) = patch.zxids else { return Ok(None) };
        let mut filled = rehearsal.clone();
        let file = splice(&mut filled, junction, patch, (first, last))?;
        let is_sound = match prove(filled.directory(), first) {
            DigestProof::Matches(_) => true,
            DigestProof::Unknown => left.is_some(),
            DigestProof::Differs => false,
        };
        if !is_sound {
            self.refusals
                .insert(format!("no digest shows that {name} has the same history at {start}"));
            return Ok(None);
        }
        let message = format!(
            "copy {} from {name}, whose history agrees on both sides",
            zxid_range(&(first..=last))
        );
        let caveat = matches!(anchor, Anchor::Digest { .. }).then(|| {
            format!("the server may have logged more after {last}, which nothing here shows")
        });
        let step = Step::new(Action::Fill, &file, message);
        filled.steps.push(Step { zxids: Some(first..=last), caveat, ..step });
        Ok(Some(filled))
    }

    fn read(
        &self,
        mut patch: Patch,
        start: Zxid,
        mut left: Option<&[u8]>,
        anchor: &Anchor,
    ) -> Result<Patch, String> {
        let differs = |zxid: Zxid| format!("its history differs at {zxid}");
        let (mut has_matched, mut is_enough, mut theirs) = (false, false, None);
        let from = if left.is_some() { start.previous() } else { start };
        for block in self.history.read_after(from).blocks() {
            for record in block.map_err(|error| error.to_string())?.records() {
                let zxid = record.zxid();
                theirs = record.txn().ok().and_then(|txn| txn.digest_after(theirs));
                let is_same = |ours| Txn::are_same(record.frame.payload, ours);
                if let Some(ours) = left.take() {
                    is_same(ours).then_some(()).ok_or_else(|| differs(start))?;
                    continue;
                }
                let agrees = match anchor {
                    Anchor::Record(end, ours) if zxid >= *end => {
                        return is_same(ours).then_some(patch).ok_or_else(|| differs(*end));
                    }
                    Anchor::Digest { at, digest, reach } if zxid >= *at => {
                        has_matched |= zxid == *at && theirs == Some(*digest);
                        (!has_matched || zxid >= *reach).then_some(has_matched)
                    }
                    Anchor::Remains(ours) => Some(resembles(&record, ours)),
                    _ => None,
                };
                patch.add(&record);
                match agrees {
                    Some(false) => return Err(differs(zxid)),
                    Some(true) if self.goes_to_end && matches!(anchor, Anchor::Digest { .. }) => {
                        is_enough = true
                    }
                    Some(true) => return Ok(patch),
                    None => {}
                }
            }
        }
        is_enough.then_some(patch).ok_or_else(|| "its logs end too early".into())
    }
}
