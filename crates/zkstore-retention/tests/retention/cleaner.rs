use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, SystemTime};

use zkstore_fs::{Disk, RealDisk};
use zkstore_retention::{Cleaner, CleanerState, Clock, Policy};
use zkstore_testkit::{Scratch, SimDisk, Style};

use crate::common::{layout, regular};

const HOUR: Duration = Duration::from_secs(3600);

/// Waiting moves it on at once, until it comes to `end`, where it stands still.
#[derive(Debug)]
struct FakeClock {
    elapsed: Mutex<Duration>,
    end: Duration,
}

impl Clock for FakeClock {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.elapsed()
    }

    fn elapsed(&self) -> Duration {
        *self.elapsed.lock().unwrap()
    }

    fn park(&self, timeout: Duration) {
        match self.elapsed() + timeout {
            later if later > self.end => thread::park(),
            later => *self.elapsed.lock().unwrap() = later,
        }
    }
}

/// An hourly cleaner whose runs take these many minutes, and the minute at which each begins.
fn hourly(scratch: &Scratch, disk: Arc<dyn Disk>, runs: &[u64]) -> (Cleaner, Receiver<u64>) {
    let end = Duration::from_mins(runs.iter().map(|run| run / 60 * 60 + 60).sum::<u64>() - 60);
    let clock = Arc::new(FakeClock { elapsed: Mutex::default(), end });
    let ((sender, starts), mut runs) = (mpsc::channel(), Vec::from(runs).into_iter());
    let cleaner = Cleaner::new(layout(scratch), disk, Policy::default(), HOUR);
    let cleaner = cleaner.clock(clock.clone()).on_run(move |_| {
        let mut elapsed = clock.elapsed.lock().unwrap();
        sender.send(elapsed.as_secs() / 60).unwrap();
        *elapsed += Duration::from_mins(runs.next().unwrap());
    });
    (cleaner, starts)
}

#[test]
fn it_runs_at_once_and_then_on_the_beat() {
    let (_, scratch) = regular(Style::STANDALONE);
    let (mut cleaner, starts) = hourly(&scratch, Arc::new(RealDisk), &[10, 130, 1, 1]);
    assert_eq!(cleaner.status().state, CleanerState::NotStarted);
    cleaner.start().unwrap();
    cleaner.start().unwrap();
    assert_eq!(starts.iter().take(4).collect::<Vec<_>>(), [0, 60, 240, 300]);

    let status = cleaner.status();
    assert_eq!((status.state, status.runs, status.removed_files), (CleanerState::Started, 4, 5));
    assert_eq!(scratch.snapshots().len(), 3);
    cleaner.shutdown();
    cleaner.start().unwrap();
    assert_eq!(cleaner.status().state, CleanerState::Stopped);
    assert!(starts.recv().is_err());
}

#[test]
fn it_survives_a_failed_run() {
    let (_, scratch) = regular(Style::STANDALONE);
    let disk = SimDisk::new(scratch.path());
    disk.fail_calls(0..3);
    let (mut cleaner, starts) = hourly(&scratch, Arc::new(disk), &[1, 1]);
    cleaner.start().unwrap();
    assert_eq!(starts.iter().take(2).count(), 2);
    let status = cleaner.status();
    assert_eq!((status.failed_runs, status.last_failure, status.removed_files), (1, None, 5));
}

#[test]
fn with_no_interval_it_is_off() {
    let (_, scratch) = regular(Style::STANDALONE);
    let mut cleaner =
        Cleaner::new(layout(&scratch), Arc::new(RealDisk), Policy::default(), Duration::ZERO);
    cleaner.start().unwrap();
    cleaner.shutdown();
    assert_eq!((cleaner.status().state, scratch.snapshots().len()), (CleanerState::Off, 6));
}

#[test]
fn dropping_it_ends_the_longest_wait() {
    fn shareable(cleaner: impl Send + Sync) -> impl Sized {
        cleaner
    }
    let (_, scratch) = regular(Style::STANDALONE);
    let (sender, runs) = mpsc::channel();
    let mut cleaner =
        Cleaner::new(layout(&scratch), Arc::new(RealDisk), Policy::default(), Duration::MAX)
            .on_run(move |run| sender.send(run.is_ok()).unwrap());
    cleaner.start().unwrap();
    assert!(runs.recv().unwrap());
    drop(shareable(cleaner));
    assert!(runs.recv().is_err());
}

#[test]
fn a_panic_in_on_run_is_a_failed_run_and_purging_goes_on() {
    let (_, scratch) = regular(Style::STANDALONE);
    let clock = Arc::new(FakeClock { elapsed: Mutex::default(), end: HOUR * 2 });
    let ((sender, runs), mut count) = (mpsc::channel(), 0);
    let cleaner = Cleaner::new(layout(&scratch), Arc::new(RealDisk), Policy::default(), HOUR);
    let mut cleaner = cleaner.clock(clock).on_run(move |_| {
        count += 1;
        sender.send(count).unwrap();
        assert!(count == 3, "a fault in the caller's code");
    });
    cleaner.start().unwrap();
    assert!(runs.iter().take(3).eq([1, 2, 3]));
    let status = cleaner.status();
    assert_eq!((status.state, status.runs, status.failed_runs), (CleanerState::Started, 3, 2));
}
