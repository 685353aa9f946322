//! Apache ZooKeeper's persistence layer, byte-compatible in both directions.
//!
//! This crate gathers the layers, each of which is also a crate of its own.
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

pub use zkstore_check as check;
pub use zkstore_format as format;
pub use zkstore_format::{SessionId, Zxid};
pub use zkstore_fs as fs;
pub use zkstore_inspect as inspect;
pub use zkstore_log as log;
pub use zkstore_restore as restore;
pub use zkstore_retention as retention;
pub use zkstore_snapshot as snapshot;
pub use zkstore_tree as tree;
