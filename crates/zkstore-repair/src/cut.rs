//! The last resort: giving up all that comes after the damage.

use std::ops::{Range, RangeInclusive};

use zkstore_format::{Op, OpCode, Zxid};
use zkstore_history::Survey;
use zkstore_log::{Record, Segment};
use zkstore_restore::{Note, Restored};

use crate::Error;
use crate::rehearsal::{Rehearsal, shortfalls};
use crate::rewrite_logs::rewrite_logs;

/// What a repair gives up.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Loss {
    /// Why the latest state cannot be had.
    pub cause: String,
    /// The last transaction that is kept.
    pub kept: Zxid,
    /// The latest of which the directory shows a trace.
    pub last_known: Zxid,
    /// The lost transactions that can still be read, in the logs' order.
    pub transactions: Vec<LostTxn>,
    /// Those that cannot, whose paths are unknown. More may have followed the last known.
    pub unreadable: Vec<RangeInclusive<Zxid>>,
    /// Whether those lists bound the loss. They do not if the snapshot that starts an epoch is
    /// unusable: it stood for any number of transactions, or for none. Nor do they if a compressed log
    /// is damaged.
    pub is_extent_known: bool,
    /// Whether what is left is known to be a state that the server once had. It is not if it comes
    /// from a fuzzy snapshot without its logs, or from logs that lack their start or may have a hole.
    pub is_true_state: bool,
    /// Whether the directory is an ensemble member's, which is better resynced from its quorum.
    pub is_member: bool,
}

/// A transaction that a repair drops.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct LostTxn {
    /// Its zxid.
    pub zxid: Zxid,
    /// Its time, in milliseconds since 1970.
    pub time: i64,
    /// Its type.
    pub code: OpCode,
    /// The nodes that it changed.
    pub paths: Vec<Vec<u8>>,
}

impl Loss {
    /// The loss of a reason for doubt: no transaction goes, but no file will show the doubt any more.
    pub(crate) fn of_doubt(doubt: &Note, present: Zxid, is_member: bool) -> Loss {
        let cause = doubt.to_string();
        Loss { cause, kept: present, last_known: present, is_member, ..Loss::default() }
    }
}

/// Cuts history back to what a best effort reaches. With `None` there is no such state.
pub(crate) fn cut(rehearsal: &mut Rehearsal) -> Result<Option<Loss>, Error> {
    let Ok(mut restored) = rehearsal.best_effort() else { return Ok(None) };
    let first_and_furthest = |(cause, one): (String, Zxid), (_, other)| (cause, one.max(other));
    let Some((cause, shown)) = shortfalls(&restored).reduce(first_and_furthest) else {
        return Ok(None);
    };
    // A leader may send the snapshot that starts an epoch in place of any number of transactions.
    let is_extent_known =
        !restored.report.notes.iter().any(|note| matches!(note, Note::LostEpochStart(_)));
    let (kept, mut unreadable) = (restored.tree.zxid(), Vec::new());
    let is_true_state = is_true_state(&restored, rehearsal);
    for note in &restored.report.notes {
        match *note {
            // New transactions must not reuse zxids that the tree already shows.
            Note::Fuzzy(reach) => restored.tree.advance_to(reach),
            Note::MissingStart(first) => unreadable.push(Zxid(1)..=first.previous()),
            _ => {}
        }
    }
    let survey = rehearsal.survey().with(restored.report.choices.clone());
    let transactions = transactions_after(&survey, kept)?;
    let merged = survey.merged();
    let logged = merged.last().unwrap_or(kept).max(kept);
    let ends_in_damage = merged.junctions().last().is_some_and(|end| end.is_damaged);
    let last_known = shown.max(if ends_in_damage { logged.next() } else { logged });
    unreadable.extend(missing(&survey, kept, &transactions, last_known));

    // Newest first, so that a crash on the way leaves a prefix of history.
    let end = restored.tree.zxid();
    let is_new_base = restored.report.base.as_ref().is_none_or(|base| base.summary.zxid != end);
    rehearsal.put_snapshot(&restored, "it holds the state that is kept", is_new_base)?;
    for snapshot in
        rehearsal.survey().snapshots().to_vec().iter().rev().filter(|file| file.reach() > end)
    {
        rehearsal.set_aside(&snapshot.path, format!("it holds transactions after {kept}"));
    }
    // Logs that contradict the new snapshot must not stay beside it.
    let is_foreign = restored
        .report
        .notes
        .iter()
        .any(|note| matches!(note, Note::UnprovenSnapshot(_) | Note::ForeignSnapshot(_)));
    rewrite_logs(
        rehearsal,
        &restored.report.choices,
        if is_foreign && !is_true_state { Zxid::ZERO } else { kept },
    )?;
    Ok(Some(Loss {
        cause,
        kept,
        last_known,
        transactions,
        unreadable,
        is_true_state,
        is_extent_known,
        is_member: rehearsal.is_member(),
    }))
}

/// Keeps a state that other files speak against, and sets all of those aside. Returns the loss, if
/// there was such a state.
pub(crate) fn keep_despite_doubt(
    rehearsal: &mut Rehearsal,
    restored: &Restored,
) -> Result<Option<Loss>, Error> {
    let doubt = restored.report.gravest_doubt().filter(|note| !note.certainty().is_sound());
    let Some(doubt) = doubt else { return Ok(None) };
    let kept = restored.tree.zxid();
    rehearsal.put_snapshot(restored, "it holds the state that is kept", true)?;
    let survey = rehearsal.survey().clone();
    let (snapshots, logs) = (survey.snapshots(), survey.logs());
    let others = snapshots.iter().rev().filter(|file| file.zxid != kept).map(|file| &file.path);
    for path in others.chain(logs.iter().map(|log| &log.path)) {
        rehearsal.set_aside(path, "it may be of another history than the state that is kept");
    }
    rehearsal.expect_no_logs();
    Ok(Some(Loss::of_doubt(doubt, kept, rehearsal.is_member())))
}

fn is_true_state(Restored { tree, report, .. }: &Restored, rehearsal: &Rehearsal) -> bool {
    let snapshots = rehearsal.survey().snapshots();
    report.doubts().all(|note| match note {
        // The hole, if there is one, lies after what is kept.
        Note::LostEpochStart(path) => {
            snapshots.iter().any(|file| file.path == *path && file.zxid >= tree.zxid())
        }
        Note::LaterInSnapshot { .. } | Note::UnprovenMoment(_) | Note::NoLogs => true,
        _ => false,
    })
}

fn transactions_after(survey: &Survey, kept: Zxid) -> Result<Vec<LostTxn>, Error> {
    let (merged, mut lost) = (survey.merged(), Vec::new());
    let mut add =
        |log: usize, bytes: Range<u64>, wanted: RangeInclusive<Zxid>| -> Result<(), Error> {
            let segment = Segment::open(&survey.logs()[log].file, &survey.history().buffered())?;
            for block in segment.within(bytes).blocks() {
                lost.extend(
                    block?.records().filter(|record| wanted.contains(&record.zxid())).map(lost_txn),
                );
            }
            Ok(())
        };
    for range in merged.distinct().into_iter().filter(|range| range.last > kept) {
        add(range.log, range.bytes.clone(), range.first.max(kept.next())..=range.last)?;
    }
    // A log that lost a conflict may be the true one, so what it has beyond the others counts too.
    let logged = merged.last().unwrap_or(kept).max(kept);
    for rival in survey.history().left_out().iter().filter(|records| records.outlasts(logged)) {
        add(
            rival.log,
            rival.location.offset..survey.logs()[rival.log].size,
            *rival.zxids.start().max(&kept.next())..=*rival.zxids.end(),
        )?;
    }
    Ok(lost)
}

fn lost_txn(record: Record<'_>) -> LostTxn {
    let mut paths = Vec::new();
    if let Ok(txn) = record.txn() {
        txn.op.for_each_effect(|op| match op {
            Op::Check { .. } => {}
            _ => paths.extend(op.paths().map(Vec::from)),
        });
    }
    LostTxn { zxid: record.zxid(), time: record.header.time, code: record.code, paths }
}

/// The zxids after `kept` and up to `last_known` that are not among `lost`.
fn missing(
    survey: &Survey,
    kept: Zxid,
    lost: &[LostTxn],
    last_known: Zxid,
) -> Vec<RangeInclusive<Zxid>> {
    let (mut ranges, mut last) = (Vec::new(), kept);
    for txn in lost {
        if txn.zxid > last.next() && survey.history().missing_between(last, txn.zxid).is_some() {
            ranges.push(last.next()..=txn.zxid.previous());
        }
        last = last.max(txn.zxid);
    }
    ranges.extend((last < last_known).then(|| last.next()..=last_known));
    ranges
}
