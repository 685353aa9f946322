//! The real ZooKeeper: a server, clients of it, and its persistence classes run offline.

pub(crate) mod certificates;
pub(crate) mod client;
mod ensemble;
mod jars;
mod java;
mod loader;
mod mismatches;
pub(crate) mod observer;
pub(crate) mod offline;
mod pending_write;
mod producer;
mod server;
pub(crate) mod subtrees;

pub(crate) use ensemble::Ensemble;
pub(crate) use jars::{Jars, Releases};
pub(crate) use java::Java;
pub(crate) use loader::{Loaded, Loader};
pub(crate) use producer::Producer;
pub(crate) use server::{Server, Settings, free_address};
