//! Mending an Apache ZooKeeper data directory with the least loss, and shrinking one.
//!
//! - A [`Plan`] is a repair that has been rehearsed on temporary copies. It can be
//!   [applied](Plan::apply) in place or [written](Plan::write_to) as a new directory.
//! - A [`Compaction`] shrinks a directory to one exact snapshot, on a full disk too.
//! - A [`Prestart`] is whatever a server needs of those, and of a purge, to start with no loss.
//! - A [`Replacement`] puts another state in the place of a server's data.
//!
//! Making any of them changes nothing. `zkstore-check` says what is wrong, and judges the result.
//!
//! ```
//! use zkstore_fs::{Layout, RealDisk};
//! use zkstore_repair::{Plan, RepairOptions};
//!
//! # let scratch = zkstore_testkit::Scratch::of_fixture("tiny");
//! # zkstore_testkit::flip_bit(&scratch.file("log.27"), 50, 3);
//! # let data_dir = scratch.path();
//! let plan = Plan::new(&Layout::discover(data_dir, None)?, &RepairOptions::default())?;
//! assert!(plan.loss().is_none());
//! let applied = plan.apply(&RealDisk)?;
//! assert!(applied.report.is_healthy());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod anchor;
mod apply;
mod cleanup;
mod compact;
mod copy;
mod correct;
mod cut;
mod error;
mod field;
mod fixes;
mod folders;
mod misleading;
mod options;
mod originals;
mod peer;
mod plan;
mod prestart;
mod proof;
mod rehearsal;
mod replacement;
mod rewrite_logs;
mod splice;
mod step;

pub use apply::Applied;
pub use compact::{CompactOptions, Compacted, Compaction, SizedFile};
pub use cut::{Loss, LostTxn};
pub use error::Error;
pub use options::{RepairOptions, StartOptions};
pub use originals::Undo;
pub use plan::Plan;
pub use prestart::Prestart;
pub use replacement::Replacement;
pub use step::{Action, Step};
pub use zkstore_check::{
    self as check, Finding, Options as CheckOptions, Preflight, Report, State,
};
pub use zkstore_config as config;
pub use zkstore_format::{self as format, Compression, Limits, OpCode, Zxid};
pub use zkstore_fs::{self as fs, Destination, Disk, Layout};
pub use zkstore_log as log;
pub use zkstore_restore::{self as restore, Note, Source};
pub use zkstore_retention as retention;
