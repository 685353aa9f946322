//! The container's recipe, and the file system that it unpacks.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use zkstore_harness::{data_dir, project};

use super::executable::Executable;
use super::staging::{Staging, set_mode};

/// Not the bundle in `/etc/ssl`, which also has the private authorities that this machine trusts.
const PUBLIC_CERTIFICATES: &str = "/usr/share/ca-certificates/mozilla";

/// Returns the path of the file system's tarball.
pub(super) fn write(executable: &Executable, out: &Path) -> Result<PathBuf> {
    let staging = Staging::new()?;
    executable.add_to(&staging, Path::new("usr/local"))?;
    set_mode(&staging.folder("tmp")?, 0o1777)?;
    let bundle = certificates().context("the container needs Debian's ca-certificates")?;
    staging.write("etc/ssl/certs/ca-certificates.crt", bundle)?;

    let rootfs = out.join("zkstore-rootfs.tar.gz");
    staging.write_tarball(&rootfs)?;
    fs::copy(project::root().join("packaging/Containerfile"), out.join("Containerfile"))?;
    Ok(rootfs)
}

fn certificates() -> Result<String> {
    let files = data_dir::entries(Path::new(PUBLIC_CERTIFICATES))?;
    files.iter().map(|file| Ok(fs::read_to_string(file)? + "\n")).collect()
}
