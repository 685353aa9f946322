//! Beginning a timeline, and going on after a gap.
//!
//! Each takes several objects, and a writer may stall or die between any two. So one create-only put, the
//! claim, decides who goes on and how. It holds all that is left to write, and any writer may finish that.

use crate::catalog::{Catalog, TimelineObjects};
use crate::key::{LogObject, ObjectKey};
use crate::opening::Opening;
use crate::packer::Packer;
use crate::position::Fork;
use crate::{Archive, Error, Format, Position};

/// Why a timeline begins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    Election,
    /// A user has allowed it, or the archive was empty.
    Asked,
}

/// The claim of a timeline.
#[derive(Debug)]
pub(crate) struct Beginning {
    pub(crate) fork: Option<Fork>,
    pub(crate) cause: Cause,
    pub(crate) opening: Option<Opening>,
    /// Its first transaction, as a log. Without it, the side that was left could go on here.
    pub(crate) log: Option<(LogObject, Vec<u8>)>,
}

impl Beginning {
    fn encode(&self) -> Vec<u8> {
        let cause = if self.cause == Cause::Election { "election" } else { "asked" };
        let opening = self.opening.as_ref().map(Opening::line).unwrap_or_default();
        let key = self.log.as_ref().map(|(key, _)| key.to_string()).unwrap_or_default();
        let lines = format!("{}\n{cause}\n{opening}\n{key}\n", fork_line(self.fork));
        [lines.as_bytes(), self.log.as_ref().map_or(&[], |(_, bytes)| bytes)].concat()
    }

    fn decode(content: &[u8], timeline: u32, format: Format) -> Option<Beginning> {
        let mut parts = content.splitn(5, |&byte| byte == b'\n');
        let mut line = || str::from_utf8(parts.next()?).ok();
        let (fork, cause, opening, key) = (line()?, line()?, line()?, line()?);
        let log = match ObjectKey::parse(key, 0, format) {
            Some(ObjectKey::Log(log)) => Some((log, parts.next()?.to_vec())),
            _ => None,
        };
        let opening = Opening::parse(opening, format);
        let named = opening.map(|opening| opening.start.timeline);
        let is_own = named.or(log.as_ref().map(|(log, _)| log.timeline)) == Some(timeline);
        let cause = if cause == "election" { Cause::Election } else { Cause::Asked };
        is_own.then_some(Beginning { fork: parse_fork(fork, timeline)?, cause, opening, log })
    }
}

impl Catalog {
    /// The number that the next timeline gets. Writers that have seen the same timelines agree on it.
    pub(crate) fn next_timeline(&self) -> Result<u32, Error> {
        let is_taken = |own: &TimelineObjects| {
            own.has_about || own.has_first || own.has_history() || own.floor().is_some()
        };
        let last = self.timelines.iter().rfind(|(_, own)| is_taken(own));
        let next = last.map_or(Some(1), |(number, _)| number.checked_add(1));
        next.ok_or_else(|| Error::NotAnArchive("no number is left for a timeline".into()))
    }
}

impl Archive {
    /// Returns false if another writer was first.
    pub(crate) fn claim_timeline(&self, number: u32, claim: &Beginning) -> Result<bool, Error> {
        self.put_sealed(ObjectKey::First(number), &claim.encode())
    }

    /// The claim is a log with no transaction. So it also beats, or loses to, a writer that has the next ones.
    pub(crate) fn claim_gap(&self, tip: Position, opening: Opening) -> Result<bool, Error> {
        let packer = Packer::of_gap(self, tip, opening);
        self.put(packer.log(), packer.finish()?)
    }

    /// Finishes the newest timeline's claim. Returns whether anything was left to do.
    pub(crate) fn finish_beginning(&self, catalog: &Catalog) -> Result<bool, Error> {
        let newest = catalog.timelines.iter().rfind(|(_, own)| own.has_first || own.has_history());
        let is_open =
            |own: &TimelineObjects| own.has_first && own.logs.is_empty() && own.floors.is_empty();
        let Some((&number, own)) = newest.filter(|(_, own)| is_open(own)) else { return Ok(false) };
        let mut claim = match self.beginning_of(number) {
            // Its number is taken, and that is all that is left of it.
            Err(Error::Damaged { .. }) => return Ok(false),
            claim => claim?,
        };
        let is_opened = claim.opening.is_none() || !own.starts.is_empty();
        if is_opened && claim.log.is_none() {
            return Ok(false);
        }
        self.open_timeline(number, &claim)?;
        claim.log.take().map(|(key, bytes)| self.put(key, bytes)).transpose()?;
        Ok(true)
    }

    /// Writes all that a claim says, but for its log.
    pub(crate) fn open_timeline(&self, number: u32, claim: &Beginning) -> Result<(), Error> {
        self.put_about(number, claim.fork)?;
        claim.opening.map_or(Ok(()), |opening| self.open_run(opening))
    }

    pub(crate) fn open_run(&self, Opening { start, base }: Opening) -> Result<(), Error> {
        self.put(ObjectKey::Accepted(base), Vec::new())?;
        self.put(start, Vec::new()).map(drop)
    }

    pub(crate) fn put_about(&self, number: u32, fork: Option<Fork>) -> Result<bool, Error> {
        self.put_sealed(ObjectKey::About(number), fork_line(fork).as_bytes())
    }

    pub(crate) fn beginning_of(&self, number: u32) -> Result<Beginning, Error> {
        self.read_sealed(ObjectKey::First(number), |content| {
            Beginning::decode(content, number, self.listed_format())
        })
    }

    pub(crate) fn began_by_election(&self, catalog: &Catalog, number: u32) -> Result<bool, Error> {
        let own = &catalog.timelines[&number];
        if own.has_first {
            return Ok(self.beginning_of(number)?.cause == Cause::Election);
        }
        // An archive may be older than claims. A rollback into a new epoch has a start at its fork.
        let fork = self.fork_of(number)?.map(|fork| fork.zxid).filter(|fork| fork.epoch() > 0);
        Ok(fork.is_some() && own.starts.iter().all(|start| start.after > fork))
    }

    pub(crate) fn fork_of(&self, number: u32) -> Result<Option<Fork>, Error> {
        if let Some(&fork) = self.memory().forks.get(&number) {
            return Ok(fork);
        }
        let parse = |content: &[u8]| parse_fork(str::from_utf8(content).ok()?, number);
        let fork = self.read_sealed(ObjectKey::About(number), parse)?;
        self.memory().forks.insert(number, fork);
        Ok(fork)
    }
}

fn fork_line(fork: Option<Fork>) -> String {
    fork.map_or("no parent".to_owned(), |fork| format!("parent {} at {}", fork.parent, fork.zxid))
}

fn parse_fork(line: &str, timeline: u32) -> Option<Option<Fork>> {
    if line == fork_line(None) {
        return Some(None);
    }
    let (parent, zxid) = line.strip_prefix("parent ")?.split_once(" at ")?;
    let fork = Fork { parent: parent.parse().ok()?, zxid: zxid.parse().ok()? };
    (fork.parent < timeline).then_some(Some(fork))
}
