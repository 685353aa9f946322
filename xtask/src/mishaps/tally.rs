use std::collections::BTreeMap;

use super::trial::Trial;

/// How often each thing happened, and the promises that were broken.
#[derive(Default)]
pub(super) struct Tally {
    rows: BTreeMap<&'static str, u64>,
    pub(super) failures: Vec<String>,
}

impl Tally {
    pub(super) fn count(&mut self, row: &'static str) {
        *self.rows.entry(row).or_default() += 1;
    }

    pub(super) fn fail(&mut self, trial: &Trial<'_>, promise: &str, error: &anyhow::Error) {
        self.failures
            .push(format!("FAILED {promise}, seed {}: {}\n    {error:#}", trial.seed, trial.story));
    }

    pub(super) fn merge(mut self, other: Tally) -> Tally {
        other.rows.into_iter().for_each(|(row, count)| *self.rows.entry(row).or_default() += count);
        self.failures.extend(other.failures);
        self
    }

    pub(super) fn print(&self, title: &str) {
        self.failures.iter().for_each(|failure| println!("{failure}"));
        println!("\n| {title} | Trials |\n|---|---:|");
        self.rows.iter().for_each(|(row, count)| println!("| {row} | {count} |"));
        println!("| Broken promises | {} |\n", self.failures.len());
    }
}
