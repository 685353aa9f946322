//! The Debian package.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use zkstore_harness::{process, project};

use super::contents::{self, Places};
use super::executable::Executable;
use super::glibc::Glibc;
use super::staging::Staging;

const PLACES: Places = Places {
    prefix: "usr",
    command: "/usr/bin/zkstore",
    settings: "etc/default/zkstore",
    zsh_folder: "vendor-completions",
};

pub(super) fn write(executable: &Executable, out: &Path) -> Result<PathBuf> {
    let (staging, sources) = (Staging::new()?, project::root().join("packaging/deb"));
    contents::add(&staging, executable, &PLACES)?;
    staging.copy(&sources.join("copyright"), "usr/share/doc/zkstore/copyright")?;

    // For dpkg, only a tilde puts 1.0.0-rc.1 before 1.0.0.
    let version = executable.version.replace('-', "~");
    let architecture = process::stdout_of(Command::new("dpkg").arg("--print-architecture"))?;
    let architecture = architecture.trim();
    let mut control = fs::read_to_string(sources.join("control"))?
        .replace("@VERSION@", &version)
        .replace("@ARCHITECTURE@", architecture)
        .replace("@KIB@", &size_in_kib(staging.path())?);
    if let Some(Glibc { package, version }) = &executable.glibc {
        control += &format!("Built-Using: {package} (= {version})\n");
    }
    staging.write("DEBIAN/control", control)?;
    for name in ["conffiles", "postinst", "prerm", "postrm"] {
        staging.copy(&sources.join(name), format!("DEBIAN/{name}"))?;
    }

    let deb = out.join(format!("zkstore_{version}_{architecture}.deb"));
    let mut dpkg_deb = Command::new("dpkg-deb");
    // Ubuntu's default is zstd, which an older Debian cannot unpack.
    dpkg_deb.args(["--root-owner-group", "-Zgzip", "-z6", "--build"]);
    process::stdout_of(dpkg_deb.arg(staging.path()).arg(&deb))?;
    Ok(deb)
}

fn size_in_kib(folder: &Path) -> Result<String> {
    let line = process::stdout_of(Command::new("du").args(["-sk", "--apparent-size"]).arg(folder))?;
    Ok(line.split_whitespace().next().context("du printed nothing")?.to_owned())
}
