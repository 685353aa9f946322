//! `cargo xtask dist`: the packages, for an operator who has no Rust toolchain.

mod container;
mod contents;
mod deb;
mod executable;
mod glibc;
mod staging;
mod test;

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use zkstore_harness::{data_dir, process, project};

use executable::Executable;
use staging::Staging;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Package an unoptimised static build, which is quicker
    #[arg(long)]
    debug: bool,
    /// Package this binary, which was built on this machine. If it is not static, there is no container
    #[arg(long, value_name = "PATH", conflicts_with = "debug")]
    binary: Option<PathBuf>,
    /// Then test the packages, in temporary folders
    #[arg(long)]
    test: bool,
    /// Also install the .deb on this machine, run it and remove it. This needs root or sudo
    #[arg(long, requires = "test")]
    install_deb: bool,
    /// What the test starts in a network of its own
    #[arg(long, value_name = "BINARY", exclusive = true, hide = true)]
    test_in_empty_root: Option<PathBuf>,
}

/// The files that were written.
struct Packages {
    tarball: PathBuf,
    deb: PathBuf,
    /// The container's files, which are of no use without a static binary.
    rootfs: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if let Some(binary) = &args.test_in_empty_root {
        return test::empty_root::test(binary);
    }
    let executable = match &args.binary {
        Some(path) => Executable::copy_of(path)?,
        None => Executable::build_static(args.debug)?,
    };
    if !executable.is_static() {
        eprintln!("warning: the binary is not static, so these packages are only for testing");
    }

    let out = project::cache("dist");
    data_dir::remove(&out)?;
    fs::create_dir_all(&out)?;
    let packages = Packages {
        tarball: write_tarball(&executable, &out)?,
        deb: deb::write(&executable, &out)?,
        rootfs: executable.is_static().then(|| container::write(&executable, &out)).transpose()?,
    };
    write_checksums(&out)?;
    for file in data_dir::entries(&out)? {
        println!("{:>9} bytes  {}", file.metadata()?.len(), file.display());
    }

    if args.test { test::run(&packages, args.install_deb) } else { Ok(()) }
}

/// Its one folder is laid out like `/usr/local`.
fn write_tarball(executable: &Executable, out: &Path) -> Result<PathBuf> {
    let name = format!("zkstore-{}-{ARCH}-linux", executable.version);
    let staging = Staging::new()?;
    let places = contents::Places {
        prefix: &name,
        command: "/usr/local/bin/zkstore",
        settings: &format!("{name}/etc/default/zkstore"),
        zsh_folder: "site-functions",
    };
    contents::add(&staging, executable, &places)?;
    let tarball = out.join(format!("{name}.tar.gz"));
    staging.write_tarball(&tarball)?;
    Ok(tarball)
}

fn write_checksums(out: &Path) -> Result<()> {
    let files = data_dir::entries(out)?;
    let names = files.iter().filter_map(|file| file.file_name());
    let sums = process::stdout_of(Command::new("sha256sum").current_dir(out).args(names))?;
    Ok(fs::write(out.join("SHA256SUMS"), sums)?)
}
