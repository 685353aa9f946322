//! Servers on loopback that stand in for a cloud.

mod bucket;
mod http;

pub use bucket::Bucket;
pub use http::{Reply, Request, serve};
