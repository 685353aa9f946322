use std::io::{BufWriter, stdout};
use std::path::Path;

use anyhow::Result;
use clap::Args;
use zkstore::format::path;
use zkstore::format::snapshot::NodeRecord;
use zkstore::inspect::{
    Measure, Ncdu, Ranking, Streamed, Subtree, Usage, snapshot_nodes, snapshot_usage, tree_usage,
};
use zkstore::restore::{Note, Selection, Source, for_each_node};

use crate::args::{NodePath, SourceArgs, StateArgs, one_of};
use crate::failure::Exit;
use crate::output::Align::{Left, Right};
use crate::output::human::{Size, bar};
use crate::output::{Object, Output, Table, say, text};

const MEASURES: [(&str, Measure, &str); 4] = [
    ("bytes", Measure::Bytes, "The size of all the values in a subtree"),
    (
        "size",
        Measure::Size,
        "The space that a subtree takes in a snapshot: paths, values and stats",
    ),
    ("nodes", Measure::Nodes, "The nodes in a subtree"),
    ("children", Measure::Children, "A node's own children"),
];

/// Show which subtrees take the most space
#[derive(Debug, Args)]
#[command(after_help = "Examples:\n  zkstore du /var/lib/zookeeper --by size\n  \
    zkstore du snapshot.1a2b --ncdu | ncdu -f -")]
pub(crate) struct Du {
    #[command(flatten)]
    source: SourceArgs,

    /// The subtree to measure
    #[arg(value_name = "PATH", default_value = "/")]
    node: NodePath,

    /// What to rank by
    #[arg(long, value_parser = one_of(MEASURES), default_value = "bytes")]
    by: Measure,

    /// How many subtrees to list
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,

    /// List only subtrees that start at most N levels below PATH [default: any]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,

    /// Write every node for ncdu to browse, as zkSnapShotToolkit -json does
    #[arg(long, conflicts_with_all = ["by", "top", "depth"])]
    ncdu: bool,

    #[command(flatten)]
    state: StateArgs,
}

impl Du {
    pub(crate) fn run(&self, out: &mut Output) -> Result<Exit> {
        let source = self.source.open(self.state.need()?)?;
        if let (Source::Snapshot(file), None) = (&source, self.state.at)
            && self.stream(file, out)?
        {
            return Ok(Exit::Done);
        }
        let top = self.node.as_bytes();
        let restored = self.state.restore(&source, Selection::default().node(top))?;
        self.node.find(&restored.tree)?;
        if self.ncdu {
            write_ncdu(top, |visit| for_each_node(&restored.tree, visit))?;
        } else {
            self.print(&tree_usage(&restored.tree, top, self.ranking())?, out)?;
        }
        Ok(Exit::Done)
    }

    /// Returns false, having printed nothing, if the snapshot cannot be streamed.
    fn stream(&self, file: &Path, out: &mut Output) -> Result<bool> {
        let (top, options) = (self.node.as_bytes(), self.state.options());
        let (streamed, summary) = snapshot_usage(file, top, self.ranking(), &options)?;
        let usage = match streamed {
            Streamed::Measured(usage) => usage,
            Streamed::Missing(parent) => {
                return Err(self.node.missing(summary.zxid, &parent).into());
            }
            _ => return Ok(false),
        };
        if summary.is_fuzzy() {
            say::warning(Note::Fuzzy(summary.reach));
        }
        if self.ncdu {
            // This is a second pass, so that nothing is printed before the seals are checked.
            write_ncdu(top, |visit| snapshot_nodes(file, &options, visit).map(drop))?;
        } else {
            self.print(&usage, out)?;
        }
        Ok(true)
    }

    fn ranking(&self) -> Ranking {
        Ranking::new(self.by, self.top).depth(self.depth.unwrap_or(usize::MAX))
    }

    fn print(&self, Usage { total, largest, .. }: &Usage, out: &mut Output) -> Result<()> {
        if out.json {
            out.object("total", |line| keys(line, total))?;
            return largest
                .iter()
                .try_for_each(|part| out.object("usage", |line| keys(line, part)));
        }
        let size = |subtree| self.by.of(subtree);
        let most = largest.first().map_or(0, size).max(size(total));
        let mut table = Table::new([
            ("BYTES", Right),
            ("SIZE", Right),
            ("NODES", Right),
            ("CHILDREN", Right),
            ("", Left),
            ("PATH", Left),
        ]);
        for subtree in [total].into_iter().chain(largest) {
            table.push([
                Size(subtree.bytes).to_string(),
                Size(subtree.size).to_string(),
                subtree.nodes.to_string(),
                subtree.children.to_string(),
                bar(size(subtree), most),
                text::safe(&subtree.path).to_string(),
            ]);
        }
        table.print(out)
    }
}

fn keys(line: &mut Object<'_>, subtree: &Subtree) {
    line.bytes("path", Some(&subtree.path)).number("bytes", subtree.bytes);
    line.number("nodes", subtree.nodes)
        .number("children", subtree.children)
        .number("size", subtree.size);
}

/// `nodes` shows every node of a state to the visitor that it is given.
fn write_ncdu(
    top: &[u8],
    nodes: impl FnOnce(&mut dyn FnMut(&NodeRecord<'_>) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let mut ncdu = Ncdu::new(BufWriter::with_capacity(64 << 10, stdout()));
    nodes(&mut |node| match path::is_within(node.path, top) {
        true => Ok(ncdu.add(node.path, node.data.map_or(0, <[u8]>::len))?),
        false => Ok(()),
    })?;
    Ok(ncdu.finish()?)
}
