//! Restoring whole directories.
#![allow(clippy::unwrap_used)]

mod bases;
mod damage;
mod meanwhile;
mod partial;
#[cfg(all(feature = "serde", feature = "tar"))]
mod programs;
mod replay;
mod time;
mod transfer;

use zkstore_restore::{Error, Options, Restored, Source};
use zkstore_testkit::Scratch;

fn restore(scratch: &Scratch, options: Options) -> Result<Restored, Error> {
    Source::open(scratch.path(), None)?.restore(&options)
}
