//! An archive's URL in place of a directory.

use anyhow::Result;
use zkstore::archive::{Archive, Fetched, Point, Tail};
use zkstore::format::{Limits, Printable};
use zkstore::restore::Source;

use crate::args::archive_settings;
use crate::output::say;

/// The part of history that a command will read. Of an archive, only that is downloaded.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Need {
    pub(crate) from: Point,
    pub(crate) until: Point,
    /// The last time that the user has named, up to which the archive must be complete.
    pub(crate) complete_until: Option<i64>,
    /// Whether it needs snapshots too, and not just the transactions.
    pub(crate) has_states: bool,
    /// Whether a damaged or missing object is only a warning.
    pub(crate) is_best_effort: bool,
    pub(crate) limits: Limits,
}

impl Need {
    pub(crate) fn state(at: Point, limits: Limits) -> Need {
        Need {
            from: at,
            until: at,
            complete_until: None,
            has_states: true,
            is_best_effort: false,
            limits,
        }
    }

    pub(crate) fn everything(limits: Limits) -> Need {
        Need { from: Point::Start, ..Need::state(Point::End, limits) }
    }

    pub(crate) fn fetch(&self, url: &str) -> Result<Source> {
        Ok(self.fetch_with_tail(url)?.0)
    }

    pub(crate) fn fetch_with_tail(&self, url: &str) -> Result<(Source, Tail)> {
        let archive = open_archive(url, self.limits)?;
        self.complete_until.map_or(Ok(()), |time| archive.check_complete(time))?;
        let fetched = match self.has_states {
            true => archive.fetch(self.from, self.until)?,
            false => archive.fetch_logs(self.from, self.until)?,
        };

        let tail = archive.tail(&fetched);
        warn_of_gaps(&fetched);
        if matches!(self.from, Point::Time(_)) {
            let place = Printable(url.rsplit_once('#').map_or(url, |(place, _)| place).as_bytes());
            for older in &fetched.left_behind {
                say::warning(format_args!(
                    "history was rolled back near that time, and this is timeline {}. The history \
                     from before the rollback is at {place}#{older}",
                    fetched.timeline
                ));
            }
        }
        if self.is_best_effort {
            fetched.faults.iter().for_each(say::warning);
            return Ok((fetched.source, tail));
        }
        Ok((fetched.whole()?, tail))
    }
}

pub(crate) fn open_archive(url: &str, limits: Limits) -> Result<Archive> {
    Ok(Archive::open(url, &archive_settings(limits)?)?)
}

pub(crate) fn warn_of_gaps(fetched: &Fetched) {
    for (before, after) in &fetched.gaps {
        say::warning(format_args!(
            "the archive has a gap between {before} and {after}, and goes on after it"
        ));
    }
}
