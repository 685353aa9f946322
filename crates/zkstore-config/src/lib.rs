//! Apache ZooKeeper's `zoo.cfg`, read as a server reads it.
//!
//! These files hold passwords. So a [`ZooCfg`] keeps only the keys that you ask for, and no
//! message quotes a line.
//!
//! ```
//! use zkstore_config::ZooCfg;
//!
//! # let dir = tempfile::tempdir()?;
//! # let path = dir.path().join("zoo.cfg");
//! std::fs::write(&path, "dataDir=/var/lib/zookeeper\ndatalogdir=/wal\n")?;
//! let config = ZooCfg::read(&path, &["dataDir", "dataLogDir"])?;
//! assert_eq!(config.get("dataDir").unwrap().value, "/var/lib/zookeeper");
//! assert!(config.warnings()[0].ends_with("ignores the key datalogdir; is it dataLogDir?"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod near_miss;
mod properties;
mod zoo_cfg;

pub use error::Error;
pub use properties::Entry;
pub use zoo_cfg::ZooCfg;
