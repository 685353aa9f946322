//! The store, through its public API.
#![allow(clippy::unwrap_used)]

mod crashes;
mod opening;
mod replica;
mod requests;
mod sigkill;
mod workload;

use std::path::Path;
use std::sync::Arc;

use zkstore::{Options, Store};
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
