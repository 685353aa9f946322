//! Printing and counting outcomes.

use std::fmt::Display;
use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;

use anyhow::Result;

#[derive(Default)]
pub(super) struct Tally {
    group: String,
    passed: usize,
    failed: usize,
}

pub(super) type Job<'a> = Box<dyn FnOnce(&mut Tally) + Send + 'a>;

impl Tally {
    /// Runs `jobs` on this many threads, and adds up their outcomes.
    pub(super) fn of_jobs(jobs: Vec<Job<'_>>, threads: usize) -> Tally {
        let queue = Mutex::new(jobs.into_iter());
        let work = || {
            let mut tally = Tally::default();
            while let Some(job) = queue.lock().ok().and_then(|mut queue| queue.next()) {
                job(&mut tally);
            }
            tally
        };
        thread::scope(|scope| {
            let mut sum = Tally::default();
            for worker in Vec::from_iter((0..threads).map(|_| scope.spawn(work))) {
                let part = worker.join().unwrap_or(Tally { failed: 1, ..Tally::default() });
                (sum.passed, sum.failed) = (sum.passed + part.passed, sum.failed + part.failed);
            }
            sum
        })
    }

    /// Runs `checks` under a common name. If they cannot all be run, that is a failure too.
    pub(super) fn group(&mut self, name: &str, checks: impl FnOnce(&mut Tally) -> Result<()>) {
        name.clone_into(&mut self.group);
        if let Err(error) = checks(self) {
            self.record("setting up", Err(error));
        }
    }

    pub(super) fn record(&mut self, what: impl Display, outcome: Result<()>) {
        match outcome {
            Ok(()) => {
                self.passed += 1;
                println!("ok    {}: {what}", self.group);
            }
            Err(error) => {
                self.failed += 1;
                println!("FAIL  {}: {what}: {error:#}", self.group);
            }
        }
    }

    pub(super) fn finish(self) -> ExitCode {
        println!("{} passed, {} failed", self.passed, self.failed);
        if self.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
