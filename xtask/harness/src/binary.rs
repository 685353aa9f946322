//! Our binary, used as an operator would use it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};
use zkstore_format::Zxid;

use crate::data_dir::DataDir;
use crate::state::State;
use crate::{process, project};

/// Which binary a task tries.
#[derive(clap::Args)]
pub struct Choice {
    /// Try this binary in place of a fresh release build
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Zkstore(PathBuf);

impl Zkstore {
    pub fn prepare(choice: &Choice) -> Result<Zkstore> {
        choice.binary.clone().map_or_else(|| build(project::cargo()), Ok).map(Zkstore)
    }

    /// The binary at this path, or else a release build of this commit.
    pub fn of_file_or_commit(name: &str) -> Result<Zkstore> {
        if Path::new(name).is_file() { Ok(Zkstore(name.into())) } else { Zkstore::of_commit(name) }
    }

    /// A release build of a commit of this repository. The working tree stays as it is.
    pub fn of_commit(commit: &str) -> Result<Zkstore> {
        let git = |arguments: &[&str]| {
            process::stdout_of(Command::new("git").current_dir(project::root()).args(arguments))
        };
        let name = format!("{commit}^{{commit}}");
        let hash = git(&["rev-parse", "--verify", "--end-of-options", &name])
            .with_context(|| format!("{commit:?} is not a commit of this repository"))?;
        let (hash, commits) = (hash.trim(), project::cache("commits"));
        let source = commits.join(hash);
        if !source.exists() {
            fs::create_dir_all(&commits)?;
            let (staging, archive) = (TempDir::new_in(&commits)?, NamedTempFile::new()?);
            git(&["archive", "--output", &archive.path().to_string_lossy(), hash])?;
            process::run(
                Command::new("tar").arg("-xf").arg(archive.path()).arg("-C").arg(staging.path()),
            )?;
            fs::rename(staging.path(), &source)?;
        }
        let mut cargo = project::cargo();
        cargo.current_dir(&source).env("CARGO_TARGET_DIR", source.join("target"));
        build(cargo).map(Zkstore)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// `zkstore SUBCOMMAND DIR`; add its options.
    pub fn command(&self, subcommand: &str, dir: &DataDir) -> Command {
        let mut command = Command::new(&self.0);
        command.arg(subcommand).arg(&dir.data);
        // A repair takes a folder with only logs for a dataLogDir, unless it is told otherwise.
        if dir.is_split() || subcommand == "repair" {
            command.arg("--log-dir").arg(&dir.log);
        }
        command
    }

    pub fn export(&self, dir: &DataDir, at: Option<Zxid>) -> Result<State> {
        let mut command = self.command("export", dir);
        if let Some(zxid) = at {
            command.args(["--at", &zxid.to_string()]);
        }
        State::parse(process::stdout_of(&mut command)?)
    }

    /// The report of `restore --json`, which starts with a state line.
    pub fn restore(&self, dir: &DataDir) -> Result<State> {
        State::parse(process::stdout_of(self.command("restore", dir).arg("--json"))?)
    }
}

fn build(mut cargo: Command) -> Result<PathBuf> {
    cargo.args(["build", "--release"]);
    built_by(cargo, &[])
}

/// Runs this `cargo build` for the command, and returns the binary's path. Only a `cargo rustc`
/// takes `flags`.
pub fn built_by(mut cargo: Command, flags: &[&str]) -> Result<PathBuf> {
    cargo.args(["--package", "zkstore-cli", "--bin", "zkstore"]);
    cargo.args(["--message-format=json-render-diagnostics", "--"]).args(flags);
    let messages = process::stdout_of(&mut cargo)?;
    let executable = |line| {
        let message: Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    };
    messages.lines().find_map(executable).context("cargo built no binary")
}
