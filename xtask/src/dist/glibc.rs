//! The C library in the static binary, and the files that its licence asks for.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use zkstore_harness::{process, project};

use super::staging::Staging;

/// Before it, glibc loads a module even to read `/etc/hosts`.
const OLDEST: &str = "2.34";

/// The source package of this machine's `libc.a`.
pub(super) struct Glibc {
    pub(super) package: String,
    pub(super) version: String,
}

impl Glibc {
    pub(super) fn installed() -> Result<Glibc> {
        let mut query = Command::new("dpkg-query");
        query.args(["--show", "--showformat=${source:Package} ${source:Version}\n", "libc6-dev"]);
        let answer = process::stdout_of(&mut query)?;
        let source = answer.lines().next().and_then(|line| line.split_once(' '));
        let (package, version) = source.context("libc6-dev is not installed")?;
        let mut is_recent = Command::new("dpkg");
        is_recent.args(["--compare-versions", version, "ge", OLDEST]);
        ensure!(is_recent.status()?.success(), "glibc is {version}, and must be {OLDEST} or later");
        Ok(Glibc { package: package.to_owned(), version: version.to_owned() })
    }

    /// Adds the folder `glibc` to the `documents` of this version of zkstore.
    pub(super) fn add_licence(
        &self,
        staging: &Staging,
        documents: &Path,
        zkstore: &str,
    ) -> Result<()> {
        let mut distribution = Command::new("sh");
        distribution.args(["-c", r#". /etc/os-release && echo "$PRETTY_NAME""#]);
        let notice = fs::read_to_string(project::root().join("packaging/glibc-notice.txt"))?
            .replace("@PACKAGE@", &self.package)
            .replace("@GLIBC_VERSION@", &self.version)
            .replace("@DISTRIBUTION@", process::stdout_of(&mut distribution)?.trim())
            .replace("@VERSION@", zkstore);
        let folder = documents.join("glibc");
        staging.write(folder.join("NOTICE"), notice)?;
        staging.copy("/usr/share/common-licenses/LGPL-2.1".as_ref(), folder.join("LGPL-2.1"))?;
        staging.copy("/usr/share/doc/libc6/copyright".as_ref(), folder.join("copyright"))
    }
}
