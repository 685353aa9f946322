//! Commands that find what is wrong with a directory, and mend it.

use anyhow::Result;
use clap::Subcommand;

use crate::failure::Exit;
use crate::output::Output;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(&self, _out: &mut Output) -> Result<Exit> {
        match *self {}
    }
}
