//! The transactions that reach an archive after a fetch.

use zkstore_format::Zxid;

use super::{Fetched, Point};
use crate::branch::Branch;
use crate::catalog::Catalog;
use crate::{Archive, Error};

/// Follows an archive, at one short listing each time while nothing is new.
#[derive(Debug)]
pub struct Tail {
    archive: Archive,
    timeline: u32,
    end: Zxid,
}

/// What has reached an archive.
#[derive(Debug)]
#[non_exhaustive]
pub struct News {
    /// The transactions after this one are new.
    pub after: Zxid,
    /// Whether a new timeline has taken back the transactions that were given after that one.
    pub has_gone_back: bool,
    /// It has them, and may have earlier ones.
    pub fetched: Fetched,
}

impl Archive {
    /// For what comes after this part of it.
    pub fn tail(&self, fetched: &Fetched) -> Tail {
        Tail { archive: self.clone(), timeline: fetched.timeline, end: fetched.end }
    }
}

impl Tail {
    /// Call it about once a second. After an error, the next call gives all that was not given.
    pub fn poll(&mut self) -> Result<Option<News>, Error> {
        let archive = &self.archive;
        if archive.logs_from(self.timeline, self.end)?.is_some_and(|logs| logs.is_empty()) {
            return Ok(None);
        }
        let news = |catalog: &Catalog| {
            let branch = archive.chosen_branch(catalog)?;
            let after = self.last_shared(catalog, &branch)?;
            let fetched = archive.fetch_from(
                catalog,
                &branch,
                Point::Zxid(after.next()),
                Point::End,
                false,
            )?;
            Ok(News { after, has_gone_back: after < self.end, fetched })
        };
        let news = archive.despite_changes(news, |news| news.fetched.has_missed())?;
        if (news.fetched.timeline, news.fetched.end) == (self.timeline, self.end) {
            return Ok(None);
        }
        news.fetched.faults.first().cloned().map_or(Ok(()), Err)?;
        (self.timeline, self.end) = (news.fetched.timeline, news.fetched.end);
        Ok(Some(news))
    }

    /// The last transaction that has been given, and that the `branch` has too.
    fn last_shared(&self, catalog: &Catalog, branch: &Branch) -> Result<Zxid, Error> {
        let followed = self.archive.branch(catalog, self.timeline)?;
        let shared = followed
            .lineage
            .iter()
            .find_map(|&(number, _)| Some(branch.end_on(number)?.min(followed.end_on(number)?)));
        Ok(shared.unwrap_or_default().min(self.end))
    }
}

impl Branch {
    /// The zxid at which it leaves this timeline, if it passes through that.
    fn end_on(&self, timeline: u32) -> Option<Zxid> {
        let place = self.lineage.iter().position(|&(number, _)| number == timeline)?;
        let forks = self.lineage[..place].iter().filter_map(|(_, fork)| Some(fork.as_ref()?.zxid));
        Some(forks.min().unwrap_or(super::END))
    }
}
