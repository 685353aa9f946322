use std::fs::File;
use std::io::{self, Read};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use zkstore::fs::{self, Ownership};
use zkstore::restore::rewrite::Rewrite;
use zkstore::restore::{self, SaveOptions};

use super::rewrite::{EpochArgs, NEW_EPOCH_ADVICE, print_written, write_directory};
use crate::args::{CompressArg, ForServerArgs, LimitArgs, TrailerArg, new_dir};
use crate::failure::Exit;
use crate::output::{Output, say, shapes};

/// Write what `export` printed as a new data directory
///
/// Nothing can show that the lines were not edited, so it starts a new epoch unless you add --keep-zxid.
#[derive(Debug, Args)]
#[command(
    after_help = "Example:\n  zkstore export /var/lib/zookeeper | zkstore import - --out /srv/copy"
)]
pub(crate) struct Import {
    /// The JSON Lines, or - for standard input
    file: PathBuf,

    /// The new dataDir, which must be missing or empty
    #[arg(long, value_name = "NEW", group = "target", value_parser = new_dir())]
    out: PathBuf,

    #[command(flatten)]
    for_server: ForServerArgs,

    /// How to compress its snapshot
    #[arg(long, value_enum, default_value_t)]
    compress: CompressArg,

    // Nothing says whether the server has digests on, so the default is what every server reads.
    /// What ends its snapshot
    #[arg(long, value_enum, default_value = "none")]
    trailer: TrailerArg,

    #[command(flatten)]
    epoch: EpochArgs,

    #[command(flatten)]
    limits: LimitArgs,
}

impl Import {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let destination = self.for_server.destination(&self.out)?;
        let (mut options, limits) = (SaveOptions::default(), self.limits.get());
        options.compression = self.compress.into();
        self.trailer.set(&mut options);

        let input: Box<dyn Read> = if self.file == Path::new("-") {
            Box::new(io::stdin().lock())
        } else {
            if self.file.is_file() {
                options.ownership = Ownership::of_file(&self.file).files_only();
            }
            Box::new(File::open(&self.file).map_err(fs::Error::io("open", &self.file))?)
        };

        let mut tree = ManuallyDrop::new(restore::import(input, limits)?);
        restore::import_warnings(&tree).iter().for_each(say::warning);

        let mut rewrite = Rewrite::of_tree(&mut tree);
        (rewrite.format, rewrite.epoch) = (options, self.epoch.choice());
        let written = write_directory(rewrite, &destination)?;
        if out.json {
            out.object("state", |line| {
                shapes::state(line, &tree);
                line.file("written", written.snapshot.as_path());
                line.boolean("new_epoch", written.begins_epoch);
            })?;
            return Ok(Exit::Done);
        }
        print_written(&written.snapshot, &tree, out)?;
        if written.begins_epoch {
            out.line(format_args!("  {NEW_EPOCH_ADVICE}"))?;
            out.line("  if the ensemble has reached a later epoch since the export, put its latest zxid in the state line")?;
        }
        Ok(Exit::Done)
    }
}
