//! Apache ZooKeeper's `zoo.cfg` as a server reads it, and how the [releases](Release) differ.
//!
//! | Question | Ask a [`ZooCfg`] for |
//! |---|---|
//! | Where is the data on this machine? | [`layout`](ZooCfg::layout) |
//! | How are the files written and purged? | [`storage`](ZooCfg::storage), [`retain_count`](ZooCfg::retain_count), [`purge_interval`](ZooCfg::purge_interval) |
//! | Who are the members? | [`ensemble`](ZooCfg::ensemble) |
//! | What is wrong with the file? | [`warnings`](ZooCfg::warnings), [`refusals`](ZooCfg::refusals) |
//!
//! These files hold passwords. So a [`ZooCfg`] keeps no other keys, and no message quotes a value.
//!
//! ```
//! use zkstore_config::{Scope, ZooCfg};
//!
//! # let dir = tempfile::tempdir()?;
//! # let path = dir.path().join("zoo.cfg");
//! std::fs::write(&path, "dataDir=/var/lib/zookeeper\ndatalogdir=/wal\nsnapCount=5000\n")?;
//! let config = ZooCfg::read(&path)?;
//! assert_eq!(config.storage().snap_count, Some(5000));
//! let warning = config.warnings(Scope::Folders).next().unwrap();
//! assert!(warning.message.ends_with("ignores the key datalogdir; is it dataLogDir?"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod ensemble;
mod error;
mod folders;
mod jvm_flags;
mod keys;
mod properties;
mod refusals;
mod release;
mod server_line;
mod settings;
mod storage;
mod value;
mod zoo_cfg;

pub use ensemble::{Ensemble, read_myid};
pub use error::{Error, Mistake};
pub use keys::Scope;
pub use release::{Habits, NodeKind, Release};
pub use server_line::Server;
pub use storage::Storage;
pub use zkstore_format::{self as format, Compression, Lifetime, OpCode};
pub use zkstore_fs::{self as fs, Layout};
pub use zoo_cfg::ZooCfg;
