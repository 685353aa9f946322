//! Printing and counting outcomes.

use std::fmt::Display;
use std::process::ExitCode;

use anyhow::Result;

#[derive(Default)]
pub(super) struct Tally {
    group: String,
    passed: usize,
    failed: usize,
}

impl Tally {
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
