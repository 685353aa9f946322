//! Synthetic directories: one exact snapshot, then logs. The same arguments give the same bytes.

mod busy;
mod content;
mod logs;
mod model;
mod shape;
mod snapshot;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use zkstore_format::Zxid;
use zkstore_harness::data_dir::{self, DataDir};
use zkstore_harness::state::State;

pub(crate) use shape::Shape;

/// Raise it when the bytes generated change, so that workloads kept from before are made again.
const GENERATOR: u32 = 1;
/// The transactions in "big", and the nodes in "long".
const FEW: u32 = 100_000;

pub(crate) struct Workload {
    pub(crate) name: String,
    pub(crate) dir: DataDir,
    pub(crate) txns: u32,
    nodes: u32,
    shape: Shape,
    is_busy: bool,
}

/// The state at a workload's end.
struct Summary {
    zxid: Zxid,
    /// Without the built-in ones.
    nodes: usize,
    sessions: usize,
    digest: u64,
}

impl Workload {
    /// A large snapshot, then few transactions.
    pub(crate) fn big(parent: &Path, shape: Shape, nodes: u32) -> Workload {
        let dir = DataDir::single(&parent.join(format!("big-{shape}-{nodes}")));
        Workload {
            name: shape.name_for("big"),
            dir,
            txns: FEW.min(nodes),
            nodes,
            shape,
            is_busy: false,
        }
    }

    /// A small snapshot, then many transactions.
    pub(crate) fn long(parent: &Path, shape: Shape, txns: u32) -> Workload {
        let dir = DataDir::single(&parent.join(format!("long-{shape}-{txns}")));
        Workload {
            name: shape.name_for("long"),
            dir,
            txns,
            nodes: FEW.min(txns),
            shape,
            is_busy: false,
        }
    }

    /// As many nodes as transactions, which are multis, locks, sessions and failures too.
    pub(crate) fn busy(parent: &Path, size: u32) -> Workload {
        let (dir, shape) =
            (DataDir::single(&parent.join(format!("busy-{size}"))), Shape::Clickhouse);
        Workload { name: "busy".to_owned(), dir, txns: size, nodes: size, shape, is_busy: true }
    }

    /// The path of a small subtree, which only the shape of ClickHouse has.
    pub(crate) fn last_table(&self) -> String {
        shape::last_table(self.nodes)
    }

    /// The state line that a restore must reach.
    pub(crate) fn expected(&self) -> Result<State> {
        State::read(&self.summary_path())
    }

    /// Writes the directory, unless it is there from an earlier run.
    pub(crate) fn generate(&self) -> Result<()> {
        if self.expected().is_ok_and(|kept| kept.summary()["generator"] == GENERATOR) {
            return Ok(());
        }
        let start = Instant::now();
        let files = self.dir.data.join("version-2");
        data_dir::remove(&files)?;
        fs::create_dir_all(&files)?;

        let mut random = fastrand::Rng::with_seed(1);
        let mut model = self.shape.grow(self.nodes, &mut random);
        let Summary { zxid, nodes, sessions, digest } = if self.is_busy {
            busy::write(&model, self.txns, &mut random, &files)?
        } else {
            let digest = snapshot::write(&model, &files)?;
            let digest = logs::write(&mut model, digest, self.txns, &mut random, &files)?;
            let sessions = content::SESSIONS as usize;
            Summary { zxid: model.last_zxid(), nodes: model.len(), sessions, digest }
        };

        // Written last, so that it also marks the directory as whole.
        let summary = json!({
            "kind": "state",
            "zxid": zxid.to_string(),
            "nodes": nodes + snapshot::BUILT_IN.len(),
            "sessions": sessions,
            "digest": format!("{digest:#x}"),
            "generator": GENERATOR,
        });
        fs::write(self.summary_path(), format!("{summary}\n"))?;
        eprintln!("generated {} in {:.1?}", self.dir.data.display(), start.elapsed());
        Ok(())
    }

    /// Reads every file, so that whoever is timed first does not pay for the disk.
    pub(crate) fn warm_page_cache(&self) -> Result<()> {
        for file in self.dir.snapshots()?.iter().chain(&self.dir.logs()?) {
            io::copy(&mut File::open(&file.path)?, &mut io::sink())?;
        }
        Ok(())
    }

    fn summary_path(&self) -> PathBuf {
        self.dir.data.join("summary.json")
    }
}
