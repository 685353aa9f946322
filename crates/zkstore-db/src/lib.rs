//! A durable tree in a directory that Apache ZooKeeper can take over.
//!
//! ```
//! use zkstore_db::{Event, Options, Request, Store, Zxid};
//!
//! # let dir = tempfile::tempdir()?;
//! let hourly = std::time::Duration::from_hours(1);
//! let store = Store::open(Options::new(dir.path()).purge_interval(hourly))?;
//! // Requests that are in flight together share a sync.
//! let first = store.submit_async(Request::create("/greeting", "hello"));
//! let second = store.submit_async(Request::set_data("/greeting", "hi").if_version(0));
//! first.wait()?;
//! second.wait()?;
//! assert_eq!(store.get("/greeting").unwrap().data.unwrap(), b"hi");
//!
//! for event in store.subscribe(Zxid::ZERO)?.take(2) {
//!     if let Event::Committed(commit) = event? {
//!         println!("{}: {:?}", commit.zxid, commit.changes);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod apply;
mod backlog;
mod block_on;
mod commit;
mod commit_point;
mod countdown;
mod engine;
mod error;
mod feed;
mod folders;
mod health;
mod leader;
mod log_index;
mod mend;
mod metrics;
mod open;
mod open_report;
mod options;
mod past;
mod planner;
mod queue;
mod reads;
mod relay;
mod replica;
mod requests;
mod rewind;
mod room;
mod schedule;
mod settings;
mod shared_tree;
mod snapshot_file;
mod snapshots;
mod store;
mod sync;
mod ticket;

pub use error::Error;
pub use feed::{Change, Commit, Event, Subscription};
pub use leader::{CatchUp, FirstStep};
pub use log_index::LogRecords;
pub use metrics::Metrics;
pub use open_report::OpenReport;
pub use options::Options;
pub use planner::Proposal;
pub use reads::NodeData;
pub use store::Store;
pub use ticket::Ticket;
pub use zkstore_config as config;
pub use zkstore_format::{
    self as format, AclBuf, Compression, Lifetime, Limits, Op, SessionId, Txn, TxnHeader, Zxid,
};
pub use zkstore_fs::{self as fs, Disk, EpochFile, Layout, ReadMode, SetAside};
pub use zkstore_log::{self as log, Block, Location, Note, Record, WriteOptions};
pub use zkstore_restore::{self as restore, Certainty, Listener, Report, SaveOptions};
pub use zkstore_retention::{self as retention, CleanerStatus, Policy};
pub use zkstore_tree::{
    self as tree, ChildPages, ClientStat, NodeSpec, Outcome, Reason, Refusal, Request, Tree, View,
};
