use anyhow::Result;
use clap::Args;
use zkstore::inspect::{Decoded, decode};
use zkstore::restore::Selection;

use crate::args::{NodePath, SourceArgs, StateArgs};
use crate::decoder;
use crate::failure::{Exit, Failure};
use crate::output::{Output, shapes, text};

/// Print a node's value
///
/// It writes the exact bytes to a file or a pipe. On a terminal it escapes control characters.
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  \
    zkstore get /var/lib/zookeeper /app/config --at '2026-03-01 14:05' > config.json\n  \
    zkstore get /var/lib/zookeeper /collections/films/state.json --decode")]
pub(crate) struct Get {
    #[command(flatten)]
    source: SourceArgs,

    /// The node
    #[arg(value_name = "PATH")]
    node: NodePath,

    #[command(flatten)]
    state: StateArgs,

    /// Remove gzip, zlib or HBase's header, if the value has it
    #[arg(long)]
    decode: bool,
}

impl Get {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let source = self.source.open(self.state.need()?)?;
        let restored =
            self.state.restore(&source, Selection::default().node(self.node.as_bytes()))?;
        let stored = self.node.find(&restored.tree)?.data();
        let decoded =
            stored.filter(|_| self.decode).map(|value| self.decoded(value)).transpose()?;
        let (data, wrappings) = match &decoded {
            Some(decoded) => (Some(&*decoded.bytes), &*decoded.wrappings),
            None => (stored, &[][..]),
        };
        let bytes = data.unwrap_or_default();
        if out.json {
            out.object("data", |line| {
                shapes::decoded(line.bytes("path", Some(self.node.as_bytes())), data, wrappings);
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

    fn decoded<'a>(&self, value: &'a [u8]) -> Result<Decoded<'a>, Failure> {
        decode(value, &self.state.limits()).map_err(|error| {
            let message = format!("cannot decode the value of {}: {error}", self.node);
            Failure::bad_data(message).advise(decoder::advice(error))
        })
    }
}
