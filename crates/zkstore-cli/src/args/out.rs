//! Arguments of the commands that write a new directory.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, ValueEnum};
use zkstore::format::{Compression, Printable};
use zkstore::fs::{Destination, Layout};
use zkstore::restore::SaveOptions;
use zkstore::tree::DigestForm;

use crate::output::say;

/// Parses the path of a directory to write.
pub(crate) fn new_dir() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| match path == Path::new("-") {
        true => {
            Err("a directory cannot go to standard output; for a folder of that name, give ./-")
        }
        false => Ok(path),
    })
}

/// What fits the directory at `--out` to the server that will use it.
#[derive(Debug, Args)]
pub(crate) struct ForServerArgs {
    /// Write for a server with this dataLogDir, which must be missing or empty
    #[arg(long, value_name = "DIR", requires = "out", value_parser = new_dir())]
    out_log_dir: Option<PathBuf>,

    /// Write for the member with this number [default: the source's myid, if it has one]
    #[arg(long, value_name = "N", requires = "out")]
    #[arg(value_parser = clap::value_parser!(u64).range(..=i64::MAX as u64))]
    pub(crate) myid: Option<u64>,
}

impl ForServerArgs {
    /// Fails now, before long work, if a directory is not empty.
    pub(crate) fn destination(&self, out: &Path) -> Result<Destination> {
        let destination = Destination::new(out).log_dir(self.out_log_dir.clone()).myid(self.myid);
        destination.check_vacant()?;
        Ok(destination)
    }

    /// Says which server cannot use a copy of `source` as it is, and which flags would help.
    pub(crate) fn explain_copy(&self, source: &Layout, copy: &Destination) {
        let has_logs = || copy.layout().list().is_ok_and(|files| !files.logs.is_empty());
        if source.is_split() && self.out_log_dir.is_none() && has_logs() {
            say::note(
                "the copy has its logs beside its snapshots, and a server with a dataLogDir \
                 refuses that. To keep them apart, as the source does, add --out-log-dir",
            );
        }
        self.inherited_myid(source).into_iter().for_each(say::note);
    }

    pub(crate) fn inherited_myid(&self, source: &Layout) -> Option<String> {
        let myid = source.myid().filter(|_| self.myid.is_none())?;
        let myid = Printable::path(&myid);
        Some(format!(
            "the copy has {myid}, which fits only that member. For another member, add --myid"
        ))
    }
}

#[derive(Debug, Clone, Copy, Default, ValueEnum)]
pub(crate) enum CompressArg {
    #[default]
    None,
    #[value(alias = "gzip")]
    Gz,
    Snappy,
}

impl From<CompressArg> for Compression {
    fn from(argument: CompressArg) -> Compression {
        match argument {
            CompressArg::None => Compression::None,
            CompressArg::Gz => Compression::Gzip,
            CompressArg::Snappy => Compression::Snappy,
        }
    }
}

/// What follows the nodes of a snapshot.
#[derive(Debug, Clone, Copy, ValueEnum)]
pub(crate) enum TrailerArg {
    /// Every server reads this from its disk
    None,
    /// As 3.6 to 3.8 write it
    Digest,
    /// As 3.9 writes it with digests off
    LastZxid,
    /// As 3.9 writes it, and as its admin server's restore needs it
    Both,
}

impl TrailerArg {
    pub(crate) fn set(self, options: &mut SaveOptions) {
        let has_digest = matches!(self, TrailerArg::Digest | TrailerArg::Both);
        options.digest = has_digest.then(|| options.digest.unwrap_or(DigestForm::Utf8));
        options.last_zxid = matches!(self, TrailerArg::LastZxid | TrailerArg::Both);
    }
}
