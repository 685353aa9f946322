//! What `log --follow` waits for.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use zkstore::archive::{Error, Tail};
use zkstore::inspect::Scan;
use zkstore::restore::Source;

use crate::args::{Need, SourceArgs, warn_of_gaps};
use crate::output::say;

const POLL_DIRECTORY: Duration = Duration::from_millis(100);
/// No writer uploads more often, and each look costs a request.
const POLL_ARCHIVE: Duration = Duration::from_secs(1);

pub(super) enum Followed {
    Files,
    Archive { tail: Tail, has_failed: bool },
}

impl Followed {
    /// With it comes what is there so far, which may have no log yet.
    pub(super) fn open(args: &SourceArgs, need: Need) -> Result<(Source, Followed)> {
        if let Some(url) = args.url()? {
            let (source, tail) = need.fetch_with_tail(url)?;
            return Ok((source, Followed::Archive { tail, has_failed: false }));
        }
        match args.open_files()? {
            directory @ Source::Directory(_) => Ok((directory, Followed::Files)),
            _ => Ok((super::flaws::open_logs(args, need)?, Followed::Files)),
        }
    }

    /// Returns once the scan may have more to read.
    pub(super) fn wait(&mut self, scan: &mut Scan) -> Result<()> {
        let Followed::Archive { tail, has_failed } = self else {
            sleep(POLL_DIRECTORY);
            return Ok(());
        };
        sleep(POLL_ARCHIVE);
        let news = match tail.poll() {
            Err(error @ (Error::Unavailable(_) | Error::Refused { .. })) => {
                if !std::mem::replace(has_failed, true) {
                    say::warning(format_args!(
                        "reading has failed, and will be tried again: {error}"
                    ));
                }
                return Ok(());
            }
            news => news?,
        };
        *has_failed = false;
        let Some(news) = news else { return Ok(()) };
        if news.has_gone_back {
            say::warning(format_args!(
                "the transactions after {} were taken back, and history goes on as timeline {}",
                news.after, news.fetched.timeline
            ));
        }
        warn_of_gaps(&news.fetched);
        Ok(scan.go_on_in(&news.fetched.source, news.after)?)
    }
}
