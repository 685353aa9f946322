//! The command, run as a user would run it.
#![allow(clippy::unwrap_used)]

mod bombs;
mod deep;
mod docs;
mod export;
mod help;
mod import;
mod inspect;
mod limits;
mod live;
mod mishaps;
mod recovery;
mod restore;
mod restore_out;
mod retention;
mod run;
