//! Our binary, used as an operator would use it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;
use zkstore_format::Zxid;

use crate::data_dir::DataDir;
use crate::state::State;
use crate::{process, project};

/// Which binary a task tries.
#[derive(clap::Args)]
pub(crate) struct Choice {
    /// Try this binary in place of a fresh release build
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct Zkstore(PathBuf);

impl Zkstore {
    pub(crate) fn prepare(choice: &Choice) -> Result<Zkstore> {
        choice.binary.clone().map_or_else(build, Ok).map(Zkstore)
    }

    /// `zkstore SUBCOMMAND DIR`; add its options.
    pub(crate) fn command(&self, subcommand: &str, dir: &DataDir) -> Command {
        let mut command = Command::new(&self.0);
        command.arg(subcommand).arg(&dir.data);
        if dir.is_split() {
            command.arg("--log-dir").arg(&dir.log);
        }
        command
    }

    pub(crate) fn export(&self, dir: &DataDir, at: Option<Zxid>) -> Result<State> {
        let mut command = self.command("export", dir);
        if let Some(zxid) = at {
            command.args(["--at", &zxid.to_string()]);
        }
        State::parse(process::stdout_of(&mut command)?)
    }

    /// The report of `restore --json`, which starts with a state line.
    pub(crate) fn restore(&self, dir: &DataDir) -> Result<State> {
        State::parse(process::stdout_of(self.command("restore", dir).arg("--json"))?)
    }
}

fn build() -> Result<PathBuf> {
    let mut cargo = project::cargo();
    cargo.args(["build", "--release", "--package", "zkstore-cli", "--bin", "zkstore"]);
    let messages = process::stdout_of(cargo.arg("--message-format=json-render-diagnostics"))?;
    let executable = |line| {
        let message: Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    };
    messages.lines().find_map(executable).context("cargo built no binary")
}
