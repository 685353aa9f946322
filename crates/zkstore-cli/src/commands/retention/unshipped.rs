//! The options that make a purge spare what an archive lacks.

use std::ffi::OsString;
use std::io::ErrorKind::NotFound;
use std::path::Path;

use anyhow::Result;
use clap::Args;
use zkstore::format::Limits;
use zkstore::fs::Layout;
use zkstore::retention::Policy;

use crate::args::open_archive;
use crate::output::say;

#[derive(Debug, Clone, Args)]
pub(super) struct UnshippedArgs {
    /// Also keep everything that this archive does not have yet
    #[arg(long, value_name = "URL")]
    archive: Option<String>,

    /// Without --archive, do the same for URL in each run that finds PATH to exist (may be repeated)
    #[arg(long, num_args = 2, value_names = ["PATH", "URL"])]
    archive_if: Vec<OsString>,
}

impl UnshippedArgs {
    /// The archive that counts just now.
    pub(super) fn url(&self) -> Option<String> {
        // A path that cannot be looked at may exist.
        let may_exist =
            |path| !Path::new(path).symlink_metadata().is_err_and(|error| error.kind() == NotFound);
        let (pairs, _) = self.archive_if.as_chunks();
        let found = || pairs.iter().find(|[path, _]| may_exist(path));
        self.archive.clone().or_else(|| found().map(|[_, url]| url.to_string_lossy().into_owned()))
    }

    pub(super) fn spare(&self, policy: Policy, layout: &Layout, limits: Limits) -> Result<Policy> {
        let Some(url) = self.url() else { return Ok(policy) };
        let shipped = open_archive(&url, limits)?.shipped_from(layout)?;
        if shipped.is_none() {
            say::warning(
                "the archive has none of this directory's transactions, so all of them are kept",
            );
        }
        Ok(policy.keep_from(shipped.unwrap_or_default()))
    }
}
