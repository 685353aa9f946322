//! Fitting a state to an older release.

use clap::Args;
use zkstore::config::Release;
use zkstore::format::{Compression, Printable};
use zkstore::restore::rewrite::Rewrite;

use crate::failure::Failure;
use crate::output::human::counted;

/// How many paths a refusal names.
const EXAMPLES: usize = 3;

#[derive(Debug, Args)]
pub(super) struct DowngradeArgs {
    /// Write for this release of ZooKeeper, and fail if it would delete nodes that it does not know
    #[arg(long, value_name = "X.Y.Z", requires = "target")]
    pub(super) server_version: Option<Release>,

    /// Make those nodes persistent: containers, and nodes with a time to live
    #[arg(long, requires = "server_version")]
    convert: bool,
}

impl DowngradeArgs {
    pub(super) fn check(&self, compression: Compression) -> Result<(), Failure> {
        match self.server_version {
            Some(release)
                if compression != Compression::None && !release.reads_suffixed_names() =>
            {
                let message = format!("ZooKeeper {release} reads no compressed snapshot");
                Err(Failure::usage(message).advise("leave out --compress"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn is_wanted(&self) -> bool {
        self.server_version.is_some()
    }

    /// Converts the nodes that the release would delete, and returns their number.
    pub(super) fn fit(&self, rewrite: &mut Rewrite<'_>) -> anyhow::Result<u64> {
        let Some(release) = self.server_version else { return Ok(0) };
        let doomed = rewrite.unknown_to(release)?;
        if !self.convert && !doomed.is_empty() {
            let examples = doomed.iter().take(EXAMPLES).map(|path| Printable(path).to_string());
            let message = format!(
                "ZooKeeper {release} would delete {}, such as {}: it takes a container or a node with a \
                 time to live for an ephemeral with no session",
                counted(doomed.len(), "node"),
                Vec::from_iter(examples).join(", ")
            );
            return Err(Failure::bad_data(message)
                .advise("nothing was written; --convert makes them persistent")
                .into());
        }
        doomed.iter().for_each(|path| rewrite.make_persistent(path));
        Ok(doomed.len() as u64)
    }
}
