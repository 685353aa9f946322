//! The real shipper and keeper, as `archive --follow` runs them.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use zkstore_archive::{Archive, Confirmed, Error, Host, Keeper, Notice, Options, Shipper};
use zkstore_fs::Layout;
use zkstore_restore::Source;

use crate::bucket::{Bucket, Link};
use crate::scheduler::{SECOND, START, Scheduler};

/// A host, whose clock may be wrong.
#[derive(Debug)]
pub(crate) struct Machine {
    scheduler: Arc<Scheduler>,
    pub(crate) error: AtomicI64,
}

impl Machine {
    pub(crate) fn new(scheduler: &Arc<Scheduler>) -> Arc<Machine> {
        Arc::new(Machine { scheduler: Arc::clone(scheduler), error: AtomicI64::new(0) })
    }

    pub(crate) fn millis(&self) -> i64 {
        self.scheduler.now() + self.error.load(Ordering::Relaxed)
    }
}

impl Host for Machine {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.millis() as u64)
    }

    fn elapsed(&self) -> Duration {
        Duration::from_millis((self.scheduler.now() - START) as u64)
    }

    fn has_server(&self, _: &Layout) -> bool {
        true
    }
}

/// What the writers of one cluster have said.
#[derive(Debug, Default)]
pub(crate) struct Reports {
    pub(crate) confirmed: Vec<Confirmed>,
    pub(crate) notices: Vec<Notice>,
    /// The errors that no outage explains.
    pub(crate) errors: Vec<String>,
    pub(crate) was_left_behind: bool,
    /// The longest time between two shipments.
    pub(crate) pause: i64,
}

pub(crate) struct Writer {
    pub(crate) link: Arc<Link>,
    /// It is cleared once a shipment has worked, as a user would drop the flag.
    pub(crate) options: Arc<Mutex<Options>>,
}

impl Writer {
    pub(crate) fn start(
        bucket: &Arc<Bucket>,
        (name, machine, layout): (String, &Arc<Machine>, Layout),
        options: Options,
        reports: &Arc<Mutex<Reports>>,
    ) -> Writer {
        let (link, scheduler) = (Link::new(bucket, name.clone(), false), &bucket.scheduler);
        scheduler.trace(format_args!("{name} starts, new timeline: {}", options.new_timeline));
        let archive =
            Archive::on(link.clone(), "archive", Some(machine.clone()), &bucket.settings, None);
        let mut shipper = Shipper::new(&archive, layout.clone(), options);
        let mut keeper = Keeper::new(&archive, layout.clone(), options);
        let (machine, later_options) = (Arc::clone(machine), Arc::new(Mutex::new(options)));
        let writer = Writer { link: Arc::clone(&link), options: Arc::clone(&later_options) };
        let process = Process {
            scheduler: Arc::clone(scheduler),
            link,
            name,
            layout,
            reports: Arc::clone(reports),
        };
        let its_process = process.clone();
        let keep = move || {
            its_process.repeat(4, || {
                its_process.note(keeper.tidy(machine.now()).map(|tidied| tidied.notices))
            })
        };
        let mut keep = Some(keep);
        scheduler.spawn(move || {
            process.repeat(1, || {
                let outcome = shipper.ship_in_turn();
                if let Ok(shipped) = &outcome {
                    let confirmed = &mut process.reports.lock().confirmed;
                    let news = shipped.confirmed.filter(|state| !confirmed.contains(state));
                    news.inspect(|state| {
                        process.scheduler.trace(format_args!("  {} has {state:?}", process.name))
                    });
                    confirmed.extend(news);
                    later_options.lock().new_timeline &= shipped.is_waiting;
                }
                keep.take().into_iter().for_each(|keep| process.scheduler.spawn(keep));
                process.note(outcome.map(|shipped| shipped.notices))
            })
        });
        writer
    }
}

#[derive(Clone)]
struct Process {
    scheduler: Arc<Scheduler>,
    link: Arc<Link>,
    name: String,
    layout: Layout,
    reports: Arc<Mutex<Reports>>,
}

impl Process {
    fn repeat(&self, pauses: i64, mut round: impl FnMut()) {
        self.scheduler.sleep_up_to(SECOND);
        while !self.link.is_cut() {
            round();
            let pause = self.reports.lock().pause * pauses;
            self.scheduler.sleep(pause / 2);
            self.scheduler.sleep_up_to(pause / 2);
        }
    }

    fn note(&self, outcome: Result<Vec<Notice>, Error>) {
        match outcome {
            Ok(notices) => {
                notices.iter().for_each(|notice| {
                    self.scheduler.trace(format_args!("  {}: {notice:?}", self.name))
                });
                self.reports.lock().notices.extend(notices);
            }
            Err(error) if error.may_pass() || self.link.is_cut() => {}
            // An old leader may stay away for that long.
            Err(Error::LeftBehind(_)) => self.reports.lock().was_left_behind = true,
            Err(Error::Local(cause)) if is_refused(&self.layout) => self
                .scheduler
                .trace(format_args!("  {} is refused its directory: {cause}", self.name)),
            Err(error) => {
                self.scheduler.trace(format_args!("  {} fails: {error}", self.name));
                self.reports.lock().errors.push(error.to_string());
            }
        }
    }
}

/// What a restore of the directory refuses, a writer must refuse too.
pub(crate) fn is_refused(layout: &Layout) -> bool {
    Source::Directory(layout.clone()).restore(&Default::default()).is_err()
}
