//! The real ZooKeeper: a server, clients of it, and its persistence classes run offline.

pub(crate) mod client;
mod jars;
mod java;
pub(crate) mod offline;
mod server;

pub(crate) use jars::{Jars, Releases};
pub(crate) use java::Java;
pub(crate) use server::{Server, Settings};
