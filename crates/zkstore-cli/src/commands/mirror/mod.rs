//! `zkstore mirror`

mod announcer;
mod args;
mod gauges;

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use zkstore::format::Printable;
use zkstore::fs::{self, Layout};
use zkstore::mirror::{self, Error, set_history_aside};

use crate::failure::{Exit, Failure};
use crate::metrics::Monitor;
use crate::output::{Output, say};
use crate::signals::{POLL, StopSignal};
use announcer::Announcer;
pub(super) use args::Mirror;
use gauges::Gauges;

/// How long it waits before it opens the directory again, after a write has failed.
const REST_AFTER_DISK_TROUBLE: Duration = Duration::from_secs(10);

impl Mirror {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        out.outlive_reader();
        self.metrics.record("mirror", &self.out, |monitor| self.follow(monitor, out))
    }

    fn follow(&self, monitor: &Monitor, out: &mut Output) -> Result<Exit> {
        let (signal, options) = (StopSignal::catch()?, self.options()?);
        let (mut announcer, mut has_accepted) = (Announcer::new(self.discover), false);
        let mut gauges = Gauges::new(monitor, Layout::new(&self.out, None));
        // Any other failure at the start is more likely a mistake, which somebody is there to see.
        let mut started = match mirror::Mirror::start(options.clone()) {
            Err(Error::Store(cause)) if cause.is_disk_full() => Err(Error::Store(cause)),
            started => Ok(started.map_err(to_failure)?),
        };
        loop {
            match started
                .and_then(|mirror| watch(mirror, &signal, &mut announcer, &mut gauges, out))
            {
                Ok(()) => return Ok(Exit::Done),
                // The flag is about the history that the user knows of, and not about a later mishap.
                Err(error @ Error::Diverged(_))
                    if self.accept_new_history && !has_accepted && !announcer.has_followed() =>
                {
                    let kept = set_history_aside(&options).map_err(to_failure)?;
                    say::warning(format_args!(
                        "{error}; the old history is now in {}",
                        Printable::path(&kept)
                    ));
                    has_accepted = true;
                }
                Err(error @ Error::Store(_))
                    if !is_damage(&error) && about_a_server(&error).is_none() =>
                {
                    announcer.warn_once(format!("{error}; trying again until it works"));
                    gauges.publish_failure();
                    signal.rest(Instant::now(), REST_AFTER_DISK_TROUBLE);
                }
                Err(error) => return Err(to_failure(error)),
            }
            if signal.has_come() {
                return Ok(Exit::Done);
            }
            started = mirror::Mirror::start(options.clone());
        }
    }
}

/// Until a signal comes, or the mirror stops by itself.
fn watch(
    mirror: mirror::Mirror,
    signal: &StopSignal,
    announcer: &mut Announcer,
    gauges: &mut Gauges<'_>,
    out: &mut Output,
) -> Result<(), Error> {
    while !signal.has_come() && mirror.health().is_ok() {
        announcer.tell(&mirror, out);
        gauges.publish(&mirror, announcer.status(), announcer.gaps());
        sleep(POLL);
    }
    if mirror.health().is_err() {
        announcer.tell(&mirror, out);
    }
    announcer.start_over();
    mirror.close()
}

/// No second try can help.
fn is_damage(error: &Error) -> bool {
    let Error::Store(cause) = error else { return false };
    matches!(&**cause, zkstore::Error::Restore(cause) if cause.fs_cause().is_none())
}

/// A server may have been started on the copy.
fn about_a_server(error: &Error) -> Option<&fs::Error> {
    let Error::Store(cause) = error else { return None };
    match &**cause {
        zkstore::Error::Fs(
            cause @ (fs::Error::ServerRunning { .. } | fs::Error::ServerUnknown { .. }),
        ) => Some(cause),
        _ => None,
    }
}

fn to_failure(error: Error) -> anyhow::Error {
    let (bad_data, usage) =
        (Failure::bad_data(error.to_string()), Failure::usage(error.to_string()));
    let failure = match &error {
        Error::Diverged(_) => bad_data.advise(
            "the directory is unchanged, and may be the last copy of the old data. If the \
             ensemble lost that data by accident, write it for the members with `zkstore restore \
             DIR --bump-epoch --out NEW`. If the change was planned, add --accept-new-history, \
             which moves the old data to a folder of its own",
        ),
        Error::Unusable(..) => bad_data.advise(
            "raise the limit, or use a newer zkstore. The copy is complete up to that transaction",
        ),
        Error::Standalone(_) => usage.advise("run `zkstore backup` beside that server instead"),
        Error::ClientPort(_) => usage.advise(
            "give the first port of each server.N line, such as zk1:2888, or give a zoo.cfg",
        ),
        Error::NeedsSasl(_) => usage.advise("run `zkstore backup` beside a member instead"),
        Error::NotAMirror(_) => usage.advise("give --out a directory that is missing or empty"),
        Error::DirectoryLost(_) => {
            usage.advise("bring the directory back, or run the same command to start a new copy")
        }
        _ if about_a_server(&error).is_some() => bad_data.advise(
            "give --out a directory of the mirror's own. If zkstore cannot tell, and no server \
             uses it, add --server-stopped",
        ),
        _ if is_damage(&error) => bad_data.advise(
            "`zkstore check` shows the damage, and `zkstore repair` may correct it. Or start a \
             new mirror in another directory",
        ),
        _ => usage,
    };
    failure.into()
}
