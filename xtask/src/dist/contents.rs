//! The files that both the tarball and the `.deb` have.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use zkstore_harness::{process, project};

use super::executable::Executable;
use super::staging::Staging;

pub(super) const UNITS: [&str; 7] = [
    "zkstore-archive.service",
    "zkstore-check-archive.service",
    "zkstore-check-archive.timer",
    "zkstore-check.service",
    "zkstore-check.timer",
    "zkstore-mirror.service",
    "zkstore-purge.service",
];

/// It changes how the server starts, so only a person puts it in use.
pub(super) const DROP_IN: &str = "share/zkstore/zkstore-prestart.conf";

/// They keep their paths in the repository, so that the links between them work.
const DOCUMENTS: [&str; 5] = [
    "README.md",
    "CHANGELOG.md",
    "docs",
    "packaging/kubernetes",
    "packaging/prometheus/alerts.yml",
];

/// Where the two packages differ.
pub(super) struct Places<'a> {
    /// The folder that has `bin`, `lib` and `share`.
    pub(super) prefix: &'a str,
    /// Where the command is once it is installed. Before release 239, systemd searches no path for it.
    pub(super) command: &'a str,
    pub(super) settings: &'a str,
    /// The folder in `share/zsh` that the shell searches under this prefix.
    pub(super) zsh_folder: &'a str,
}

pub(super) fn add(staging: &Staging, executable: &Executable, places: &Places) -> Result<()> {
    let (prefix, systemd) = (Path::new(places.prefix), project::root().join("packaging/systemd"));
    executable.add_to(staging, prefix)?;
    staging.copy(&systemd.join("zkstore.default"), places.settings)?;
    let units = UNITS.map(|unit| Path::new("lib/systemd/system").join(unit));
    for path in units.into_iter().chain([DROP_IN.into()]) {
        let text = fs::read_to_string(systemd.join(path.file_name().unwrap_or_default()))?;
        staging.write(prefix.join(path), text.replace("/usr/bin/zkstore", places.command))?;
    }
    for name in DOCUMENTS {
        staging.copy(&project::root().join(name), prefix.join("share/doc/zkstore").join(name))?;
    }
    for (shell, file) in [
        ("bash", "share/bash-completion/completions/zkstore"),
        ("fish", "share/fish/vendor_completions.d/zkstore.fish"),
        ("zsh", &format!("share/zsh/{}/_zkstore", places.zsh_folder)),
    ] {
        staging.write(prefix.join(file), executable.output(&["completions", shell])?)?;
    }

    let pages = tempfile::tempdir()?;
    executable.output(&["man", "--out", &pages.path().to_string_lossy()])?;
    process::run(Command::new("gzip").args(["--best", "--no-name", "-r"]).arg(pages.path()))?;
    staging.copy(pages.path(), prefix.join("share/man/man1"))
}
