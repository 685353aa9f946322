//! Tests of the packages, each of which starts from the file that an operator would get.

mod container;
mod deb;
mod dns;
pub(super) mod empty_root;
mod installation;
mod root;
mod units;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use zkstore_harness::state::State;
use zkstore_harness::{data_dir, process, project};

use super::Packages;
use super::glibc::Glibc;

pub(super) fn run(packages: &Packages, install_deb: bool) -> Result<()> {
    let folder = tempfile::tempdir()?;
    unpack(&packages.tarball, folder.path())?;
    let prefix = data_dir::entries(folder.path())?.pop().context("the tarball is empty")?;
    installation::test(&prefix, "site-functions").context("the tarball")?;
    println!("the tarball is complete, and its binary restores its sample");

    units::test(&prefix).context("the units")?;
    println!("systemd accepts the units, and their commands run with the default settings");

    if let Some(rootfs) = &packages.rootfs {
        must_have_glibc_licence(&prefix).context("the tarball")?;
        let mut xtask = zkstore_harness::isolation::this_program()?;
        xtask.args(["dist", "--test-in-empty-root"]).arg(prefix.join("bin/zkstore"));
        process::run(&mut xtask).context("the empty root")?;
        println!("in an empty root, it restores, and knows time zones, users and hosts");
        container::test(rootfs).context("the container's files")?;
        println!("among the container's files, it purges, archives and starts TLS");
    } else {
        println!("NOT TESTED: the empty root and the container, which need a static binary");
    }

    if install_deb {
        deb::test(&packages.deb).context("the .deb")?;
        println!("the .deb installs, enables nothing, runs and can be removed");
    } else {
        println!("NOT TESTED: the .deb, which needs --install-deb");
    }
    Ok(())
}

fn must_have_glibc_licence(prefix: &Path) -> Result<()> {
    let source = format!("apt-get source glibc={}", Glibc::installed()?.version);
    let texts = [("NOTICE", &*source), ("LGPL-2.1", "GNU LESSER"), ("copyright", "Free Software")];
    let folder = prefix.join("share/doc/zkstore/glibc");
    texts.iter().try_for_each(|(name, text)| must_hold(&folder.join(name), text))
}

fn must_hold(file: &Path, text: &str) -> Result<()> {
    ensure!(read(file)?.contains(text), "{} lacks {text:?}", file.display());
    Ok(())
}

/// `command` must end with `code`, and print `text`.
fn must_end(command: &mut Command, code: i32, text: &str) -> Result<()> {
    let output = command.output()?;
    let said = String::from_utf8([output.stdout, output.stderr].concat())?;
    let is_right = output.status.code() == Some(code) && said.contains(text);
    ensure!(is_right, "{command:?} ended with {}: {said}", output.status);
    Ok(())
}

fn unpack(tarball: &Path, into: &Path) -> Result<()> {
    process::run(Command::new("tar").arg("-xzpf").arg(tarball).arg("-C").arg(into))
}

/// What ZooKeeper itself restored from the sample.
fn sample_state() -> Result<State> {
    State::read(&project::sample().join("state.jsonl"))
}

/// `export` must print the sample's state.
fn must_export_sample(export: &mut Command) -> Result<()> {
    State::parse(process::stdout_of(export)?)?.must_equal(&sample_state()?)
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("reading {}", path.display()))
}
