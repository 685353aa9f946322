//! Undoing in a tree, and against a model of a server. Conformance does it on real ones.
#![allow(clippy::unwrap_used)]

mod deletions;
#[cfg(feature = "live")]
mod fake_server;
mod graft;
#[cfg(feature = "live")]
mod interruptions;
#[cfg(feature = "live")]
mod live;
#[cfg(feature = "live")]
mod refusals;
mod world;
