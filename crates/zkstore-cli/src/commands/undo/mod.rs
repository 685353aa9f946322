//! `zkstore undo`

mod in_directory;
mod on_server;
mod plan;
mod server_args;
mod suggest;

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use zkstore::archive::Point;
use zkstore::restore::{self, ErrorKind, Selection, Source};
use zkstore::undo::{Options, Subtree};

use crate::args::{ForServerArgs, Need, NodePath, SourceArgs, StateArgs, new_dir};
use crate::failure::{Exit, Failure};
use crate::output::{Output, say};
use server_args::EnsembleArgs;

/// Put a deleted subtree back, also while the ensemble runs
///
/// It creates the nodes that are missing now, and never deletes one. Leave out --at, and it suggests
/// the point just before the deletion.
#[derive(Debug, Args)]
#[command(group = ArgGroup::new("route").args(["server", "out"]))]
#[command(after_help = "Examples:\n  \
    zkstore undo /var/lib/zookeeper /app\n  \
    zkstore undo /var/lib/zookeeper /app --at 0x1a2b --server zk1:2181,zk2:2181 --apply\n  \
    zkstore undo /var/lib/zookeeper /app --at 0x1a2b --out /srv/undone")]
pub(crate) struct Undo {
    #[command(flatten)]
    source: SourceArgs,

    /// The top of the subtree
    #[arg(value_name = "PATH")]
    node: NodePath,

    /// Put it at this path, and leave the original alone
    #[arg(long, value_name = "PATH")]
    to: Option<NodePath>,

    /// Also reset the values and ACLs that have changed since
    #[arg(long)]
    overwrite: bool,

    /// List every node in the plan. Without this, only the first of each kind are listed
    #[arg(long)]
    full: bool,

    #[command(flatten)]
    state: StateArgs,

    #[command(flatten, next_help_heading = "Into a running ensemble")]
    server: EnsembleArgs,

    /// Write the latest state with the subtree in it as a new dataDir, which must be missing or empty
    #[arg(long, value_name = "NEW", value_parser = new_dir(), conflicts_with = "tls_ca")]
    #[arg(help_heading = "Into a new directory")]
    out: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Into a new directory")]
    for_server: ForServerArgs,
    /// Write it though a server is or may be using the source. Its later writes are left out
    #[arg(long, requires = "out", help_heading = "Into a new directory")]
    server_stopped: bool,
}

impl Undo {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let need = self.state.need()?;
        let from = if self.state.at.is_some() { need.from } else { Point::Start };
        let source = self.source.open(Need { from, until: Point::End, ..need })?;
        Subtree::check_paths(self.node.as_bytes(), self.to())?;
        if self.state.at.is_none() {
            return Err(suggest::a_point(&source, &self.node, &self.state)?.into());
        }
        match &self.out {
            Some(new) => self.in_directory(&source, new, out),
            None => self.on_server(&source, out),
        }
    }

    fn read_subtree(&self, source: &Source) -> Result<Subtree> {
        let advice = "leave out --at, and it suggests the point just before the deletion";
        let restored = self.state.restore(source, self.selection()).map_err(|error| match error
            .downcast_ref()
        {
            Some(restore::Error { kind: ErrorKind::NoSuchZxid(_), .. }) => {
                Failure::bad_data(error.to_string()).advise(advice).into()
            }
            _ => error,
        })?;
        // The tree is dropped at the end, since a second one may be restored.
        let then = ManuallyDrop::into_inner(restored).tree;
        self.node.find(&then).map_err(|missing| missing.advise(advice))?;
        let (from, options) = (self.node.as_bytes(), self.state.options());
        let subtree = Subtree::read(source, &then, from, self.to(), &options)?;
        if subtree.has_gaps() {
            say::warning(format_args!(
                "some transactions after {} are missing from the logs, so a sequence counter may have \
                 gone higher than the logs show. Another member's files may have them",
                subtree.at()
            ));
        }
        Ok(subtree)
    }

    fn selection(&self) -> Selection {
        Subtree::selection(self.node.as_bytes(), self.to())
    }

    fn to(&self) -> Option<&[u8]> {
        self.to.as_ref().map(NodePath::as_bytes)
    }

    fn options(&self) -> Options {
        Options::default().overwrite(self.overwrite)
    }
}
