//! Commands that answer questions about a state or its history.

mod at_time;
mod decode;
mod diff;
mod du;
mod find;
mod log;
pub(crate) mod made;
mod nodes;
mod odd_data;
mod operations;
mod typed;
