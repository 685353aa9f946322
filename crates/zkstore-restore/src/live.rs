//! Restoring from a directory that a server, or a purge, is changing.

use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use zkstore_fs::{Layout, Listing, has_open_log, has_running_server};
use zkstore_log::last_logged_zxid;

use crate::{Error, Listener, Options, Restored, restore};

/// How often a restore starts over because the directory changed beneath it.
const RETRIES: usize = 8;
/// How long a running server gets to log what its last snapshot shows.
const PATIENCE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);

/// The files, and the size and time of those that a server may be writing.
#[derive(PartialEq)]
struct Looks {
    listing: Listing,
    newest: [Option<(u64, SystemTime)>; 2],
}

impl Looks {
    fn of(layout: &Layout) -> Result<Looks, Error> {
        let listing = layout.list()?;
        let newest = [&listing.snapshots, &listing.logs].map(|files| {
            let metadata = files.last()?.path.metadata().ok()?;
            Some((metadata.len(), metadata.modified().ok()?))
        });
        Ok(Looks { listing, newest })
    }

    /// The looks once they are other than these, or `None` if they stay.
    fn after_change(&self, layout: &Layout, patience: Duration) -> Result<Option<Looks>, Error> {
        let deadline = Instant::now() + patience;
        loop {
            match Looks::of(layout)? {
                now if now != *self => return Ok(Some(now)),
                _ if Instant::now() >= deadline => return Ok(None),
                _ => sleep(POLL),
            }
        }
    }
}

pub(crate) fn restore_directory(
    layout: &Layout,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<Restored, Error> {
    let (mut looks, mut retries, mut last_failure) = (Looks::of(layout)?, 0..RETRIES, None);
    loop {
        let error = match restore(&looks.listing, options, listener) {
            Err(error) => error,
            restored => return restored,
        };
        let is_behind = options.target.is_none() && error.is_log_behind();
        // A member applies transactions before it logs them. While its log is open, they will come.
        if is_behind
            && has_open_log(&looks.listing)
            && let Ok(Some(last)) = last_logged_zxid(&looks.listing.logs, &options.read)
            && let Ok(mut restored) = restore(&looks.listing, &options.at(last), listener)
        {
            restored.report.target = None;
            return Ok(restored);
        }
        // Failing twice at one place in the same files is no race, however busy the server is.
        let failure = Some((looks.listing.clone(), error.last_good, error.offset()));
        if retries.next().is_none() || (!is_behind && failure == last_failure) {
            return Err(error);
        }
        let patience =
            if is_behind && has_running_server(layout) { PATIENCE } else { Duration::ZERO };
        match looks.after_change(layout, patience)? {
            Some(now) => (looks, last_failure) = (now, failure),
            None => return Err(error),
        }
        sleep(POLL);
    }
}
