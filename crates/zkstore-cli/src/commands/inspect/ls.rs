use anyhow::Result;
use clap::Args;
use zkstore::format::Lifetime;
use zkstore::tree::{Node, Order};

use crate::args::{NodePath, SourceArgs, StateArgs};
use crate::failure::Exit;
use crate::output::Align::{Left, Right};
use crate::output::human::Size;
use crate::output::{Clock, Output, Table, shapes, text};

/// List a node's children, in the byte order of their names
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

    /// Add each node's size, children, version, time of last change, and owner
    #[arg(short, long)]
    long: bool,

    #[command(flatten)]
    state: StateArgs,
}

impl Ls {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let restored = self.state.restore(&self.source.open(self.state.need()?)?)?;
        let mut walk = self.node.find(&restored.tree)?.walk(Order::ByName);
        if !self.recursive {
            walk.next_node();
        }
        let clock = self.state.zone.clock();
        let mut table = Table::new([
            ("SIZE", Right),
            ("CHILDREN", Right),
            ("VERSION", Right),
            ("MODIFIED", Left),
            ("OWNER", Left),
            (if self.recursive { "PATH" } else { "NAME" }, Left),
        ]);
        while let Some((path, node)) = walk.next_node() {
            let label = if self.recursive { path } else { node.name() };
            if out.json {
                out.object("entry", |line| {
                    line.bytes("path", Some(path)).bytes("name", Some(node.name()));
                    if self.long {
                        shapes::client_stat(line, node);
                    }
                })?;
            } else if self.long {
                table.stream(row(node, label, &clock), out)?;
            } else {
                out.line(text::safe(label))?;
            }
            if !self.recursive {
                walk.skip_children();
            }
        }
        if self.long && !out.json {
            table.print(out)?;
        }
        Ok(Exit::Done)
    }
}

fn row(node: Node<'_>, label: &[u8], clock: &Clock) -> [String; 6] {
    let owner = match node.lifetime() {
        Lifetime::Persistent => "-".to_owned(),
        Lifetime::Ephemeral(session) => session.to_string(),
        other => text::lifetime(other).to_string(),
    };
    [
        Size(node.data_len() as u64).to_string(),
        node.children().len().to_string(),
        node.stat().version.to_string(),
        clock.time(node.stat().mtime).to_string(),
        owner,
        text::safe(label).to_string(),
    ]
}
