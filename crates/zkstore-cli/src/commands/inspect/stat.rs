use std::fmt::Display;

use anyhow::Result;
use clap::Args;
use zkstore::SessionId;
use zkstore::restore::Selection;

use crate::args::{NodePath, SourceArgs, StateArgs};
use crate::failure::Exit;
use crate::output::{Output, shapes, text};

/// Print a node's metadata as a client would see it, with its ACL
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  zkstore stat /var/lib/zookeeper /controller")]
pub(crate) struct Stat {
    #[command(flatten)]
    source: SourceArgs,

    /// The node
    #[arg(value_name = "PATH")]
    node: NodePath,

    #[command(flatten)]
    state: StateArgs,
}

impl Stat {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let source = self.source.open(self.state.need()?)?;
        let restored =
            self.state.restore(&source, Selection::default().node(self.node.as_bytes()))?;
        let node = self.node.find(&restored.tree)?;
        if out.json {
            out.object("stat", |line| {
                shapes::client_stat(line.bytes("path", Some(self.node.as_bytes())), node);
            })?;
            return Ok(Exit::Done);
        }
        let (seen, clock) = (node.client_stat(), self.state.zone.clock());
        // The names and their order are those that users know from zkCli.
        let fields: [(&str, &dyn Display); 13] = [
            ("cZxid", &seen.stat.czxid),
            ("ctime", &clock.time(seen.stat.ctime)),
            ("mZxid", &seen.stat.mzxid),
            ("mtime", &clock.time(seen.stat.mtime)),
            ("pZxid", &seen.stat.pzxid),
            ("cversion", &seen.stat.cversion),
            ("dataVersion", &seen.stat.version),
            ("aclVersion", &seen.stat.aversion),
            ("ephemeralOwner", &SessionId(seen.stat.ephemeral_owner)),
            ("dataLength", &seen.data_length),
            ("numChildren", &seen.num_children),
            ("lifetime", &text::lifetime(node.lifetime())),
            ("acl", &text::acl(node.acl())),
        ];
        fields.iter().try_for_each(|(name, value)| out.line(format_args!("{name} = {value}")))?;
        Ok(Exit::Done)
    }
}
