//! The trees that a workload can start from.

use std::fmt;

use fastrand::Rng;

use super::content::scramble;
use super::model::{Model, NodeId, ROOT};
use super::snapshot::BUILT_IN;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub(crate) enum Shape {
    /// Replicated tables: paths near 115 bytes, and a few parents with very many children
    Clickhouse,
    /// A third of the nodes are parents, each with a handful of children
    Bushy,
    /// One parent has all the rest
    Flat,
}

impl Shape {
    /// What a workload of this shape is called in a table.
    pub(super) fn name_for(self, workload: &str) -> String {
        match self {
            Shape::Clickhouse => workload.to_owned(),
            _ => format!("{workload}, {self}"),
        }
    }

    /// A tree of `nodes` nodes, the built-in ones included.
    pub(super) fn grow(self, nodes: u32, random: &mut Rng) -> Model {
        let nodes = nodes as usize - BUILT_IN.len();
        let mut model = Model::new();
        let parents = match self {
            Shape::Clickhouse => tables(&mut model, table_count(nodes)),
            Shape::Bushy => groups(&mut model, nodes / 3),
            Shape::Flat => vec![branches(&mut model, ROOT, &["queues", &uuid(0), "pending"])],
        };
        while model.len() < nodes {
            let index = match self {
                Shape::Clickhouse => (random.f64().powi(4) * parents.len() as f64) as usize,
                Shape::Bushy | Shape::Flat => model.leaves() % parents.len(),
            };
            model.create_leaf(parents[index]);
        }
        // A tree in which nothing was ever modified would flatter a compact stat.
        for _ in 0..nodes / 4 {
            model.set_data(model.random_leaf(random));
        }
        model
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

fn table_count(nodes: usize) -> usize {
    (nodes / 15_000).max(4)
}

/// The path of the smallest table in a tree of the shape [`Shape::Clickhouse`].
pub(super) fn last_table(nodes: u32) -> String {
    format!("/clickhouse/tables/{}", uuid(table_count(nodes as usize - BUILT_IN.len()) - 1))
}

/// Returns the branches that hold the tables' leaves.
fn tables(model: &mut Model, count: usize) -> Vec<NodeId> {
    let tables = branches(model, ROOT, &["clickhouse", "tables"]);
    let mut parents = Vec::new();
    for table in 0..count {
        let shard = branches(model, tables, &[&uuid(table), "shard-01"]);
        let replicas = model.create_branch(shard, "replicas");
        let [first, second] = ["replica-01.ch.internal", "replica-02.ch.internal"]
            .map(|name| model.create_branch(replicas, name));
        let layout = [
            (first, "parts"),
            (shard, "blocks"),
            (second, "parts"),
            (shard, "log"),
            (first, "queue"),
            (second, "queue"),
        ];
        parents.extend(layout.map(|(owner, name)| model.create_branch(owner, name)));
    }
    parents
}

fn groups(model: &mut Model, count: usize) -> Vec<NodeId> {
    const FAN_OUT: usize = 8;
    let mut groups = vec![model.create_branch(ROOT, "groups")];
    for index in 1..count {
        let name = format!("group-{index:07}");
        groups.push(model.create_branch(groups[(index - 1) / FAN_OUT], &name));
    }
    groups
}

/// Makes each of `names` inside the one before, and returns the last.
fn branches(model: &mut Model, parent: NodeId, names: &[&str]) -> NodeId {
    names.iter().fold(parent, |parent, name| model.create_branch(parent, name))
}

fn uuid(number: usize) -> String {
    let number = number as u64 + 1;
    let hex = format!("{:016x}{:016x}", scramble(number), scramble(!number));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
