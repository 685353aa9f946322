//! The store, through its public API.
#![allow(clippy::unwrap_used)]

mod busy_crashes;
mod cluster;
mod crashes;
mod feed;
mod gate;
mod in_flight;
mod leader;
mod many_subscribers;
mod opening;
mod panics;
mod random;
mod reads;
mod replica;
mod requests;
mod settings;
mod shutdown;
mod sigkill;
mod txn_snap_log;
mod workload;

use std::path::Path;
use std::sync::Arc;

use zkstore_db::{Error, Options, Store, Zxid};
use zkstore_fs::{Layout, RealDisk};
use zkstore_retention::Policy;
use zkstore_testkit::{Model, SimDisk};

/// Options for `root`, on a disk that spares the tests real syncs.
fn simulated(root: &Path) -> (Options, SimDisk) {
    let (mut options, disk) = (Options::new(root), SimDisk::new(root));
    options.disk = Arc::new(disk.clone());
    options.log.preallocation = 4096;
    (options, disk)
}

fn open(root: &Path) -> Store {
    Store::open(simulated(root).0).unwrap()
}

fn state(store: &Store) -> Model {
    Model::of(&store.freeze())
}

fn logged_after(store: &Store, zxid: Zxid) -> Result<Vec<Zxid>, Error> {
    let blocks =
        store.read_log(zxid)?.map(|block| block.expect("an error must come before any record"));
    Ok(blocks
        .flat_map(|block| block.records().map(|record| record.zxid()).collect::<Vec<_>>())
        .collect())
}

/// Purges as another process would, with the store none the wiser.
fn purge(root: &Path) {
    zkstore_retention::purge(&RealDisk, &Layout::new(root, None), &Policy::default()).unwrap();
}

/// Waits for what another thread is about to do.
#[track_caller]
fn wait_until(is_so: impl Fn() -> bool) {
    let started = std::time::Instant::now();
    while !is_so() {
        assert!(started.elapsed().as_secs() < 120, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}
