//! The checks that run in a network with only loopback. So no mistake can reach a real metadata
//! service, and no server can report home.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Result;
use zkstore_harness::{isolation, process};

use super::{credentials, storages, tls};
use crate::{Tally, Tools};

#[derive(clap::Args)]
pub(crate) struct Args {
    check: String,
    binary: PathBuf,
}

/// `zkstore` with no variables but these.
#[derive(Clone)]
pub(super) struct Client {
    binary: PathBuf,
    variables: Vec<(String, String)>,
}

impl Client {
    pub(super) fn with(&self, variables: &[(&str, &str)]) -> Client {
        let added = variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        Client { variables: self.variables.iter().cloned().chain(added).collect(), ..self.clone() }
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.env_clear().envs(self.variables.clone()).args(arguments);
        command
    }

    pub(super) fn run(&self, arguments: &[&str]) -> Result<String> {
        process::stdout_of(&mut self.command(arguments))
    }

    /// It must exit 2, and say all of these.
    pub(super) fn is_refused(&self, arguments: &[&str], sayings: &[&str]) -> Result<String> {
        let output = self.command(arguments).output()?;
        let said = String::from_utf8_lossy(&output.stderr).into_owned();
        let is_as_expected =
            output.status.code() == Some(2) && sayings.iter().all(|it| said.contains(it));
        anyhow::ensure!(is_as_expected, "it ended with {}: {said}", output.status);
        Ok(said)
    }
}

pub(crate) fn storages(tools: &Tools, _: &mut Tally) -> Result<()> {
    // The servers must be fetched while there is a network.
    super::servers::fetch()?;
    start(tools, "storages")
}

pub(crate) fn credentials(tools: &Tools, _: &mut Tally) -> Result<()> {
    start(tools, "credentials")
}

fn start(tools: &Tools, check: &str) -> Result<()> {
    process::run(isolation::this_program()?.args(["isolated", check]).arg(tools.zkstore.path()))
}

pub(crate) fn run(Args { check, binary }: &Args) -> Result<ExitCode> {
    isolation::must_be_isolated()?;
    let client = Client { binary: binary.clone(), variables: Vec::new() };
    let failures = Tally::run(format!("archive::{check}"), |tally| match &**check {
        "storages" => storages::check(&client, tally).and_then(|()| tls::check(&client, tally)),
        _ => credentials::check(&client, tally),
    });
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
