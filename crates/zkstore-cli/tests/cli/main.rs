//! The command, run as a user would run it.
#![allow(clippy::unwrap_used)]

mod archive;
mod archive_storage;
mod bombs;
mod deep;
mod docs;
mod export;
mod for_server;
mod help;
mod import;
mod inspect;
mod limits;
mod live;
mod metrics;
mod mirror;
mod mishaps;
mod private;
mod recovery;
mod redact;
mod reshape;
mod restore;
mod restore_out;
mod retention;
mod run;
mod tarball;
mod temporary;
mod undo;
