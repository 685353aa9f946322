//! Commands that find what is wrong with a directory, and mend it.

mod args;
mod check;
mod compact;
mod files;
mod findings;
mod plan;
mod repair;

use anyhow::Result;
use clap::Subcommand;

use crate::failure::Exit;
use crate::output::Output;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    Check(check::Check),
    Repair(repair::Repair),
    Compact(compact::Compact),
    Files(files::Files),
}

impl Command {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        out.outlive_reader();
        match self {
            Command::Check(command) => command.run(out),
            Command::Repair(command) => command.run(out),
            Command::Compact(command) => command.run(out),
            Command::Files(command) => command.run(out),
        }
    }
}
