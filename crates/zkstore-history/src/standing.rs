//! How one file stands to the rest: whether a snapshot is tied to the logs, and how old a log is.

use std::io::ErrorKind::NotFound;

use zkstore_format::{Op, OpCode, SessionId, Zxid, path};
use zkstore_fs::DataFile;
use zkstore_log::Record;
use zkstore_snapshot::{Error, Summary};

use crate::facts::visit_up_to;
use crate::rules::{MOST_UNCOMMITTED, NodeChanges, is_transaction, judge};
use crate::sample::Sample;
use crate::{Contents, History, Recent, Span, Stamp, Tie, Timeline, Trace};

/// A snapshot is compared with at least this many changes to nodes, if they are near its name.
const ENOUGH_CHANGES: usize = 8;
/// Where sessions come and go and nodes stay as they are, looking further back would read whole logs.
const ENOUGH_RECORDS: usize = 4096;
/// How many spans are searched for changes.
const MOST_SPANS: usize = 4;

/// A log's content, compared with some zxid.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub enum Age {
    /// It has nothing after it.
    Older,
    /// It has this transaction, which is after it.
    Newer(Zxid),
    /// It cannot be read, or ends in damage that nothing dates.
    Unknown,
}

/// A snapshot that follows the end of some logs, but lacks what they built.
#[derive(Debug, Clone, Copy)]
#[doc(hidden)]
pub struct Replacement<'a> {
    pub snapshot: &'a DataFile,
    pub logs_end: Zxid,
    pub lack: Lack,
    pub has_later_logs: bool,
}

/// How much a [`Replacement`] lacks of what the logs built.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[doc(hidden)]
pub enum Lack {
    /// No more than an ordinary election drops.
    Tail,
    Part,
    Everything,
}

#[doc(hidden)]
impl History {
    /// The last transactions that are logged at or before `zxid`.
    pub fn recent(&self, zxid: Zxid) -> Option<Recent> {
        let timeline = self.timeline();
        let span = timeline.span_up_to(zxid)?;
        let logs_reach_it = span.last >= zxid;
        let is_enough = |found: &NodeChanges| {
            found.node_changes() >= ENOUGH_CHANGES
                || (logs_reach_it && found.records >= ENOUGH_RECORDS)
        };
        let mut changes = self.changes_in(span, zxid, is_enough)?;
        let (last, offset) = changes.last?;
        for span in spans_back_from(span, &timeline).take(MOST_SPANS).skip(1) {
            if is_enough(&changes) || (logs_reach_it && changes.has_stamps()) {
                break;
            }
            changes.prepend(self.changes_in(span, zxid, is_enough)?);
        }
        let follows_election = is_transaction(zxid) && zxid.epoch() > last.zxid.epoch();
        let last_moments = if follows_election {
            self.last_moments(span, last.zxid, &timeline)
        } else {
            Default::default()
        };
        Some(Recent { last, location: self.location(span.log, offset), changes, last_moments })
    }

    /// The changes of more transactions, up to `last` in `span`, than an election can drop.
    /// A member that was not restarted goes on in the same log, so `span` may not end there.
    fn last_moments(&self, span: &Span, last: Zxid, timeline: &Timeline) -> NodeChanges {
        let mut changes = NodeChanges::default();
        for span in spans_back_from(span, timeline) {
            let wanted =
                (MOST_UNCOMMITTED as usize + ENOUGH_RECORDS).saturating_sub(changes.records);
            if wanted == 0 {
                break;
            }
            let (place, add) =
                ((self.log_path(span.log), span.bytes.clone()), NodeChanges::add_to_last_moments);
            let is_enough = |found: &NodeChanges| found.records >= wanted;
            let end = (span.last.min(last), false);
            let found = visit_up_to(place, end, &self.buffered(), add, is_enough);
            changes.prepend(found.unwrap_or_default());
        }
        changes
    }

    /// Ties a snapshot whose `contents` are at hand to the `recent` transactions up to its name.
    /// `digest_agrees` is the caller's comparison of digests, if it could make one.
    pub fn tie(
        &self,
        summary: &Summary,
        contents: &dyn Contents,
        recent: &Recent,
        digest_agrees: Option<bool>,
    ) -> Tie {
        if self.listing().installed == Some(summary.zxid) {
            return Tie::Unknown;
        }
        let is_closed_soon = |session| self.may_close_soon(summary, session);
        let is_logged = |stamp| self.is_logged(stamp);
        let current_epoch = || self.current_epoch();
        let is_continued = || self.has(summary.zxid.next());
        let snapshot = (summary, contents);
        match judge(
            snapshot,
            recent,
            digest_agrees,
            is_logged,
            is_closed_soon,
            current_epoch,
            is_continued,
        ) {
            // An operator may have renamed it on purpose, and a server have gone on from that name.
            Tie::Misnamed if is_continued() => Tie::Disagrees {
                location: recent.location.clone(),
                zxid: recent.last.zxid,
                by_digest: false,
            },
            tie => tie,
        }
    }

    /// Reads a snapshot to its last seal, and ties it to the logs with no tree. Gives `None` if it
    /// `is_stopped` on the way.
    pub fn examine(
        &self,
        snapshot: &DataFile,
        is_stopped: &dyn Fn() -> bool,
    ) -> Result<Option<(Summary, Tie)>, Error> {
        let recent = self.recent(snapshot.zxid);
        let Some((summary, sample)) = Sample::read(self, snapshot, recent.as_ref(), is_stopped)?
        else {
            return Ok(None);
        };
        let compare = |(zxid, digest)| {
            let recent = self.last_up_to(zxid)?;
            Some((recent.digest_at(zxid)? == digest, recent))
        };
        let tie = match (summary.digest().and_then(compare), &recent) {
            (Some((false, at)), _) => {
                Tie::Disagrees { location: at.location, zxid: at.last.zxid, by_digest: true }
            }
            (compared, Some(recent)) => self.tie(&summary, &sample, recent, compared.map(|_| true)),
            (Some(_), None) => Tie::Digest,
            (None, None) => Tie::Unknown,
        };
        Ok(Some((summary, tie)))
    }

    /// Every snapshot that stands in a break of the logs or after their end, and replaced the tree.
    pub fn all_replacements(&self) -> Vec<Replacement<'_>> {
        let timeline = self.timeline();
        let breaks = timeline.joins().into_iter();
        let breaks =
            breaks.filter_map(|join| Some((join.before?.last, join.after.map(|span| span.first))));
        breaks.flat_map(|(last, next)| self.replacements(last, next)).collect()
    }

    /// The snapshots between the logged transactions `last` and `next` that replaced the tree.
    pub fn replacements(&self, last: Zxid, next: Option<Zxid>) -> Vec<Replacement<'_>> {
        let is_between =
            |file: &&DataFile| file.zxid > last && next.is_none_or(|next| file.zxid < next);
        let replacement = |snapshot| {
            let lack = match self.examine(snapshot, &|| false).ok()??.1 {
                Tie::DropsTail { .. } => Lack::Tail,
                Tie::Replaces { is_related: true, .. } | Tie::Misnamed => Lack::Part,
                Tie::Replaces { is_related: false, .. } => Lack::Everything,
                _ => return None,
            };
            Some(Replacement { snapshot, logs_end: last, lack, has_later_logs: next.is_some() })
        };
        self.listing().snapshots.iter().filter(is_between).filter_map(replacement).collect()
    }

    /// The zxid after which a snapshot surely holds nothing. With `None`, nothing later is known at all.
    pub fn upper_bound(&self, summary: &Summary) -> Option<Zxid> {
        let is_installed = self.listing().installed == Some(summary.zxid) && !summary.is_fuzzy();
        if summary.is_bounded() || is_installed || self.opens_directory_in_new_epoch(summary) {
            return Some(summary.reach);
        }
        // A server writes one snapshot at a time, so each ends before the next is named.
        let mut names = self.listing().snapshots.iter().map(|snapshot| snapshot.zxid);
        names
            .find(|&name| name > summary.zxid && name >= summary.reach)
            .or_else(|| self.timeline().last())
    }

    /// Whether it starts an epoch and is the oldest file, as is one that was written for a rollback.
    /// A member that was sent such a snapshot under load has older files, or shows a later zxid in it.
    fn opens_directory_in_new_epoch(&self, summary: &Summary) -> bool {
        let mut files = self.listing().snapshots.iter().chain(&self.listing().logs);
        summary.zxid.counter() == 0
            && !summary.is_fuzzy()
            && files.all(|file| file.zxid >= summary.zxid)
    }

    /// A snapshot whose oldest node the logs from the start of history did not create, if no snapshot
    /// shows that they did. Any cluster's first log fits an empty tree, so nothing else tells them apart.
    pub fn disowns_first_log(&self) -> Option<Trace> {
        const MOST_ASKED: usize = 2;
        let later =
            self.listing().snapshots.iter().enumerate().filter(|(_, file)| file.zxid > Zxid::ZERO);
        let stamps = later.filter_map(|(index, file)| Some((file, self.snapshot(index).oldest?)));
        let mut objection = None;
        for (file, stamp) in stamps.take(MOST_ASKED) {
            if self.is_logged(stamp)? {
                return None;
            }
            objection.get_or_insert(Trace { file: file.path.clone(), zxid: stamp.zxid });
        }
        objection
    }

    /// The first log of an ensemble's history, if a standalone server's logs with nodes come before it, and
    /// where those end.
    pub fn first_log_after_standalone(&self) -> Option<(usize, Zxid)> {
        let logs = &self.listing().logs;
        let first = logs.iter().position(|log| log.zxid.epoch() > 0);
        let first = first.filter(|&first| first > 0 && logs[first].zxid.counter() == 1)?;
        let before = self.recent(Zxid::new(1, 0)).filter(|recent| recent.changes.has_stamps())?;
        Some((first, before.last.zxid))
    }

    /// What a log holds, compared with `zxid`. Its name is no evidence of that.
    pub fn age(&self, log: usize, zxid: Zxid) -> Age {
        let log = self.log(log);
        if let Some(run) = log.runs.iter().find(|run| run.last > zxid) {
            return Age::Newer(run.first.max(zxid.next()));
        }
        if log.failure.is_some() {
            // Another purge may have taken it.
            let is_gone =
                log.content.symlink_metadata().is_err_and(|error| error.kind() == NotFound);
            return if is_gone { Age::Older } else { Age::Unknown };
        }
        // A log that is rightly named ends where the next begins, whatever its last bytes were.
        let ends_in_damage =
            log.stops.last().and_then(crate::Stop::damage).is_some_and(|damage| !damage.resumes);
        let is_rightly_named = log.runs.first().is_some_and(|run| run.first == log.zxid);
        if ends_in_damage && !is_rightly_named { Age::Unknown } else { Age::Older }
    }

    /// A transaction after `zxid` that a snapshot with an earlier name holds, if that is cheap to see.
    pub fn shown_by(&self, snapshot: usize, zxid: Zxid) -> Option<Zxid> {
        let claim = self.claim_of(snapshot, &mut { crate::evidence::BYTES_READ_FOR_EVIDENCE });
        claim.filter(|&claim| claim > zxid && !self.lacks_history_up_to((snapshot, claim), zxid))
    }

    /// Whether a sound snapshot lacks what the logs built up to `zxid`, and so cannot be the later state
    /// that it claims to be.
    pub(crate) fn lacks_history_up_to(&self, (snapshot, claim): (usize, Zxid), zxid: Zxid) -> bool {
        let (file, Some(recent)) = (&self.listing().snapshots[snapshot], self.recent(zxid)) else {
            return false;
        };
        let Ok(Some((mut summary, sample))) = Sample::read(self, file, Some(&recent), &|| false)
        else {
            return false;
        };
        // A state from after `zxid` would show something of what came between its own name and that.
        let is_behind = recent.changes.has_stamps()
            && self.named_after(file.zxid, Some(zxid)).is_some()
            && sample.stamps_around(zxid).latest.is_none_or(|latest| latest.zxid <= file.zxid);
        (summary.zxid, summary.reach) = (claim, claim);
        // A fuzzy one may lack the last changes, and still be of this history.
        let tie = self.tie(&summary, &sample, &recent, None);
        is_behind || (tie.is_broken() && !matches!(tie, Tie::Replaces { is_related: true, .. }))
    }

    /// The last transaction that is logged at or before `zxid`.
    pub fn last_logged_up_to(&self, zxid: Zxid) -> Option<Stamp> {
        self.read_newest_log();
        self.last_up_to(zxid).map(|recent| recent.last)
    }

    /// Like [`History::recent`], for the last transaction and its digest alone.
    fn last_up_to(&self, zxid: Zxid) -> Option<Recent> {
        let timeline = self.timeline();
        let span = timeline.span_up_to(zxid)?;
        let changes = self.changes_in(span, zxid, |found| {
            found.node_changes() > 0 || found.records >= ENOUGH_CHANGES
        })?;
        let (last, offset) = changes.last?;
        let location = self.location(span.log, offset);
        Some(Recent { last, location, changes, last_moments: NodeChanges::default() })
    }

    fn has(&self, zxid: Zxid) -> bool {
        self.last_up_to(zxid).is_some_and(|found| found.last.zxid == zxid)
    }

    /// Whether the logs have this very transaction, if they have its zxid.
    pub(crate) fn is_logged(&self, stamp: Stamp) -> Option<bool> {
        let logged = self.last_up_to(stamp.zxid)?.last;
        (logged.zxid == stamp.zxid).then_some(logged == stamp)
    }

    fn changes_in(
        &self,
        span: &Span,
        zxid: Zxid,
        is_enough: impl Fn(&NodeChanges) -> bool,
    ) -> Option<NodeChanges> {
        let zxid = zxid.min(span.last);
        let from_start = zxid.0 - span.first.0 < span.last.0 - zxid.0;
        let place = (self.log_path(span.log), span.bytes.clone());
        visit_up_to(place, (zxid, from_start), &self.buffered(), NodeChanges::add, is_enough).ok()
    }

    /// A snapshot lists the sessions just after it takes its name. Where the logs break off before its
    /// reach, any session may have closed.
    fn may_close_soon(&self, snapshot: &Summary, session: SessionId) -> bool {
        let (mut unread, mut reader) = (ENOUGH_RECORDS, self.read_after(snapshot.zxid));
        for stretch in reader.by_ref().map_while(Result::ok) {
            for record in stretch.block.records() {
                if record.code == OpCode::CLOSE_SESSION && record.header.session == session {
                    return true;
                }
                // The root is written after the sessions, and would show this.
                if record.zxid() > snapshot.reach && creates_child_of_root(&record) {
                    return false;
                }
                let Some(fewer) = unread.checked_sub(1) else { return false };
                unread = fewer;
            }
        }
        reader.last_zxid() < snapshot.reach
    }
}

/// `span`, and then the spans that lead up to it.
fn spans_back_from<'t>(span: &'t Span, timeline: &'t Timeline) -> impl Iterator<Item = &'t Span> {
    std::iter::successors(Some(span), |span| {
        timeline.span_up_to(span.first.previous()).filter(|earlier| earlier.first < span.first)
    })
}

fn creates_child_of_root(record: &Record<'_>) -> bool {
    let is_top = |path| path::split(path).is_some_and(|(parent, _)| parent.is_empty());
    record.txn().is_ok_and(|txn| matches!(txn.op, Op::Create(create) if is_top(create.path)))
}
