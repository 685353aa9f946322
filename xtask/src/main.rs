//! The project's chores, run as `cargo xtask`. Each is measured against a real ZooKeeper.

mod data_dir;
mod fixtures;
mod process;
mod project;
mod snapshot_file;
mod state;
mod zookeeper;

use anyhow::Result;
use clap::Parser;

/// Development tasks for zkstore. They need a JDK and Debian's ZooKeeper.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Make the test fixtures and the docs' sample by driving a real server
    Fixtures(fixtures::Args),
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Fixtures(args) => fixtures::run(&args),
    }
}
