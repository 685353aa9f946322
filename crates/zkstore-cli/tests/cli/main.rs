//! The command, run as a user would run it.
#![allow(clippy::unwrap_used)]

mod export;
mod inspect;
mod recovery;
mod restore;
mod retention;
mod run;
