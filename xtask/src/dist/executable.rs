//! The binary that goes into the packages.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use zkstore_harness::{binary, process, project};

use super::glibc::Glibc;
use super::staging::Staging;

/// A stripped copy, which is deleted when this is dropped.
pub(super) struct Executable {
    pub(super) path: PathBuf,
    pub(super) version: String,
    /// What a static binary has built in.
    pub(super) glibc: Option<Glibc>,
    _folder: TempDir,
}

impl Executable {
    /// Only the last crate is built another way, so the code is that of a build from source.
    pub(super) fn build_static(debug: bool) -> Result<Executable> {
        let mut cargo = project::cargo();
        // It shares the ordinary build's libraries, and leaves that build's binary alone.
        cargo.env("CARGO_BUILD_BUILD_DIR", project::target());
        cargo.env("CARGO_TARGET_DIR", project::cache("static"));
        cargo.args(["rustc", "--locked"]).args((!debug).then_some("--release"));
        let built = binary::built_by(cargo, &["-C", "target-feature=+crt-static"])?;
        let executable = Executable::copy_of(&built)?;
        ensure!(executable.is_static(), "{} is not static", built.display());
        Ok(executable)
    }

    pub(super) fn copy_of(original: &Path) -> Result<Executable> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join("zkstore");
        process::run(Command::new("strip").arg("-o").arg(&path).arg(original))?;
        let line = process::stdout_of(Command::new(&path).arg("--version"))?;
        let version = line.trim().strip_prefix("zkstore ").context("the binary is not zkstore")?;
        let glibc = is_static(&path)?.then(Glibc::installed).transpose()?;
        Ok(Executable { path, version: version.to_owned(), glibc, _folder: folder })
    }

    pub(super) fn is_static(&self) -> bool {
        self.glibc.is_some()
    }

    /// Adds it under `prefix`, with the licences that must go with it.
    pub(super) fn add_to(&self, staging: &Staging, prefix: &Path) -> Result<()> {
        let documents = prefix.join("share/doc/zkstore");
        staging.copy(&self.path, prefix.join("bin/zkstore"))?;
        staging.copy(&project::root().join("LICENSE"), documents.join("LICENSE"))?;
        self.glibc.iter().try_for_each(|it| it.add_licence(staging, &documents, &self.version))
    }

    /// What it prints for these arguments.
    pub(super) fn output(&self, arguments: &[&str]) -> Result<String> {
        process::stdout_of(Command::new(&self.path).args(arguments))
    }
}

/// Whether it asks for no loader and no library.
fn is_static(path: &Path) -> Result<bool> {
    let mut readelf = Command::new("readelf");
    let headers = process::stdout_of(readelf.args(["--program-headers", "--dynamic"]).arg(path))?;
    Ok(!headers.contains("INTERP") && !headers.contains("NEEDED"))
}
