//! The findings, by where they show. Each has the severity that it has if it stops no server.

mod all;
mod folder;
mod logs;
mod replay;
mod seams;
mod snapshots;
mod tree;

pub use all::findings_in;
pub(crate) use all::{in_data, in_times};
pub(crate) use folder::{foreign_owners, unused_log_dir};
pub(crate) use replay::{Outcome, older_history};
pub(crate) use tree::in_tree;
