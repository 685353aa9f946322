//! The project's chores, run as `cargo xtask`. Each is measured against a real ZooKeeper.

mod bench;
mod binary;
mod conformance;
mod crash;
mod damage;
mod data_dir;
mod fixtures;
mod fuzz;
mod process;
mod project;
mod snapshot_file;
mod state;
mod zookeeper;

use std::process::ExitCode;

use clap::Parser;

/// Development tasks for zkstore. They need a JDK and Debian's ZooKeeper.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Make the test fixtures and the docs' sample by driving a real server
    Fixtures(fixtures::Args),
    /// Check that zkstore agrees with ZooKeeper
    Conformance(conformance::Args),
    /// Time zkstore beside ZooKeeper
    Bench(bench::Args),
    /// Run the simulated power-cut test on many more crash images
    Crash(crash::Args),
    /// Flip bits in logs, and compare what repair and ZooKeeper make of them
    Damage(damage::Args),
    /// Seed the fuzz targets from the fixtures, and run them
    Fuzz(fuzz::Args),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Fixtures(args) => fixtures::run(&args).map(|()| ExitCode::SUCCESS),
        Task::Crash(args) => crash::run(&args).map(|()| ExitCode::SUCCESS),
        Task::Damage(args) => damage::run(&args),
        Task::Fuzz(args) => fuzz::run(&args),
        Task::Conformance(args) => conformance::run(&args),
        Task::Bench(args) => bench::run(&args).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
