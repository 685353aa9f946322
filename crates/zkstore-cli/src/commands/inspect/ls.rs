use anyhow::Result;
use clap::Args;
use zkstore::restore::Selection;
use zkstore::tree::Order;

use super::node_list::NodeList;
use crate::args::{NodePath, SourceArgs, StateArgs};
use crate::failure::Exit;
use crate::output::Output;

/// List a node's children, sorted by name
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  zkstore ls /var/lib/zookeeper /brokers/ids -l")]
pub(crate) struct Ls {
    #[command(flatten)]
    source: SourceArgs,

    /// The node
    #[arg(value_name = "PATH", default_value = "/")]
    node: NodePath,

    /// List the node and all below it, by whole paths
    #[arg(short = 'R', long)]
    recursive: bool,

    /// Add each node's size, children, version, time of last change, owner and ACL
    #[arg(short, long)]
    long: bool,

    #[command(flatten)]
    state: StateArgs,
}

impl Ls {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let select = if self.recursive { Selection::subtree } else { Selection::children };
        let source = self.source.open(self.state.need()?)?;
        let restored =
            self.state.restore(&source, select(Selection::default(), self.node.as_bytes()))?;
        let mut walk = self.node.find(&restored.tree)?.walk(Order::ByName);
        if !self.recursive {
            walk.next_node();
        }

        let mut list = NodeList::new(self.recursive, self.long, self.state.zone.clock());
        while let Some((path, node)) = walk.next_node() {
            list.add(path, node, out)?;
            if !self.recursive {
                walk.skip_children();
            }
        }
        list.finish(out)?;
        Ok(Exit::Done)
    }
}
