//! What is wrong with an Apache ZooKeeper data directory, whether a server will start on it, and
//! how to mend it with the least loss.
//!
//! - An [`Inventory`] is what every file holds: zxid ranges, gaps, and the states within reach.
//! - [`check`] adds a restore and a model of each ZooKeeper release's start-up. It returns all the
//!   [`Finding`]s, not the first, and a [`Verdict`].
//! - A [`Preflight`] adds the `zoo.cfg`, the `myid` and the rights of the server's user.
//! - A [`Plan`] is a repair that has been rehearsed on temporary copies. It can be
//!   [applied](Plan::apply) in place or [written](Plan::write_to) as a new directory.
//! - A [`Compaction`] shrinks a directory to one exact snapshot, on a full disk too.
//!
//! Only carrying out those last two changes anything. Files are read through buffers, never mapped, so the rest
//! is safe beside a running server.
//!
//! ```
//! use zkstore_check::{Code, Options, Plan, RepairOptions, check};
//! use zkstore_fs::{Layout, RealDisk};
//!
//! # let scratch = zkstore_testkit::Scratch::of_fixture("tiny");
//! # zkstore_testkit::flip_bit(&scratch.file("log.27"), 50, 3);
//! # let data_dir = scratch.path();
//! let layout = Layout::discover(data_dir, None)?;
//! let report = check(&layout, &Options::default())?;
//! assert!(report.errors().any(|finding| finding.code == Code::LogDamaged));
//!
//! let plan = Plan::new(&layout, &RepairOptions::default())?;
//! assert!(plan.loss().is_none());
//! let applied = plan.apply(&RealDisk)?;
//! assert!(applied.report.is_healthy());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! No check can notice the loss of the newest transactions when nothing else in the directory
//! mentions them.

mod age;
mod check;
mod code;
mod compact;
mod epochs;
mod error;
mod finding;
mod findings;
mod inventory;
mod live;
mod lone_file;
mod measures;
mod options;
mod preflight;
mod release;
mod repair;
mod report;
mod server;

pub use age::why_stale;
pub use check::check;
pub use code::Code;
pub use compact::{CompactOptions, Compacted, Compaction, SizedFile};
pub use epochs::check_epochs;
pub use error::Error;
pub use finding::{Finding, Severity};
pub use inventory::Inventory;
pub use lone_file::check_file;
pub use measures::Measures;
pub use options::{Options, RepairOptions};
pub use preflight::Preflight;
pub use release::Release;
pub use repair::{Action, Applied, Loss, LostTxn, Plan, Step, Undo};
pub use report::{Outlook, Report, Start, State, Verdict};
pub use zkstore_history::{Condition, Gap, LogFile, Run, SnapshotFile};
pub use zkstore_log::ClockJump;
