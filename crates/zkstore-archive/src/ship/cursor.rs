//! Keeping up with a running server, at one short listing and one upload each time.
//!
//! The shipper that wrote the last log writes the next. The others stand by: they download each log,
//! whose key they know without a listing, and take over when one is late. That only saves requests.
//! It is still the create-only put that keeps writers apart.

use std::sync::Arc;
use std::time::Duration;

use zkstore_log::fingerprint;

use super::unshipped::Unshipped;
use super::{Confirmed, Shipped};
use crate::key::LogObject;
use crate::log_object::Unpacker;
use crate::packer::Packer;
use crate::{Archive, Error, Position};

/// The next upload's listing confirms a log. If that is this far off, the log gets a listing of its own.
const CONFIRM_WITHIN: Duration = Duration::from_secs(15);

/// A place at which the directory and the archive's newest logs agree.
#[derive(Debug)]
pub(super) struct ShipCursor {
    /// The newest log that it knows of.
    head: LogObject,
    is_head_ours: bool,
    /// Whether all of the head has been compared.
    is_head_agreed: bool,
    /// Both have all up to here.
    agreed: Position,
    unconfirmed: Option<Unconfirmed>,
    /// Whether it has seen another shipper's log.
    pub(super) has_company: bool,
    unshipped: Unshipped,
}

/// A put also succeeds under a key that was merged away, where no reader looks. So a log of ours counts
/// only once a listing has shown that the archive ends with it, or goes on from it.
#[derive(Debug, Clone, Copy)]
struct Unconfirmed {
    logged_after: Duration,
    sent_at: Duration,
}

#[derive(PartialEq)]
enum Compared {
    Same,
    /// The directory has not come as far yet.
    Ahead,
    Different,
}

impl ShipCursor {
    /// It compares `anchor` again, so that a change since the join cannot go unseen.
    pub(super) fn new(anchor: LogObject, is_ours: bool, unshipped: Unshipped) -> ShipCursor {
        ShipCursor {
            head: anchor,
            is_head_ours: is_ours,
            is_head_agreed: false,
            agreed: anchor.after,
            unconfirmed: None,
            has_company: false,
            unshipped,
        }
    }

    /// The archive has all that was logged before this, by the host's steady clock.
    pub(super) fn complete_until(&self) -> Duration {
        self.unconfirmed.map_or(self.unshipped.since(), |log| log.logged_after)
    }

    /// Returns false if anything is not as simple as two histories that go on alike. It lets a
    /// transaction wait for `every`.
    pub(super) fn keep_up(
        &mut self,
        archive: &Archive,
        shipped: &mut Shipped,
        every: Duration,
        is_look_due: bool,
    ) -> Result<bool, Error> {
        self.unshipped.fill();
        let is_stale = |log: Unconfirmed| {
            archive.host().elapsed().saturating_sub(log.sent_at)
                >= with_grace(every).min(CONFIRM_WITHIN)
        };
        let is_behind = !self.is_head_agreed && self.unshipped.is_empty();
        let must_look = self.unconfirmed.is_some_and(is_stale) || (is_look_due && !is_behind);
        while !must_look && !every.is_zero() && !self.is_head_ours && self.is_due(archive, every) {
            if !self.follow_other(archive) {
                break;
            }
        }
        if !must_look && !self.is_due(archive, every) {
            shipped.is_unconfirmed = self.unconfirmed.is_some();
            return Ok(!self.unshipped.is_lost);
        }
        let (began_at, mut lost_race_at) = (self.agreed, None);
        loop {
            let compared = self.compare_news(archive)?;
            (shipped.has_seen_end, shipped.is_unconfirmed) = (compared == Compared::Same, false);
            match compared {
                Compared::Same => self.unconfirmed = None,
                // Only a join can confirm it, if the directory never comes to the archive's end.
                Compared::Ahead if self.unconfirmed.is_some() && self.agreed == began_at => {
                    return Ok(false);
                }
                Compared::Ahead => {
                    shipped.is_unconfirmed = self.unconfirmed.is_some();
                    return Ok(!self.unshipped.is_lost);
                }
                Compared::Different => return Ok(false),
            }
            shipped.confirmed =
                Some(Confirmed { timeline: self.head.timeline, zxid: self.agreed.zxid });
            let has_more = self.unshipped.fill();
            if self.unshipped.is_lost || lost_race_at == Some(self.agreed) {
                return Ok(false);
            }
            if !self.is_due(archive, every) {
                return Ok(true);
            }
            if !self.send(archive, shipped)? {
                lost_race_at = Some(self.agreed);
            } else if !has_more && self.unshipped.is_empty() {
                shipped.is_unconfirmed = true;
                return Ok(true);
            }
        }
    }

    /// Whether a transaction has waited for as long as it may.
    fn is_due(&self, archive: &Archive, every: Duration) -> bool {
        let waited = archive.host().elapsed().saturating_sub(self.unshipped.since());
        !self.unshipped.is_empty()
            && waited >= if self.is_head_ours { every } else { with_grace(every) }
    }

    /// Whether another shipper has gone on with our transactions. This confirms nothing, and is only a
    /// reason to wait. Whatever goes wrong here, the listing that follows will meet it too.
    fn follow_other(&mut self, archive: &Archive) -> bool {
        let next = LogObject::new(self.head.format, self.head.timeline, self.agreed);
        let log = if self.is_head_agreed { next } else { self.head };
        let Ok(stored) = archive.read(&log.to_string()) else { return false };
        if self.is_head_agreed {
            self.take_head(LogObject { size: stored.len() as u64, ..next });
        } else if stored.len() as u64 != log.size {
            return false;
        }
        let compared =
            archive.decrypt_log(&log, stored).and_then(|it| self.compare_head(archive, it));
        self.unshipped.fill();
        compared.is_ok_and(|compared| compared != Compared::Different)
    }

    fn take_head(&mut self, log: LogObject) {
        (self.head, self.is_head_ours, self.is_head_agreed, self.has_company) =
            (log, false, false, true);
    }

    /// Compares the logs that others have added. Each must begin just where the one before ends.
    fn compare_news(&mut self, archive: &Archive) -> Result<Compared, Error> {
        let logs = archive.logs_from(self.head.timeline, self.head.after.zxid)?;
        let has_head = |logs: &Vec<LogObject>| {
            logs.first().is_some_and(|first| first.identity() == self.head.identity())
        };
        let Some(logs) = logs.filter(has_head) else { return Ok(Compared::Different) };
        for (index, log) in logs.into_iter().enumerate() {
            if index > 0 {
                if log.after.zxid != self.agreed.zxid {
                    return Ok(Compared::Different);
                }
                self.take_head(log);
            }
            if !self.is_head_agreed {
                match archive.read_log(&self.head).and_then(|it| self.compare_head(archive, it)) {
                    Ok(Compared::Same) => {}
                    Err(error) if error.is_bad_object() => return Ok(Compared::Different),
                    other => return other,
                }
            }
        }
        Ok(Compared::Same)
    }

    fn compare_head(&mut self, archive: &Archive, bytes: Arc<[u8]>) -> Result<Compared, Error> {
        let (mut compared, mut scratch) = (Compared::Same, Vec::new());
        let end = Unpacker::new(archive, &self.head, bytes)?.visit_all(|header, theirs| {
            if header.zxid > self.agreed.zxid && compared == Compared::Same {
                match self.unshipped.front() {
                    Some(ours)
                        if fingerprint(ours, &mut scratch) == fingerprint(theirs, &mut scratch) =>
                    {
                        self.unshipped.remove(1);
                        self.agreed = Position::of(header);
                    }
                    Some(_) => compared = Compared::Different,
                    None => compared = Compared::Ahead,
                }
            }
            Ok(())
        })?;
        // One with no transaction is the claim of a gap.
        let compared = if end == self.head.after { Compared::Different } else { compared };
        self.is_head_agreed = compared == Compared::Same;
        Ok(compared)
    }

    /// Returns false if another shipper was first.
    fn send(&mut self, archive: &Archive, shipped: &mut Shipped) -> Result<bool, Error> {
        let mut packer = Packer::new(archive, self.head.timeline, self.agreed);
        for pending in self.unshipped.queued() {
            if packer.ends_before(&pending.header) {
                break;
            }
            packer.add(&pending.header, &pending.payload)?;
        }
        let (end, count) = (packer.end, packer.count);
        let Some(log) = shipped.send(archive, packer)? else { return Ok(false) };
        (self.head, self.is_head_ours, self.agreed) = (log, true, end);
        let (logged_after, sent_at) = (self.unshipped.since(), archive.host().elapsed());
        self.unconfirmed = Some(Unconfirmed { logged_after, sent_at });
        self.unshipped.remove(count as usize);
        Ok(true)
    }
}

/// The shipper whose turn it is gets this long for a transaction, with its listing and its upload.
fn with_grace(every: Duration) -> Duration {
    every.saturating_add(every / 2)
}
