use std::collections::BTreeMap;

use super::trial::Trial;

/// How often each thing happened, and the promises that were broken.
#[derive(Default)]
pub(super) struct Tally {
    /// The seeds of the trials in which each happened.
    rows: BTreeMap<&'static str, Vec<u64>>,
    pub(super) failures: Vec<String>,
}

impl Tally {
    pub(super) fn count(&mut self, trial: &Trial<'_>, row: &'static str) {
        self.rows.entry(row).or_default().push(trial.seed);
    }

    pub(super) fn fail(&mut self, trial: &Trial<'_>, promise: &str, error: &anyhow::Error) {
        self.failures
            .push(format!("FAILED {promise}, seed {}: {}\n    {error:#}", trial.seed, trial.story));
    }

    pub(super) fn trials_in(&self, row: &str) -> usize {
        self.rows.get(row).map_or(0, Vec::len)
    }

    pub(super) fn merge(mut self, other: Tally) -> Tally {
        other
            .rows
            .into_iter()
            .for_each(|(row, seeds)| self.rows.entry(row).or_default().extend(seeds));
        self.failures.extend(other.failures);
        self
    }

    pub(super) fn print(&self, title: &str) {
        self.failures.iter().for_each(|failure| println!("{failure}"));
        println!("\n| {title} | Trials | Such as seeds |\n|---|---:|---|");
        for (row, seeds) in &self.rows {
            println!("| {row} | {} | {:?} |", seeds.len(), &seeds[..seeds.len().min(3)]);
        }
        println!("| Broken promises | {} | |\n", self.failures.len());
    }
}
