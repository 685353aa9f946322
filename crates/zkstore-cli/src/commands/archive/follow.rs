//! `archive --follow`: one thread ships, and another does the upkeep, so that a large snapshot delays nothing.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle, sleep};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow};
use zkstore::archive::{Archive, Error, Keeper, Notice, Shipper};

use super::failure_notices::FailureNotices;
use super::lag::ShipperLag;
use super::{measure_present, tell};
use crate::failure::Exit;
use crate::metrics::{Monitor, names};
use crate::output::say;
use crate::signals::{POLL, StopSignal};

const SHIP_EVERY: Duration = Duration::from_secs(1);
/// Finding out again that two histories differ takes downloads and restores.
const REST_AFTER_REFUSAL: Duration = Duration::from_secs(10);
/// So a missing object is mended within a minute.
const TIDY_AT_LEAST_EVERY: Duration = Duration::from_secs(45);
/// After a signal, the last transactions get this long to leave. A kill harms nothing.
const LAST_CALL: Duration = Duration::from_secs(5);
const LEFT_UNSHIPPED: &str =
    "the last transactions could not be shipped; the next start will ship them";

/// What the two threads share.
struct Follower {
    keeper: Mutex<Keeper>,
    signal: StopSignal,
    lag: ShipperLag,
    monitor: Monitor,
}

pub(super) fn run(
    archive: &Archive,
    shipper: Shipper,
    keeper: Keeper,
    monitor: &Monitor,
) -> Result<Exit> {
    let (signal, (ask_to_tidy, requests)) = (StopSignal::catch()?, mpsc::sync_channel(1));
    let (keeper, lag) = (Mutex::new(keeper), ShipperLag::new());
    let follower = Arc::new(Follower { keeper, signal, lag, monitor: monitor.clone() });
    let (one, other) = (Arc::clone(&follower), Arc::clone(&follower));
    let shipping = thread::Builder::new().spawn(move || one.ship(shipper, &ask_to_tidy))?;
    let keeping = thread::Builder::new().spawn(move || other.keep(&requests))?;
    while !follower.signal.has_come() && !shipping.is_finished() {
        // It ends by itself only after the shipper has.
        if keeping.is_finished() {
            keeping.join().map_err(|_| anyhow!("the upkeep of the archive has stopped"))?;
            return finish(shipping);
        }
        follower.lag.publish(archive, monitor);
        sleep(POLL);
    }
    let since = Instant::now();
    while !(shipping.is_finished() && keeping.is_finished()) && since.elapsed() < LAST_CALL {
        sleep(POLL);
    }
    if !shipping.is_finished() {
        say::warning(LEFT_UNSHIPPED);
        return Ok(Exit::Done);
    }
    finish(shipping)
}

fn finish(shipping: JoinHandle<Result<(), Error>>) -> Result<Exit> {
    shipping.join().map_err(|_| anyhow!("the shipper has stopped"))??;
    Ok(Exit::Done)
}

impl Follower {
    /// A mistake in the settings or the data ends it only if it has never worked.
    fn ship(&self, mut shipper: Shipper, ask_to_tidy: &SyncSender<()>) -> Result<(), Error> {
        let (mut failures, mut has_worked, mut told) =
            (FailureNotices::about("shipping"), false, Vec::new());
        loop {
            let (started, is_last) = (Instant::now(), self.signal.has_come());
            // Members that keep in step would upload the same transactions at the same moment.
            let mut pause = SHIP_EVERY.mul_f64(1.0 - 0.2 * fastrand::f64());
            let outcome = match has_worked {
                true => shipper.ship(),
                false => self
                    .keeper
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .ship_with(&mut shipper),
            };
            self.lag.note_round(started, outcome.as_ref().ok());
            let is_left = outcome.as_ref().map_or(true, |shipped| {
                shipped.is_waiting || (is_last && shipped.is_unconfirmed && shipper.ship().is_err())
            });
            if is_last && is_left {
                say::warning(LEFT_UNSHIPPED);
            }
            match outcome {
                Ok(shipped) => {
                    let may_have_mended = shipped.objects > 0 && !self.lag.is_whole();
                    let is_due = shipped.is_tidy_due
                        || may_have_mended
                        || !has_worked
                        || !shipped.notices.is_empty();
                    if !shipped.is_waiting {
                        failures.tell_of_success();
                        has_worked = true;
                    }
                    if is_due && has_worked && !is_last {
                        let _ = ask_to_tidy.try_send(());
                    }
                    tell_news(shipped.notices, &mut told);
                }
                Err(error) if !has_worked && !error.may_pass() && !error.is_file_gone() => {
                    return Err(error);
                }
                Err(error) => {
                    let may_pass = error.may_pass() || error.is_file_gone();
                    pause = if may_pass { SHIP_EVERY } else { REST_AFTER_REFUSAL };
                    failures.tell_of(&error);
                }
            }
            if is_last {
                return Ok(());
            }
            self.signal.rest(started, pause);
        }
    }

    fn keep(&self, requests: &Receiver<()>) {
        let (mut failures, mut told) =
            (FailureNotices::about("the upkeep of the archive"), Vec::new());
        while requests.recv_timeout(TIDY_AT_LEAST_EVERY) != Err(RecvTimeoutError::Disconnected) {
            let mut keeper = self.keeper.lock().unwrap_or_else(PoisonError::into_inner);
            let outcome = keeper.tidy(SystemTime::now());
            self.monitor.measure(|samples| _ = samples.flag(names::UPKEEP_WORKS, outcome.is_ok()));
            measure_present(&keeper, &self.monitor);
            let is_lost = outcome.as_ref().is_err_and(|error| matches!(error, Error::Missing(_)));
            self.lag.note_upkeep(keeper.present().map_or(!is_lost, |present| present.has_latest));
            match outcome {
                Ok(tidied) => {
                    failures.tell_of_success();
                    told.retain(|notice| tidied.notices.contains(notice));
                    tell_news(tidied.notices, &mut told);
                }
                Err(error) => failures.tell_of(&error),
            }
        }
    }
}

/// It is quiet about an election, and does not repeat itself.
fn tell_news(mut notices: Vec<Notice>, told: &mut Vec<Notice>) {
    notices.retain(|notice| !notice.is_routine());
    if !notices.is_empty() {
        notices.iter().filter(|notice| !told.contains(notice)).for_each(tell);
        *told = notices;
    }
}
