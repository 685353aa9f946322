//! Fixtures, a plain model and random histories for zkstore's tests.
#![allow(clippy::unwrap_used, reason = "a panic here is a failed test")]

mod crash;
mod encode;
mod facts;
mod files;
mod history;
pub mod layouts;
mod leader;
pub mod mock;
mod model;
mod requests;
mod sim_disk;

pub use encode::{log_bytes, snapshot_bytes};
pub use facts::Facts;
pub use files::{Scratch, fixture, flip_bit, overwrite, records_in, sample, truncate};
pub use history::{History, Style};
pub use leader::{Leader, Link, Packet};
pub use model::{Model, ModelNode};
pub use sim_disk::SimDisk;

use proptest::test_runner::{Config, RngSeed};

/// Settings for a property test that is the same on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2181), failure_persistence: None, ..Config::default() }
}

/// An age identity for tests. Each of its 32 bytes is 0x42, so it is no secret.
pub const ARCHIVE_KEY: &str =
    "AGE-SECRET-KEY-1GFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPYYSJZGFPQ4EGAEX";
