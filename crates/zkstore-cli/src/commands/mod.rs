//! One module for each command. A command's first line of docs is its line in `--help`.

mod archive;
mod completions;
mod export;
mod import;
mod inspect;
mod man;
mod mirror;
mod recovery;
mod restore;
mod retention;
mod rewrite;
mod undo;

use anyhow::Result;
use clap::Subcommand;

use crate::failure::Exit;
use crate::output::Output;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    Restore(restore::Restore),
    Export(export::Export),
    Import(import::Import),
    Undo(Box<undo::Undo>),
    #[command(flatten)]
    Recovery(recovery::Command),
    #[command(flatten)]
    Retention(retention::Command),
    Archive(Box<archive::Ship>),
    Mirror(Box<mirror::Mirror>),
    #[command(flatten)]
    Inspect(inspect::Command),
    Completions(completions::Completions),
    Man(man::Man),
}

impl Command {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        match self {
            Command::Restore(command) => command.run(out),
            Command::Export(command) => command.run(out),
            Command::Import(command) => command.run(out),
            Command::Undo(command) => command.run(out),
            Command::Recovery(command) => command.run(out),
            Command::Retention(command) => command.run(out),
            Command::Archive(command) => command.run(out),
            Command::Mirror(command) => command.run(out),
            Command::Inspect(command) => command.run(out),
            Command::Completions(command) => command.run(out),
            Command::Man(command) => command.run(out),
        }
    }
}
