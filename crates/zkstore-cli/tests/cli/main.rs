//! The command, run as a user would run it.
#![allow(clippy::unwrap_used)]

mod export;
mod import;
mod inspect;
mod recovery;
mod restore;
mod restore_out;
mod retention;
mod run;
