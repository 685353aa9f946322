//! The steps of one check. A step that fails does not keep the later ones from running.

use std::fmt::Display;

use anyhow::Result;
use libtest_mimic::Trial;

pub(crate) struct Tally {
    check: String,
    failures: Vec<String>,
}

impl Tally {
    /// It fails if any step does, or if not all of them can be run.
    pub(crate) fn trial(
        name: String,
        steps: impl FnOnce(&mut Tally) -> Result<()> + Send + 'static,
    ) -> Trial {
        Trial::test(name.clone(), move || {
            let failures = Tally::run(name, steps);
            if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
        })
    }

    /// Returns the steps that have failed.
    pub(crate) fn run(name: String, steps: impl FnOnce(&mut Tally) -> Result<()>) -> Vec<String> {
        let mut tally = Tally { check: name, failures: Vec::new() };
        if let Err(error) = steps(&mut tally) {
            tally.record("setting up", Err(error));
        }
        tally.failures
    }

    pub(crate) fn record(&mut self, what: impl Display, outcome: Result<()>) {
        match outcome {
            Ok(()) => println!("ok    {}: {what}", self.check),
            Err(error) => {
                println!("FAIL  {}: {what}: {error:#}", self.check);
                self.failures.push(format!("{what}: {error:#}"));
            }
        }
    }
}
