//! Each question, put to random histories and checked against the model.
#![allow(clippy::unwrap_used)]

mod diff;
#[cfg(feature = "find")]
mod find;
mod history;
mod made;
mod scan;
mod sessions;
mod stats;
mod subtree_history;
mod time;
mod usage;
