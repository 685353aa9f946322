mod archive;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use zkstore::config::{Scope, ZooCfg};
use zkstore::format::{Limits, Printable};
use zkstore::fs::Layout;
use zkstore::restore::tar::Tarball;
use zkstore::restore::{self, Source};

use crate::failure::Failure;
use crate::output::say;
pub(crate) use archive::{Need, open_archive, warn_of_gaps};

/// Where the data is.
#[derive(Debug, Clone, Args)]
pub(crate) struct SourceArgs {
    /// A dataDir, its version-2, a folder with data/ and datalog/, a zoo.cfg, or one snapshot or log.
    /// A command that only reads also takes a .tar, a .tar.gz, or an archive's URL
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
            Some(url) => need.fetch(url),
            None => self.unpacked(need.limits)?.open_files(),
        }
    }

    /// The same source, with a temporary folder in place of each tar file.
    pub(crate) fn unpacked(&self, limits: Limits) -> Result<SourceArgs> {
        let mut source = self.clone();
        if let Some(tarball) = Tarball::at(&self.path) {
            let (data_dir, log_dir) = unpack(&tarball, limits)?;
            (source.path, source.log_dir) = (data_dir, source.log_dir.or(log_dir));
        }
        if let Some(tarball) = self.log_dir.as_deref().and_then(Tarball::at) {
            let (data_dir, log_dir) = unpack(&tarball, limits)?;
            source.log_dir = log_dir.or(Some(data_dir));
        }
        Ok(source)
    }

    /// For a command that cannot work on an archive or a tar file.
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
    pub(crate) fn open_directory(&self) -> Result<(Layout, Option<ZooCfg>)> {
        let (Source::Directory(layout), config) = self.open_with_config()? else {
            let message = format!("{} is one file, not a directory", Printable::path(&self.path));
            bail!(Failure::usage(message).advise("give the dataDir, or a zoo.cfg"));
        };
        Ok((layout, config))
    }

    fn open_with_config(&self) -> Result<(Source, Option<ZooCfg>)> {
        if self.url()?.is_some() {
            let advice = "`zkstore restore URL --out NEW` makes a directory of an archive";
            bail!(Failure::usage("this needs a directory, and not an archive").advise(advice));
        }
        let log_dir = self.log_dir.as_deref();
        if [Some(&*self.path), log_dir]
            .into_iter()
            .flatten()
            .any(|path| Tarball::at(path).is_some())
        {
            let advice = "unpack it with tar. Or write a new directory from it, with `zkstore restore --out` or `zkstore repair --out`";
            bail!(Failure::usage("this needs a directory, and not a tar file").advise(advice));
        }
        if let Some(config) = restore::zoo_cfg_at(&self.path)? {
            config.warnings(Scope::Folders).for_each(say::warning);
            return Ok((Source::Directory(config.layout(log_dir)?), Some(config)));
        }
        Ok((Source::open(&self.path, log_dir)?, None))
    }
}

/// Another member's data, a backup or an archive, from which a repair may copy transactions.
pub(crate) fn open_peer(path: &Path, limits: Limits) -> Result<Source> {
    let peer = SourceArgs { path: path.to_owned(), log_dir: None };
    match peer.url()? {
        Some(url) => Need::everything(limits).fetch(url),
        None => Ok(peer.unpacked(limits)?.open_directory()?.0.into()),
    }
}

/// Returns the `dataDir` and any `dataLogDir`, which last until the command ends.
fn unpack(tarball: &Tarball<'_>, limits: Limits) -> Result<(PathBuf, Option<PathBuf>)> {
    let unpacked = Box::leak(Box::new(tarball.unpack(limits)?));
    unpacked.warning.iter().for_each(say::warning);
    if let Some(logs) = &unpacked.log_dir {
        let [data, logs] = [&*unpacked.data_dir, logs].map(Printable::path);
        say::note(format_args!(
            "in the tar file, the snapshots are in {data}, and the logs are in {logs}"
        ));
    }
    let in_top = |folder| unpacked.top.join(folder);
    Ok((in_top(&unpacked.data_dir), unpacked.log_dir.as_ref().map(in_top)))
}
