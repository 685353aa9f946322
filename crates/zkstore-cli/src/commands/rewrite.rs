//! The `--out` half of `restore`, of which `import` shares some.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use zkstore::Zxid;
use zkstore::format::{Compression, Printable, path};
use zkstore::fs::{NewDataDir, RealDisk};
use zkstore::restore::rewrite::{self, HighWater};
use zkstore::restore::{Note, Report, Restored, SaveOptions, Source};
use zkstore::tree::{Tree, View};

use crate::args::NodePath;
use crate::failure::Failure;
use crate::output::{Output, say};

#[derive(Debug, Args)]
#[command(next_help_heading = "Writing the state")]
pub(super) struct RewriteArgs {
    /// Also write the state as a new dataDir, which must be missing or empty
    #[arg(long, value_name = "NEW")]
    out: Option<PathBuf>,

    /// How to compress its snapshot [default: none]
    #[arg(long, value_enum, requires = "out")]
    compress: Option<CompressArg>,

    /// Leave out the sessions and their ephemerals
    #[arg(long, requires = "out")]
    drop_sessions: bool,

    /// Leave out this subtree (may be repeated)
    #[arg(long, value_name = "PATH", requires = "out")]
    exclude: Vec<NodePath>,

    /// Start an epoch above all in the source, so that no client has seen a later zxid
    #[arg(long, requires = "out")]
    bump_epoch: bool,
}

#[derive(Debug, Clone, Copy, Default, ValueEnum)]
pub(super) enum CompressArg {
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

impl RewriteArgs {
    /// Refuses what can be refused before the restore.
    pub(super) fn check(&self) -> Result<()> {
        if let Some(vital) =
            self.exclude.iter().find(|excluded| path::is_builtin(excluded.as_bytes()))
        {
            return Err(Failure::usage(format!(
                "cannot exclude {vital}: a server needs that node"
            ))
            .into());
        }
        Ok(self.out.as_deref().map_or(Ok(()), NewDataDir::check_vacant)?)
    }

    /// Refuses what can be refused only once the state is known.
    pub(super) fn check_state(&self, Restored { tree, report, .. }: &Restored) -> Result<()> {
        if self.out.is_some() && fuzzy_until(report).is_some() && report.loss.is_none() {
            let refusal = Failure::bad_data(
                "a fuzzy snapshot alone gives no exact state, so nothing was written",
            );
            let advice = "give the directory that has it and its logs; --best-effort then writes what is left";
            return Err(refusal.advise(advice).into());
        }
        let found = self.exclude.iter().try_for_each(|excluded| excluded.find(tree).map(drop));
        Ok(found.map_err(|missing| missing.advise("correct --exclude; nothing was written"))?)
    }

    /// Makes the changes asked for and writes the directory, if one was. Returns its snapshot.
    pub(super) fn write(
        &self,
        source: &Source,
        restored: &mut Restored,
    ) -> Result<Option<PathBuf>> {
        let Some(out) = &self.out else { return Ok(None) };
        let high_water = HighWater::of(source, restored)?;
        // Its nodes show later zxids, and the new snapshot has no logs to lead to them.
        restored.tree.advance_to(fuzzy_until(&restored.report).unwrap_or_default());
        self.change(&mut restored.tree, high_water)?;

        let mut options = SaveOptions::like(&restored.report);
        options.compression = self.compress.unwrap_or_default().into();
        let origin = if let Source::Directory(layout) = source { Some(layout) } else { None };
        if origin.is_none() {
            options.ownership = options.ownership.files_only();
        }
        let snapshot = rewrite::write_directory(&RealDisk, out, &restored.tree, &options, origin)?;
        if restored.tree.zxid() < high_water.zxid {
            say::warning(format_args!(
                "this is a rollback from {} to {}: a server on it will refuse clients that saw a later zxid, \
                 until they restart; --bump-epoch avoids that",
                high_water.zxid,
                restored.tree.zxid()
            ));
        }
        Ok(Some(snapshot))
    }

    fn change(&self, tree: &mut Tree, high_water: HighWater) -> Result<()> {
        self.exclude.iter().for_each(|excluded| rewrite::exclude(tree, excluded.as_bytes()));
        if self.drop_sessions {
            rewrite::drop_sessions(tree);
        }
        if self.bump_epoch {
            let epoch =
                high_water.epoch.checked_add(1).filter(|&epoch| i32::try_from(epoch).is_ok());
            tree.advance_to(Zxid::new(
                epoch.ok_or_else(|| Failure::bad_data("there is no higher epoch to move to"))?,
                0,
            ));
        }
        Ok(())
    }
}

fn fuzzy_until(report: &Report) -> Option<Zxid> {
    report
        .notes
        .iter()
        .find_map(|note| if let Note::Fuzzy(reach) = note { Some(*reach) } else { None })
}

pub(super) fn print_written(snapshot: &Path, view: &View, out: &mut Output) -> Result<()> {
    let (nodes, sessions) = (view.node_count(), view.session_count());
    out.line(format_args!(
        "Wrote {}: {nodes} node(s) and {sessions} session(s) at zxid {}",
        Printable::path(snapshot),
        view.zxid()
    ))
}
