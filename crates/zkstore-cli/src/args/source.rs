use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use zkstore::restore::Source;

/// Where the data is.
#[derive(Debug, Args)]
pub(crate) struct SourceArgs {
    /// A dataDir, its version-2, a folder with data/ and datalog/, or one snapshot or log file
    #[arg(id = "source", value_name = "SOURCE")]
    pub(crate) path: PathBuf,

    /// The dataLogDir, if the logs are kept apart
    #[arg(long, value_name = "DIR")]
    pub(crate) log_dir: Option<PathBuf>,
}

impl SourceArgs {
    pub(crate) fn open(&self) -> Result<Source> {
        Ok(Source::open(&self.path, self.log_dir.as_deref())?)
    }
}
