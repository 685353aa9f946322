mod archive;
mod config;
mod locate;

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use zkstore::format::Printable;
use zkstore::fs::{self, Layout};
use zkstore::restore::{self, ErrorKind, Source};

use crate::failure::Failure;
pub(crate) use archive::{Need, open_archive};
use config::Config;

/// Where the data is.
#[derive(Debug, Args)]
pub(crate) struct SourceArgs {
    /// A dataDir, its version-2, a folder with data/ and datalog/, a zoo.cfg, or one snapshot or log.
    /// A command that only reads also takes an archive's URL
    #[arg(id = "source", value_name = "SOURCE")]
    pub(crate) path: PathBuf,

    /// The dataLogDir, if the logs are kept apart
    #[arg(long, value_name = "DIR")]
    pub(crate) log_dir: Option<PathBuf>,
}

impl SourceArgs {
    /// For a command that only reads.
    pub(crate) fn open(&self, need: Need) -> Result<Source> {
        match self.url()? {
            Some(url) => Ok(Source::Directory(need.fetch(url)?)),
            None => self.open_files(),
        }
    }

    /// For a command that cannot work on an archive.
    pub(crate) fn open_files(&self) -> Result<Source> {
        Ok(self.open_with_config()?.0)
    }

    /// If the source is an archive.
    pub(crate) fn url(&self) -> Result<Option<&str>, Failure> {
        let url = self.path.to_str().filter(|text| zkstore::archive::is_url(text));
        if url.is_some() && self.log_dir.is_some() {
            return Err(Failure::usage("an archive has its own logs, so leave out --log-dir"));
        }
        Ok(url)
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
        if self.url()?.is_some() {
            let advice = "`zkstore restore URL --out NEW` makes a directory of an archive";
            return Err(Failure::usage("this needs a directory, and not an archive")
                .advise(advice)
                .into());
        }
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
