//! A durable tree in a directory that Apache ZooKeeper can take over.

mod commit;
mod engine;
mod error;
mod mend;
mod metrics;
mod open;
mod options;
mod replica;
mod requests;
mod rewind;
mod settings;
mod snapshots;
mod store;

pub use error::Error;
pub use metrics::Metrics;
pub use open::OpenReport;
pub use options::Options;
pub use store::Store;
pub use zkstore_format::{SessionId, Zxid};
pub use zkstore_tree::{NodeSpec, Outcome, Reason, Refusal, Request};
