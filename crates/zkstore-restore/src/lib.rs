//! From a ZooKeeper data directory to its state: **the exact one, or a precise error**.
//!
//! A restore loads the newest snapshot that is sound and belongs with the logs, replays the logs after
//! it, and compares the tree with every digest on the way. It changes no file. With the tree comes a [`Report`] of what
//! was used, what was skipped, and why. The report gives the state's [`Certainty`]. A state that some
//! file speaks against is an error, unless the [`Options`] accept it.
//!
//! ```
//! use zkstore_format::Zxid;
//! use zkstore_restore::{Options, Source};
//!
//! # let data_dir = zkstore_testkit::fixture("plain");
//! let source = Source::open(&data_dir, None)?;
//! let now = source.restore(&Options::default())?;
//! println!("{} nodes at {}", now.tree.node_count(), now.tree.zxid());
//! for note in &now.report.notes {
//!     println!("note: {note}");
//! }
//!
//! let then = source.restore(&Options::default().at(Zxid(0x20)))?;
//! assert_eq!(then.tree.zxid(), Zxid(0x20));
//! # Ok::<(), zkstore_restore::Error>(())
//! ```
//!
//! [`Source::restore_only`] makes the same checks, but its tree holds only a [`Selection`] and what the logs
//! touch. [`for_each_node`] goes through the other nodes too.
//!
//! [`moment_at`] finds the zxid for a time, and [`restorable_ranges`] tells which states can be had.
//!
//! The way back to disk is [`save`] for one snapshot and [`rewrite`] for a whole directory. With the
//! feature `serde`, `export` and `import` write and read a state as JSON Lines. The feature `tar`
//! unpacks a source from a tar file. [`transfer`] sends and receives a state
//! on a stream.
//!
//! What no restore can notice is the loss of the newest transactions when nothing else in the
//! directory mentions them, as when the last log is deleted.

mod anomalies;
mod base;
mod certainty;
mod committed;
mod digests;
mod doubts;
mod encode;
mod epoch_end;
mod error;
mod exact;
#[cfg(feature = "serde")]
pub mod export;
mod extent;
mod forecast;
mod fresh;
#[cfg(feature = "serde")]
mod import;
pub mod lineage;
mod listener;
mod live;
mod load;
mod mismatch;
mod note;
mod options;
mod prepared;
mod proof;
mod rebuild;
mod redact;
mod remote;
mod replay;
mod report;
mod restore;
pub mod rewrite;
mod salvage;
mod save;
mod search;
mod source;
#[cfg(feature = "tar")]
pub mod tar;
mod time;
pub mod transfer;
mod verdict;
mod visit;
mod zoo_cfg;

pub use certainty::Certainty;
pub use committed::Committed;
pub use epoch_end::{is_epoch_end_proven, replay_to_digest};
pub use error::{Error, ErrorKind, SkipReason, Skipped};
pub use extent::restorable;
pub use forecast::with_touched;
pub use listener::{Listener, Phase, Progress};
pub use mismatch::Mismatch;
pub use note::Note;
pub use options::{Options, Recovery};
pub use rebuild::{reselect, select};
pub use remote::{RemoteFiles, unusable_snapshots};
pub use replay::fast_forward;
pub use report::{Base, Loss, Report, Restored};
pub use restore::restore;
pub use save::{SaveOptions, save, save_to, saved_size};
pub use source::Source;
pub use time::{Moment, TimeError, moment_at, restorable_ranges};
pub use visit::for_each_node;
pub use zkstore_config::{self as config, Release, ZooCfg};
pub use zkstore_format::{self as format, Acl, Compression, Limit, Limits, Stat, Txn, Zxid};
pub use zkstore_fs::{
    self as fs, DataFile, Destination, Disk, Layout, Listing, Ownership, ReadMode,
};
pub use zkstore_history::{self as history, Choices, History, LeftOut, TxnId};
pub use zkstore_log::{self as log, ClockJump, Location, ReadOptions, Record};
pub use zkstore_snapshot::{self as snapshot, Summary};
pub use zkstore_tree::{self as tree, DigestForm, Node, Selection, Tree, View};
pub use zoo_cfg::zoo_cfg_at;
#[cfg(feature = "serde")]
pub use {
    export::export,
    import::{import, import_warnings},
};
