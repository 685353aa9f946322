//! The lines of `ls` and `find`.

use anyhow::Result;
use zkstore::format::Lifetime;
use zkstore::tree::Node;

use crate::output::Align::{Left, Right};
use crate::output::human::Size;
use crate::output::{Clock, Output, Table, shapes, text};

pub(super) struct NodeList {
    /// Otherwise people are shown only names.
    shows_paths: bool,
    is_long: bool,
    clock: Clock,
    table: Table<7>,
}

impl NodeList {
    pub(super) fn new(shows_paths: bool, is_long: bool, clock: Clock) -> NodeList {
        let table = Table::new([
            ("SIZE", Right),
            ("CHILDREN", Right),
            ("VERSION", Right),
            ("MODIFIED", Left),
            ("OWNER", Left),
            ("ACL", Left),
            (if shows_paths { "PATH" } else { "NAME" }, Left),
        ]);
        NodeList { shows_paths, is_long, clock, table }
    }

    pub(super) fn add(&mut self, path: &[u8], node: Node<'_>, out: &mut Output) -> Result<()> {
        let label = if self.shows_paths { path } else { node.name() };
        if out.json {
            out.object("entry", |line| {
                line.bytes("path", Some(path)).bytes("name", Some(node.name()));
                if self.is_long {
                    shapes::client_stat(line, node);
                }
            })
        } else if self.is_long {
            self.table.stream(row(node, label, &self.clock), out)
        } else {
            out.line(text::safe(label))
        }
    }

    pub(super) fn finish(mut self, out: &mut Output) -> Result<()> {
        if self.is_long && !out.json { self.table.print(out) } else { Ok(()) }
    }
}

fn row(node: Node<'_>, label: &[u8], clock: &Clock) -> [String; 7] {
    let owner = match node.lifetime() {
        Lifetime::Persistent => "-".to_owned(),
        Lifetime::Ephemeral(session) => session.to_string(),
        other => text::lifetime(other).to_string(),
    };
    [
        Size(node.data_len() as u64).to_string(),
        node.child_count().to_string(),
        node.stat().version.to_string(),
        clock.time(node.stat().mtime).to_string(),
        owner,
        text::acl(node.acl()).to_string(),
        text::safe(label).to_string(),
    ]
}
