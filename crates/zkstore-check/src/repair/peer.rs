//! Filling holes from another member.
//!
//! A leader gives each zxid to one transaction. So two members that have the same transactions on
//! both sides of a hole had the same history within it.

use std::collections::BTreeSet;

use zkstore_format::frame::FrameHead;
use zkstore_format::{FileHeader, Limits, Printable, Zxid};
use zkstore_fs::{Layout, Listing};
use zkstore_log::LogReader;
use zkstore_restore::{ErrorKind, Mismatch};

use super::draft::Draft;
use super::proof::{Proof, prove};
use super::splice::{Patch, splice};
use super::witness::{Witness, digest_after, is_same, payload_at, resembles, witness};
use super::{Action, Step};
use crate::Error;
use crate::finding::span;
use crate::inventory::Seam;
use crate::options::buffered;

/// Each hole costs a pass over a log.
const MOST_HOLES: usize = 256;

/// Fills every hole that matters and that some peer can fill. Returns why peers were turned down.
pub(super) fn fill(draft: &mut Draft, peers: &[Layout]) -> Result<Vec<String>, Error> {
    let (mut refusals, limits) = (BTreeSet::new(), draft.inventory.limits);
    for peer in peers {
        let listing = peer.list()?;
        let mut tried = BTreeSet::new();
        loop {
            let restored = draft.restore();
            let (is_whole, failure) = (draft.is_whole(&restored), restored.err());
            let mut filler = Filler {
                peer,
                listing: &listing,
                limits,
                tried: &mut tried,
                refusals: &mut refusals,
            };
            let mut filled = filler.any_hole(draft, !is_whole)?;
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
    limits: Limits,
    /// The zxids on each side of every hole that this peer was asked for.
    tried: &'a mut BTreeSet<(Zxid, Option<Zxid>)>,
    refusals: &'a mut BTreeSet<String>,
}

impl Filler<'_> {
    fn any_hole(&mut self, draft: &Draft, falls_short: bool) -> Result<Option<Draft>, Error> {
        let covered = draft.inventory.covered();
        for seam in draft.inventory.seams() {
            let start = seam.before.map_or(covered, |side| side.run.last);
            // The end of an epoch, or of the logs, may hide a hole too.
            let is_open = seam.after.is_none_or(|side| side.run.first > start.next());
            let is_needed = falls_short && seam.after.is_none_or(|side| side.run.first > covered);
            if is_open
                && (seam.is_damaged || is_needed)
                && self.tried.len() < MOST_HOLES
                && self.tried.insert((start, seam.after.map(|side| side.run.first)))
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
        let name = Printable::path(self.peer.log_dir());
        let Some(witness) = witness(&draft.inventory, seam, start)? else {
            if draft.inventory.sound_snapshots().any(|snapshot| snapshot.reach() > start) {
                self.refusals.insert(format!(
                    "no digest shows that {name} has the same history after {start}"
                ));
            }
            return Ok(None);
        };
        let left =
            seam.before.map(|side| payload_at(side.log, side.run.last_offset)).transpose()?;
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
        let caveat = matches!(witness, Witness::Digest { .. }).then(|| {
            format!("the server may have logged more after {last}, which nothing here shows")
        });
        let step = Step::new(Action::Fill, &file, message);
        filled.steps.push(Step { zxids: Some(first..=last), caveat, ..step });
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
        let (mut patch, mut has_matched, mut theirs) = (Patch::default(), false, None);
        let from = if left.is_some() { start.previous() } else { start };
        for block in LogReader::new(self.listing, from, buffered(self.limits)) {
            for record in block.map_err(|error| error.to_string())?.records() {
                let zxid = record.zxid();
                theirs = digest_after(&record, theirs);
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
                    Witness::Digest { at, digest, reach } if zxid >= *at => {
                        has_matched |= zxid == *at && theirs == Some(*digest);
                        (!has_matched || zxid >= *reach).then_some(has_matched)
                    }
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
