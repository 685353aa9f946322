use anyhow::Result;
use clap::Args;

use super::node_args::NodeArgs;
use crate::failure::Exit;
use crate::output::{Output, text};

/// Write a node's data: the raw bytes, but escaped on a terminal
#[derive(Debug, Args)]
#[command(after_help = "Example:\n  \
    zkstore get /var/lib/zookeeper /app/config --at '2026-03-01 14:05' > config.json")]
pub(crate) struct Get {
    #[command(flatten)]
    args: NodeArgs,
}

impl Get {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let restored = self.args.restore()?;
        let data = self.args.node.find(&restored.tree)?.data();
        let bytes = data.unwrap_or_default();
        if out.json {
            out.object("data", |line| {
                line.bytes("path", Some(self.args.node.as_bytes())).bytes("data", data);
            })?;
        } else if out.is_terminal() {
            for line in bytes.split_inclusive(|&byte| byte == b'\n') {
                out.line(text::safe(line.strip_suffix(b"\n").unwrap_or(line)))?;
            }
        } else {
            out.raw(bytes)?;
        }
        Ok(Exit::Done)
    }
}
