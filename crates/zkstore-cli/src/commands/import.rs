use std::fs::File;
use std::io::{self, BufReader};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use zkstore::format::{Lifetime, path};
use zkstore::fs::{self, NewDataDir, Ownership, RealDisk};
use zkstore::restore::{self, Note, SaveOptions, rewrite};
use zkstore::tree::Tree;

use super::rewrite::{CompressArg, print_written};
use crate::args::LimitArgs;
use crate::failure::Exit;
use crate::output::{Output, say, shapes};

const READ_BYTES: usize = 256 << 10;

/// Write what `export` printed as a new data directory
#[derive(Debug, Args)]
#[command(
    after_help = "Example:\n  zkstore export /var/lib/zookeeper | zkstore import - --out /srv/copy"
)]
pub(crate) struct Import {
    /// The JSON Lines, or - for standard input
    file: PathBuf,

    /// The new dataDir, which must be missing or empty
    #[arg(long, value_name = "NEW")]
    out: PathBuf,

    /// How to compress its snapshot
    #[arg(long, value_enum, default_value_t)]
    compress: CompressArg,

    #[command(flatten)]
    limits: LimitArgs,
}

impl Import {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        NewDataDir::check_vacant(&self.out)?;
        let (mut options, limits) = (SaveOptions::default(), self.limits.get());
        options.compression = self.compress.into();
        // Nothing says whether the server has digests on, and every server reads a plain ending.
        (options.digest, options.last_zxid) = (None, false);

        let tree = ManuallyDrop::new(if self.file == Path::new("-") {
            restore::import(BufReader::with_capacity(READ_BYTES, io::stdin().lock()), limits)?
        } else {
            let file = File::open(&self.file).map_err(fs::Error::io("open", &self.file))?;
            if self.file.is_file() {
                options.ownership = Ownership::of_file(&self.file).files_only();
            }
            restore::import(BufReader::with_capacity(READ_BYTES, file), limits)?
        });
        warn_of_oddities(&tree);

        let snapshot = rewrite::write_directory(&RealDisk, &self.out, &tree, &options, None)?;
        if out.json {
            out.object("state", |line| {
                shapes::state(line, &tree);
                line.file("written", snapshot.as_path());
            })?;
        } else {
            print_written(&snapshot, &tree, out)?;
        }
        Ok(Exit::Done)
    }
}

fn warn_of_oddities(tree: &Tree) {
    if tree.missing_acl_count() > 0 {
        say::warning(Note::MissingAcls(tree.missing_acl_count()));
    }
    if tree.get(path::QUOTA).is_none() {
        say::warning("there is no /zookeeper/quota, which every server's tree has");
    }
    let is_orphan =
        |lifetime| matches!(lifetime, Lifetime::Ephemeral(id) if tree.session(id).is_none());
    let orphans = tree.mortal_nodes().filter(|&(_, lifetime)| is_orphan(lifetime)).count();
    if orphans > 0 {
        say::warning(format_args!(
            "{orphans} ephemeral(s) have no session, so a server will delete them"
        ));
    }
}
