use std::mem::ManuallyDrop;

use anyhow::Result;
use clap::Args;
use zkstore::restore::Restored;

use crate::args::{NodePath, SourceArgs, StateArgs};

/// One node of one state.
#[derive(Debug, Args)]
pub(super) struct NodeArgs {
    #[command(flatten)]
    source: SourceArgs,

    /// The node
    #[arg(value_name = "PATH")]
    pub(super) node: NodePath,

    #[command(flatten)]
    pub(super) state: StateArgs,
}

impl NodeArgs {
    pub(super) fn restore(&self) -> Result<ManuallyDrop<Restored>> {
        self.state.restore(&self.source.open(self.state.need()?)?)
    }
}
