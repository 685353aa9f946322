//! A model of how a ZooKeeper server starts. It is a second question beside what the history is, with
//! its own rules for each release, and its test is the real server.
//!
//! It goes by the settings that [`Options`](crate::Options) have been given.

mod acl_cache;
mod leftovers;
mod messages;
mod outcome;
mod reading;
mod replay;
mod tree;

pub(crate) use messages::*;
pub use outcome::start_obstacles;
pub(crate) use outcome::{Goal, Model};
pub use reading::misleads_server;
pub(crate) use reading::{TakenFor, taken_for};
