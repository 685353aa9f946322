//! What a check says of each seam. The history has decided what it is, so only words and severity are left.

use zkstore_format::{Printable, Zxid, counted, zxid_range};
use zkstore_history::{
    Gap, LogFile, Overlap, RawStart, Replacement, Seam, Stop, Survey, covers_gap,
};
use zkstore_log::{Damage, End, EndKind};
use zkstore_restore::{self as restore, Selection, Source, restore};

use super::replay::{Outcome, left_out};
use crate::Severity::{Error, Note, Warning};
use crate::server::reaction;
use crate::{Code, Directory, Finding, Options};

pub(super) fn finding(
    seam: &Seam,
    directory: &Directory,
    outcome: Outcome<'_>,
    options: &Options,
) -> Option<Finding> {
    let finding = match seam {
        // A restore reports a change of epoch that no digest proves. The other cases have the finding of
        // their damage, or of their unreadable file.
        Seam::NextLog
        | Seam::NewEpoch(_)
        | Seam::Unreadable { .. }
        | Seam::Gap(Gap { is_damage: true, .. }) => return None,
        Seam::Gap(found) => gap(found, outcome),
        Seam::Overlap(found) => overlap(found),
        Seam::LeftOut(records) => left_out(records),
        Seam::Damage(end) | Seam::Unfinished(end) => bad_end(end, &directory.survey, options)?,
        Seam::DroppedTail(Replacement { snapshot, logs_end, .. }) => {
            let message =
                restore::Note::TailDropped { snapshot: snapshot.path.clone(), logs_end: *logs_end }
                    .to_string();
            Finding::new(Note, Code::TailDropped, message)
                .at(&snapshot.path, None)
                .about(*logs_end..=*logs_end)
        }
        // That is a finding about the snapshot.
        Seam::ReplacedTree(found) if outcome.is_damaged(&found.snapshot.path) => return None,
        Seam::ReplacedTree(found) => {
            let finding = replaced(found, directory).at(&found.snapshot.path, None);
            let severity = if outcome
                .objections()
                .any(|note| Some(found.logs_end) == note.end_of_older_tree())
            {
                Error
            } else {
                finding.severity
            };
            Finding { severity, ..finding }.about(found.logs_end..=found.logs_end)
        }
    };
    Some(match seam.location() {
        Some(place) => finding.at(&place.file, place.offset),
        None => finding,
    })
}

fn gap(Gap { zxids, location, is_covered, .. }: &Gap, outcome: Outcome<'_>) -> Finding {
    let (severity, code, cover) = match is_covered {
        true if outcome.stops_at_gap(location) => {
            (Error, Code::LogGap, "and the snapshot that covers them cannot be used")
        }
        true => (Note, Code::LogGapCovered, "which a snapshot covers"),
        false => (Error, Code::LogGap, "which no snapshot covers"),
    };
    let message = format!("the logs lack {}, {cover}", zxid_range(zxids));
    Finding::new(severity, code, message).about(zxids.clone())
}

fn overlap(Overlap { zxids, earlier, is_servers_own, .. }: &Overlap) -> Finding {
    let (range, earlier) =
        (zxid_range(zxids), Printable::path(earlier.file_name().unwrap_or_default().as_ref()));
    let (severity, message) = match is_servers_own {
        true => (
            Note,
            format!(
                "the server logged {range} twice, as some releases do when they join under load"
            ),
        ),
        false => (Warning, format!("it repeats {range}, which {earlier} also has")),
    };
    Finding::new(severity, Code::LogOverlap, message).about(zxids.clone())
}

fn bad_end(
    End { location, kind, .. }: &End,
    survey: &Survey,
    options: &Options,
) -> Option<Finding> {
    let index = survey.logs().iter().position(|log| *log.path == *location.file)?;
    let (log, next_log) = (&survey.logs()[index], survey.logs().get(index + 1));
    let stop =
        &log.stops[log.stops.binary_search_by_key(&location.offset, |stop| stop.offset).ok()?];
    let finding = match *kind {
        EndKind::Damaged(damage) => damaged(log, stop, damage, next_log, survey.covered()),
        EndKind::Torn { len, .. } => {
            let message = format!("it ends in {len} bytes of a record that was never finished");
            Finding::new(Note, Code::LogTorn, message)
        }
        _ => {
            let message = format!("it has {} of a header's 16 bytes, and no transaction", log.size);
            Finding::new(Warning, Code::LogHeaderless, message)
        }
    };
    let server_error =
        reaction(log, stop.raw, options.length_limit()).or(finding.server_error.clone());
    Some(Finding { server_error, ..finding })
}

fn damaged(
    log: &LogFile,
    stop: &Stop,
    damage: Damage,
    next_log: Option<&LogFile>,
    covered: Zxid,
) -> Finding {
    let (before, after) = log.around(stop.offset);
    let first = before.map_or(log.zxid, |run| run.last.next());
    let resumes_at = after.map(|run| run.first).or(next_log.map(|next| next.zxid));
    let last = match resumes_at {
        Some(next) if next.epoch() == first.epoch() || !damage.is_one_record => next.previous(),
        _ => first,
    };
    let zxids = (first <= last).then_some(first..=last);
    let next_run = next_log.and_then(|next| next.runs.first());
    let is_logged = next_run.is_some_and(|run| run.first <= first && last <= run.last);
    let held = |zxids, which| format!("it held {}, which {which}", zxid_range(zxids));
    let meaning = match &zxids {
        None => "no transaction is missing there".to_owned(),
        Some(zxids) if resumes_at.is_some() && covers_gap(covered, last.next()) => {
            held(zxids, "a snapshot covers")
        }
        Some(_) if resumes_at.is_none() && !damage.is_one_record => {
            format!("it may have held {first} and more")
        }
        Some(zxids) if is_logged => held(zxids, "the next log also has"),
        Some(zxids) => held(zxids, "no snapshot covers"),
    };
    let rest = after.map_or("no valid record follows in this log".to_owned(), |run| {
        let records = counted(log.records - run.records_before, "valid record");
        format!("the log goes on with {records}, from {} at offset {}", run.first, run.bytes.start)
    });
    let message = format!("{damage}: {meaning}; {rest}");
    let finding = Finding::new(Error, Code::LogDamaged, message);
    match stop.raw {
        RawStart::Frame { length: 1.., .. } => finding.server_says("Last transaction was partial."),
        _ => finding,
    }
    .about(zxids)
}

fn replaced(replacement: &Replacement, directory: &Directory) -> Finding {
    let Replacement { ref snapshot, logs_end: last, is_related, has_later_logs, .. } = *replacement;
    if is_related {
        let message = format!(
            "it lacks some of what the logs built up to {last}; those transactions were dropped, or never committed"
        );
        return Finding::new(Warning, Code::TreeReplaced, message);
    }
    // A leader replaces a tree only in a new epoch, so here the older logs are as likely to be the intruder.
    if has_later_logs && snapshot.zxid.epoch() == last.epoch() {
        let message = format!(
            "it and the logs up to {last} are of different histories, so one of them was copied in from elsewhere"
        );
        return Finding::new(Warning, Code::Unproven, message);
    }
    let options = directory.restore_options();
    let old = restore(&directory.listing(), &options.at(last), &mut Selection::default())
        .map(|old| old.tree.node_count());
    let new = Source::Snapshot(snapshot.path.clone())
        .restore_only(Selection::default(), &options)
        .map(|new| new.tree.node_count());
    let message = match (old, new) {
        (Ok(old), Ok(new)) => format!(
            "it replaced the tree: {old} nodes at {last} were replaced by {new}; the older files \
             may be the only copy, and `zkstore restore --at {last}` gives that tree"
        ),
        _ => format!(
            "it replaced the tree that the logs built up to {last}; the older files may be the only copy"
        ),
    };
    // Once a server has taken a snapshot of its own, the new tree is the one in use.
    let severity = if snapshot.zxid == directory.survey.covered() { Error } else { Warning };
    Finding::new(severity, Code::TreeReplaced, message)
}
