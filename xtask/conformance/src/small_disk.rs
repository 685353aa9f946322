//! A real file system that is quickly full.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use zkstore_harness::process::Background;

/// A file system in a mount namespace of its own, which ends with the shell that holds it.
pub(crate) struct SmallDisk {
    pub(crate) path: PathBuf,
    _shell: (Background, ChildStdin),
    folder: TempDir,
}

impl SmallDisk {
    pub(crate) fn in_memory(mebibytes: u32) -> Result<SmallDisk> {
        SmallDisk::mount(
            "--map-root-user",
            &format!("mount -t tmpfs -o size={mebibytes}m tmpfs disk"),
        )
    }

    pub(crate) fn mount(unshare_flag: &str, mount: &str) -> Result<SmallDisk> {
        let folder = TempDir::new()?;
        let mut unshare = Command::new("unshare");
        unshare.args(["--mount", unshare_flag, "sh", "-c"]).current_dir(&folder);
        unshare.arg(format!("mkdir disk && {mount} && cd disk && echo $$ && read line"));
        let (shell, input, output) = Background::spawn_piped(&mut unshare)?;
        let pid = BufReader::new(output).lines().next().context("the mount failed")??;
        Ok(SmallDisk { path: format!("/proc/{pid}/cwd").into(), _shell: (shell, input), folder })
    }

    /// A folder on another disk.
    pub(crate) fn outside(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file until not even one more byte fits.
    pub(crate) fn fill(&self) -> Result<File> {
        let mut filler = File::create(self.path.join("filler"))?;
        for size in [1 << 16, 1024, 1] {
            let full = loop {
                if let Err(error) = filler.write_all(&vec![1; size]) {
                    break error;
                }
            };
            ensure!(full.kind() == ErrorKind::StorageFull, "filling the disk: {full}");
            filler.sync_all()?;
        }
        Ok(filler)
    }

    /// Takes back [`SmallDisk::fill`].
    pub(crate) fn free(&self) -> Result<()> {
        Ok(File::create(self.path.join("filler")).map(drop)?)
    }
}
