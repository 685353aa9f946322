//! Commands that answer questions about a state or its history.

pub(super) mod diff;
mod difference;
pub(super) mod du;
pub(super) mod find;
mod flaws;
mod followed;
pub(super) mod get;
pub(super) mod history;
mod history_change;
pub(super) mod log;
pub(super) mod ls;

mod node_list;
pub(super) mod sessions;
pub(super) mod stat;
mod stats;
