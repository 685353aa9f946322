//! Shipping without end. A second thread does the upkeep, so that a large snapshot delays nothing.

mod events;
mod lag;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError::Disconnected, Sender, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use zkstore_fs::Layout;

use crate::{Archive, Error, Keeper, Options, Shipper};
pub use events::Event;
use events::{Reporter, Tell};
pub use lag::Health;

const REST_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// The other members get at least this long to ship what this one lacks.
const GAP_DELAY: Duration = Duration::from_secs(3);
/// Finding out again that two histories differ takes downloads and restores.
const REST_AFTER_REFUSAL: Duration = Duration::from_secs(10);
/// So a missing object is mended within a minute.
const TIDY_AT_LEAST_EVERY: Duration = Duration::from_secs(45);
/// At the end, the last transactions get this long to leave. A kill harms nothing.
const LAST_CALL: Duration = Duration::from_secs(5);

/// Keeps an archive up to date with a running server, on two threads of its own.
///
/// It rides out every failure, except a mistake in the settings or the data before it has ever worked.
#[derive(Debug)]
pub struct Follower {
    shared: Arc<Shared>,
    /// Dropping it ends the threads.
    stop: Sender<()>,
    shipping: JoinHandle<Result<bool, Error>>,
    keeping: JoinHandle<()>,
}

#[derive(Debug)]
struct Shared {
    keeper: Mutex<Keeper>,
    health: Mutex<Health>,
}

impl Follower {
    /// Begins to ship the directory. Both threads call `tell`.
    pub fn start(
        archive: &Archive,
        layout: Layout,
        mut options: Options,
        tell: impl Fn(Event<'_>) + Send + Sync + 'static,
    ) -> Result<Follower, Error> {
        options.gap_delay = options.gap_delay.max(GAP_DELAY);
        let shipper = Shipper::new(archive, layout.clone(), options);
        let keeper = Mutex::new(Keeper::new(archive, layout, options));
        let shared = Arc::new(Shared { keeper, health: Mutex::new(Health::new(options.every)) });
        let ((stop, stopped), (tidy, requests)) = (mpsc::channel(), mpsc::sync_channel(1));
        let tell: Tell = Arc::new(tell);
        let (own, told) = (Arc::clone(&shared), Reporter::new("shipping", Arc::clone(&tell)));
        let shipping = spawn(move || own.ship(shipper, told, &stopped, &tidy))?;
        let (own, told) = (Arc::clone(&shared), Reporter::new("the upkeep of the archive", tell));
        let keeping = spawn(move || own.keep(told, &requests))?;
        Ok(Follower { shared, stop, shipping, keeping })
    }

    /// If not, [`finish`](Self::finish) gives the reason.
    pub fn is_running(&self) -> bool {
        !self.shipping.is_finished() && !self.keeping.is_finished()
    }

    /// How it is doing.
    pub fn health(&self) -> Health {
        *self.shared.health.lock()
    }

    /// Ships once more, and waits up to five seconds for that. Returns whether all was shipped.
    pub fn finish(self) -> Result<bool, Error> {
        let (Follower { stop, shipping, keeping, .. }, since) = (self, Instant::now());
        drop(stop);
        while !(shipping.is_finished() && keeping.is_finished()) && since.elapsed() < LAST_CALL {
            thread::sleep(Duration::from_millis(20));
        }
        let lost = |_| Error::Unavailable("a thread of the archive has stopped".into());
        if keeping.is_finished() {
            keeping.join().map_err(lost)?;
        }
        if shipping.is_finished() { shipping.join().map_err(lost)? } else { Ok(false) }
    }
}

fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>, Error> {
    let thread = thread::Builder::new().spawn(work);
    thread.map_err(|error| Error::Unavailable(format!("cannot start a thread: {error}")))
}

impl Shared {
    fn ship(
        &self,
        mut shipper: Shipper,
        mut told: Reporter,
        stopped: &Receiver<()>,
        ask_to_tidy: &SyncSender<()>,
    ) -> Result<bool, Error> {
        let (mut has_worked, mut is_last) = (false, false);
        loop {
            let started = Instant::now();
            let outcome = match (has_worked, is_last) {
                (false, _) => self.keeper.lock().ship_with(&mut shipper),
                (true, false) => shipper.ship_in_turn(),
                (true, true) => shipper.ship(),
            };
            let mut pause = outcome.as_ref().map_or(REST_AFTER_FAILURE, |shipped| shipped.pause);
            self.health.lock().note_round(outcome.as_ref().ok());
            let is_left = outcome.as_ref().map_or(true, |shipped| {
                shipped.is_waiting || (is_last && shipped.is_unconfirmed && shipper.ship().is_err())
            });
            match outcome {
                Ok(shipped) => {
                    let may_have_mended = shipped.objects > 0 && !self.health.lock().is_whole;
                    let is_news = !has_worked || !shipped.notices.is_empty();
                    if !shipped.is_waiting {
                        told.worked();
                        has_worked = true;
                    }
                    if (shipped.is_tidy_due || may_have_mended || is_news) && has_worked && !is_last
                    {
                        let _ = ask_to_tidy.try_send(());
                    }
                    told.news(shipped.notices);
                }
                Err(error) if error.may_pass() || error.is_file_gone() => told.failed(&error),
                Err(error) if !has_worked => return Err(error),
                Err(error) => {
                    pause = REST_AFTER_REFUSAL;
                    told.failed(&error);
                }
            }
            if is_last {
                return Ok(!is_left);
            }
            is_last =
                stopped.recv_timeout(pause.saturating_sub(started.elapsed())) == Err(Disconnected);
        }
    }

    fn keep(&self, mut told: Reporter, requests: &Receiver<()>) {
        while requests.recv_timeout(TIDY_AT_LEAST_EVERY) != Err(Disconnected) {
            let mut keeper = self.keeper.lock();
            let outcome = keeper.tidy(SystemTime::now());
            (told.tell)(Event::Tidied { has_worked: outcome.is_ok(), present: keeper.present() });
            let is_lost = matches!(outcome, Err(Error::Missing(_)));
            self.health.lock().is_whole = keeper.present().map_or(!is_lost, |it| it.has_latest);
            match outcome {
                Ok(tidied) => {
                    told.worked();
                    told.notices.retain(|notice| tidied.notices.contains(notice));
                    told.news(tidied.notices);
                }
                Err(error) => told.failed(&error),
            }
        }
    }
}
