use anyhow::Result;
use clap::Args;
use zkstore::tree::Order;

use crate::args::{NodePath, SourceArgs, StateArgs};
use crate::failure::Exit;
use crate::output::{Output, shapes};

/// Print the state as JSON Lines: a summary, the sessions, then the nodes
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
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let restored = self.state.restore(&self.source.open()?)?;
        let tree = &restored.tree;
        let top = self.path.find(tree)?;

        out.object("state", |line| shapes::state(line, tree))?;
        for session in tree.sessions() {
            out.object("session", |line| shapes::session(line, session))?;
        }
        let mut walk = top.walk(Order::ByName);
        while let Some((path, node)) = walk.next_node() {
            out.object("node", |line| shapes::node(line, path, node))?;
        }
        Ok(Exit::Done)
    }
}
