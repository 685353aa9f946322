//! What the tasks of `cargo xtask` share: real servers, our own command, and recorded directories.

#![allow(missing_docs, missing_debug_implementations, reason = "only the tasks use this crate")]

pub mod binary;
pub mod case;
pub mod data_dir;
pub mod isolation;
pub mod minio;
pub mod mirror_process;
pub mod process;
pub mod project;
pub mod snapshot_file;
pub mod state;
pub mod zookeeper;
