//! Merging small logs, so that a month costs few listings and a restore few requests.

use std::collections::HashSet;
use std::ops::Range;

use zkstore_format::Zxid;

use crate::branch::BranchStep;
use crate::catalog::{Catalog, TimelineObjects};
use crate::key::LogObject;
use crate::log_object::LARGE_BYTES;
use crate::packer::Packer;
use crate::times::is_borne_out;
use crate::{Archive, Error};

/// A shipper that is a little behind must still find the key that it wants taken.
const NEWEST_LEFT_ALONE: usize = 8;
const MOST_MERGED_BYTES: u64 = 16 << 20;
/// A log expires only as a whole, so none may span much of the period.
const MERGED_IN_A_PERIOD: u64 = 8;

/// Returns how many logs it deleted.
pub(super) fn run(
    archive: &Archive,
    catalog: &Catalog,
    count: usize,
    period: Option<i64>,
) -> Result<usize, Error> {
    let longest = period.map_or(u64::MAX, |period| period.unsigned_abs() / MERGED_IN_A_PERIOD);
    let (mut deleted, mut first_error) = (0, None);
    for number in catalog.living() {
        let own = &catalog.timelines[&number];
        let steps = own.steps(Zxid(u64::MAX));
        let is_present = Some(number) == catalog.present();
        let merges = groups(&steps, count, longest, is_present)
            .into_iter()
            .map(|group| merge(archive, &steps[group.clone()], steps[group.end].position().zxid));
        // One bad object must not leave all later ones unmerged.
        for outcome in merges.chain(std::iter::once_with(|| delete_replaced(archive, own))) {
            match outcome {
                Ok(count) => deleted += count,
                // An old timeline may have been left because of it, and a check names it.
                Err(error) if error.is_bad_object() && !is_present => {}
                Err(error) if error.is_bad_object() => first_error = first_error.or(Some(error)),
                Err(error) => return Err(error),
            }
        }
    }
    first_error.map_or(Ok(deleted), Err)
}

/// Every keeper finds the same groups, so two of them make the same object.
fn groups(
    steps: &[BranchStep],
    count: usize,
    longest_millis: u64,
    will_grow: bool,
) -> Vec<Range<usize>> {
    let settled = steps.len().saturating_sub(if will_grow { NEWEST_LEFT_ALONE } else { 1 });
    // Only the name of the next log can show that one has been replaced.
    let small = |index: usize| {
        steps[index].log().filter(|log| log.size < LARGE_BYTES && steps[index + 1].log().is_some())
    };
    let (mut groups, mut start) = (Vec::new(), 0);
    while start < settled {
        let (level, mut bytes) = (small(start).map(|log| log.level), 0);
        let time = |index: usize| steps[index].position().time;
        let is_brief = |&index: &usize| {
            let until = time(index + 1);
            // The keys on both sides of a jump back must stay, since a search for a time goes by them.
            time(start).zip(until).is_none_or(|(from, to)| from.abs_diff(to) <= longest_millis)
                && time(index).zip(until).is_none_or(|(from, to)| is_borne_out(from, to))
        };
        let alike =
            (start..settled).take(count).take_while(is_brief).map_while(small).take_while(|log| {
                bytes += log.size;
                Some(log.level) == level && bytes <= MOST_MERGED_BYTES
            });
        let len = alike.count();
        let is_closed = start + len < settled || !will_grow;
        if len == count || (level == Some(0) && len > 1 && is_closed) {
            groups.push(start..start + len);
        }
        start += len.max(1);
    }
    groups
}

/// The log after them begins at `next`.
fn merge(archive: &Archive, steps: &[BranchStep], next: Zxid) -> Result<usize, Error> {
    let parts = Vec::from_iter(steps.iter().filter_map(BranchStep::log));
    let (mut packer, mut reached) =
        (Packer::new(archive, parts[0].timeline, parts[0].after), parts[0].after.zxid);
    let followers = parts.iter().skip(1).map(|part| part.after.zxid).chain([next]);
    for (step, next) in steps.iter().zip(followers) {
        let &BranchStep::Log { log: ref part, until } = step else { continue };
        let end = archive.unpack(part, |header, payload| {
            if header.zxid > packer.end.zxid && header.zxid <= until {
                packer.add(header, payload)?;
            }
            Ok(())
        })?;
        reached = reached.max(end.zxid.min(until));
        if reached < next {
            return Err(LogObject::missing(part.timeline, reached));
        }
    }
    let (level, bytes) = (parts[0].level.saturating_add(1), packer.finish()?);
    let merged = LogObject { last: Some(reached), level, size: bytes.len() as u64, ..*parts[0] };
    archive.put(merged, bytes)?;
    archive.end_of(&merged)?;
    let keys = Vec::from_iter(parts.iter().map(ToString::to_string));
    archive.storage().delete(&keys).map(|()| keys.len())
}

/// Finishes the work of a keeper that was killed, and removes what a late writer has put under a key that
/// was merged away. It reads a merged log before it deletes anything in favour of it.
fn delete_replaced(archive: &Archive, own: &TimelineObjects) -> Result<usize, Error> {
    let (chain, mut keys, mut proven) = (own.chain(), Vec::new(), None);
    if chain.len() == own.logs.len() {
        return Ok(0);
    }
    let merged = Vec::from_iter(chain.iter().filter(|log| log.last.is_some()));
    let used = HashSet::<String>::from_iter(chain.iter().map(ToString::to_string));
    for log in own.logs.iter().filter(|log| !used.contains(&log.to_string())) {
        let before = merged.partition_point(|merged| merged.after.zxid <= log.after.zxid);
        let Some(&cover) = merged[..before].last() else { continue };
        // After a hole, a late writer's log may have transactions that no other has.
        let next = chain.get(chain.partition_point(|other| other.after.zxid <= cover.after.zxid));
        let is_whole = next.is_some_and(|next| Some(next.after.zxid) <= cover.last);
        if !is_whole && Some(archive.last_in(log)?) > cover.last {
            continue;
        }
        if proven.replace(cover) != Some(cover) {
            archive.end_of(cover)?;
        }
        keys.push(log.to_string());
    }
    archive.storage().delete(&keys).map(|()| keys.len())
}
