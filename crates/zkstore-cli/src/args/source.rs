mod config;
mod locate;

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use zkstore::format::Printable;
use zkstore::fs::{self, Layout};
use zkstore::restore::{self, ErrorKind, Source};

use crate::failure::Failure;
use config::Config;

/// Where the data is.
#[derive(Debug, Args)]
pub(crate) struct SourceArgs {
    /// A dataDir, its version-2, a folder with data/ and datalog/, a zoo.cfg, or one snapshot or log
    #[arg(id = "source", value_name = "SOURCE")]
    pub(crate) path: PathBuf,

    /// The dataLogDir, if the logs are kept apart
    #[arg(long, value_name = "DIR")]
    pub(crate) log_dir: Option<PathBuf>,
}

impl SourceArgs {
    pub(crate) fn open(&self) -> Result<Source> {
        Ok(self.open_with_config()?.0)
    }

    /// For a command that needs a whole directory. With it comes the `zoo.cfg`, if one named it.
    pub(crate) fn open_directory(&self) -> Result<(Layout, Option<Config>)> {
        let (Source::Directory(layout), config) = self.open_with_config()? else {
            let message = format!("{} is one file, not a directory", Printable::path(&self.path));
            return Err(Failure::usage(message).advise("give the dataDir, or a zoo.cfg").into());
        };
        Ok((layout, config))
    }

    /// If the source is a `zoo.cfg`, the folders that it names, which may have nothing in them yet.
    pub(crate) fn open_server(&self) -> Result<Option<Layout>> {
        if !self.path.is_file()
            || !Source::open(&self.path, None).is_err_and(|error| is_other_file(&error))
        {
            return Ok(None);
        }
        let config = Config::read_quietly(&self.path)?;
        config.map(|config| locate::server_layout(&config, self.log_dir.as_deref())).transpose()
    }

    fn open_with_config(&self) -> Result<(Source, Option<Config>)> {
        let log_dir = self.log_dir.as_deref();
        match Source::open(&self.path, log_dir) {
            Err(error) if is_other_file(&error) => {
                let config = Config::read(&self.path)?.ok_or(error)?;
                Ok((Source::Directory(locate::layout(&config, log_dir)?), Some(config)))
            }
            source => Ok((source?, None)),
        }
    }
}

fn is_other_file(error: &restore::Error) -> bool {
    matches!(error.kind, ErrorKind::Fs(fs::Error::NotZooKeeper(_)))
}
