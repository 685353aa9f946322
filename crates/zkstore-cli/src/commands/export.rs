use anyhow::{Context, Result};
use clap::Args;
use zkstore::restore::{Selection, export};

use crate::args::{NodePath, SourceArgs, StateArgs};
use crate::failure::Exit;
use crate::output::CANNOT_WRITE;

/// Print the whole state as JSON Lines
#[derive(Debug, Args)]
#[command(
    after_help = "Example:\n  zkstore export /var/lib/zookeeper --at 0x1a2b --path /app > app.jsonl"
)]
pub(crate) struct Export {
    #[command(flatten)]
    source: SourceArgs,

    #[command(flatten)]
    state: StateArgs,

    /// Print only the nodes of this subtree
    #[arg(long, default_value = "/", hide_default_value = true)]
    path: NodePath,
}

impl Export {
    pub(crate) fn run(&self) -> Result<Exit> {
        let source = self.source.open(self.state.need()?)?;
        let restored =
            self.state.restore(&source, Selection::default().subtree(self.path.as_bytes()))?;
        let tree = &restored.tree;
        export(tree, self.path.find(tree)?, std::io::stdout()).context(CANNOT_WRITE)?;
        Ok(Exit::Done)
    }
}
