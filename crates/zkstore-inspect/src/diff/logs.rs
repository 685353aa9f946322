//! Reading several members' logs side by side.

use std::collections::VecDeque;

use zkstore_format::{Txn, Zxid};
use zkstore_log::Location;
use zkstore_restore::{Options, Source};

use super::odd_one_out;
use crate::{Entry, Error, Filter, Scan};

/// A zxid on which logs disagree.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Disagreement {
    /// The zxid.
    pub zxid: Zxid,
    /// What each source has for it.
    pub logged: Vec<Logged>,
    /// If three or more sources can tell, the index of the only one that differs from the rest.
    pub odd_one_out: Option<usize>,
}

/// What one source's logs have for a zxid.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Logged {
    /// A transaction, still encoded, and its place.
    Txn(Vec<u8>, Location),
    /// Nothing: they go from before it straight to a later epoch.
    Skipped,
    /// They cannot tell: they start later, end earlier, or have a hole there.
    Unknown,
}

impl Logged {
    /// The transaction, if there is one.
    pub fn txn(&self) -> Option<Txn<'_>> {
        match self {
            Logged::Txn(payload, _) => Txn::decode(payload).ok(),
            _ => None,
        }
    }

    fn agrees_with(&self, other: &Logged) -> bool {
        if matches!((self, other), (Logged::Txn(a, _), Logged::Txn(b, _)) if a == b) {
            return true;
        }
        match (self.txn(), other.txn()) {
            (Some(a), Some(b)) => a.is_same_as(&b),
            (a, b) => a.is_none() && b.is_none(),
        }
    }
}

/// The first zxid, up to `until`, for which two sources logged different things, or which one
/// logged and another passed over. Logs that merely start later or end earlier do not disagree.
///
/// Nor does the end of an epoch that the others passed over, if a later leader has sent its tree to
/// each member that logged it. That is what an election leaves.
pub fn first_disagreement(
    sources: &[Source],
    until: Option<Zxid>,
    options: &Options,
) -> Result<Option<Disagreement>, Error> {
    let members = sources.iter().map(|source| Member::new(source, until, options));
    let mut members: Vec<Member> = members.collect::<Result<_, _>>()?;
    loop {
        members.iter_mut().try_for_each(Member::fill)?;
        let heads = members.iter().filter_map(|member| member.ahead.front());
        let Some(zxid) = heads.clone().map(|head| head.zxid).min() else { return Ok(None) };
        if heads.count() < 2 || until.is_some_and(|until| zxid > until) {
            return Ok(None);
        }
        let logged: Vec<Logged> = members.iter_mut().map(|member| member.take(zxid)).collect();
        let has_logged = |&at: &usize| matches!(logged[at], Logged::Txn(..));
        let is_skipped = logged.iter().any(|logged| matches!(logged, Logged::Skipped));
        if is_skipped
            && (0..logged.len()).filter(has_logged).all(|at| members[at].has_dropped(zxid))
        {
            continue;
        }
        let known: Vec<usize> =
            (0..logged.len()).filter(|&at| !matches!(logged[at], Logged::Unknown)).collect();
        let same = |a: usize, b: usize| logged[known[a]].agrees_with(&logged[known[b]]);
        if (1..known.len()).any(|other| !same(0, other)) {
            let odd_one_out = odd_one_out(known.len(), same).map(|odd| known[odd]);
            return Ok(Some(Disagreement { zxid, logged, odd_one_out }));
        }
    }
}

struct Member {
    scan: Scan,
    /// The rest of the block last read.
    ahead: VecDeque<Head>,
    latest: Option<Zxid>,
    is_unbroken: bool,
    /// An epoch whose end is known to have given way to a leader's tree.
    dropped_epoch: Option<u32>,
}

struct Head {
    zxid: Zxid,
    logged: Logged,
    /// Whether the member provably had nothing between the transaction before and this one.
    is_next: bool,
}

impl Member {
    fn new(source: &Source, until: Option<Zxid>, options: &Options) -> Result<Member, Error> {
        Ok(Member {
            scan: Scan::new(source, Filter::default().zxids(None, until), options)?
                .without_proofs(),
            ahead: VecDeque::new(),
            latest: None,
            is_unbroken: false,
            dropped_epoch: None,
        })
    }

    fn fill(&mut self) -> Result<(), Error> {
        let Member { scan, ahead, latest, is_unbroken, .. } = self;
        let mut more = true;
        while more && ahead.is_empty() {
            let history = scan.history().clone();
            more = scan.step(&mut |entry| {
                match entry {
                    Entry::Flaw(flaw) => *is_unbroken &= !flaw.hides_transactions(),
                    Entry::Txn(_, record) if Some(record.zxid()) <= *latest => {}
                    Entry::Txn(_, record) => {
                        let zxid = record.zxid();
                        let was_sent =
                            latest.is_some_and(|last| history.has_snapshot_between(last, zxid));
                        let logged = Logged::Txn(record.frame.payload.to_vec(), record.location());
                        ahead.push_back(Head { zxid, logged, is_next: *is_unbroken && !was_sent });
                        (*latest, *is_unbroken) = (Some(zxid), true);
                    }
                }
                Ok::<_, Error>(())
            })?;
        }
        Ok(())
    }

    fn has_dropped(&mut self, zxid: Zxid) -> bool {
        let (history, epoch) = (self.scan.history(), zxid.epoch());
        if self.dropped_epoch != Some(epoch) && history.may_have_dropped_tail_of(epoch) {
            self.dropped_epoch = Some(epoch);
        }
        self.dropped_epoch == Some(epoch)
    }

    fn take(&mut self, zxid: Zxid) -> Logged {
        match self.ahead.pop_front_if(|head| head.zxid == zxid) {
            Some(head) => head.logged,
            None if self.ahead.front().is_some_and(|head| head.is_next) => Logged::Skipped,
            None => Logged::Unknown,
        }
    }
}
