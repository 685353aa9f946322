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
    Restore(Box<restore::Restore>),
    Export(export::Export),
    Import(import::Import),
    Undo(Box<undo::Undo>),
    Check(recovery::check::Check),
    Prestart(recovery::prestart::Prestart),
    Repair(recovery::repair::Repair),
    Compact(recovery::compact::Compact),
    Files(recovery::files::Files),
    Purge(retention::purge::Purge),
    Backup(retention::backup::Backup),
    Archive(Box<archive::Ship>),
    Mirror(Box<mirror::Mirror>),
    Log(inspect::log::Log),
    History(inspect::history::History),
    Find(Box<inspect::find::Find>),
    Ls(inspect::ls::Ls),
    Get(inspect::get::Get),
    Stat(inspect::stat::Stat),
    Du(inspect::du::Du),
    Sessions(inspect::sessions::Sessions),
    Diff(inspect::diff::Diff),
    Completions(completions::Completions),
    Man(man::Man),
}

impl Command {
    /// `cli` gives the whole command line, which two of the commands describe.
    pub(crate) fn run(&self, cli: fn() -> clap::Command, out: &mut Output) -> Result<Exit> {
        match self {
            Command::Restore(command) => command.run(out),
            Command::Export(command) => command.run(),
            Command::Import(command) => command.run(out),
            Command::Undo(command) => command.run(out.outlive_reader()),
            Command::Check(command) => command.run(out.outlive_reader()),
            Command::Prestart(command) => command.run(out.outlive_reader()),
            Command::Repair(command) => command.run(out.outlive_reader()),
            Command::Compact(command) => command.run(out.outlive_reader()),
            Command::Files(command) => command.run(out.outlive_reader()),
            Command::Purge(command) => command.run(out),
            Command::Backup(command) => command.run(out),
            Command::Archive(command) => command.run(out.outlive_reader()),
            Command::Mirror(command) => command.run(out.outlive_reader()),
            Command::Log(command) => command.run(out.outlive_reader()),
            Command::History(command) => command.run(out.outlive_reader()),
            Command::Find(command) => command.run(out.outlive_reader()),
            Command::Ls(command) => command.run(out),
            Command::Get(command) => command.run(out),
            Command::Stat(command) => command.run(out),
            Command::Du(command) => command.run(out),
            Command::Sessions(command) => command.run(out),
            Command::Diff(command) => command.run(out.outlive_reader()),
            Command::Completions(command) => command.run(cli(), out),
            Command::Man(command) => command.run(cli(), out),
        }
    }
}
