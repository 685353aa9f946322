//! Apache ZooKeeper's persistence layer, byte-compatible in both directions.
//!
//! A [`Store`] is a durable tree in a directory that a real ZooKeeper can take over:
//!
//! ```
//! use zkstore::{NodeSpec, Options, Store};
//!
//! # let dir = tempfile::tempdir()?;
//! let hourly = std::time::Duration::from_hours(1);
//! let store = Store::open(Options::new(dir.path()).purge_interval(hourly))?;
//! store.create(NodeSpec::new("/jobs", ""))?;
//! let job = store.create(NodeSpec::new("/jobs/job-", "resize").sequential())?;
//! assert_eq!(job.path, "/jobs/job-0000000000");
//! store.close()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To read a directory without changing it, even beside a running server, [`restore`] it:
//!
//! ```
//! use zkstore::restore::{Options, Source};
//!
//! # let data_dir = zkstore_testkit::fixture("plain");
//! let tree = Source::open(&data_dir, None)?.restore(&Options::default())?.tree;
//! for child in tree.root().children() {
//!     println!("/{}", child.name().escape_ascii());
//! }
//! # Ok::<(), zkstore::restore::Error>(())
//! ```
//!
//! The layers are re-exported here as modules. Each is also a crate of its own. Each tool has a
//! feature of its name, and with no features none of them is built.

#[cfg(feature = "archive")]
pub use zkstore_archive as archive;
#[cfg(feature = "backup")]
pub use zkstore_backup as backup;
#[cfg(feature = "check")]
pub use zkstore_check as check;
pub use zkstore_config as config;
pub use zkstore_db::*;
pub use zkstore_format as format;
pub use zkstore_fs as fs;
pub use zkstore_history as history;
#[cfg(feature = "inspect")]
pub use zkstore_inspect as inspect;
pub use zkstore_log as log;
#[cfg(feature = "mirror")]
pub use zkstore_mirror as mirror;
#[cfg(feature = "repair")]
pub use zkstore_repair as repair;
pub use zkstore_restore as restore;
pub use zkstore_retention as retention;
pub use zkstore_snapshot as snapshot;
pub use zkstore_tree as tree;
#[cfg(feature = "undo")]
pub use zkstore_undo as undo;
