//! What is wrong with an Apache ZooKeeper data directory, and whether a server will start on it.
//!
//! - A [`Directory`] has the [`Survey`] of what every file holds, and gives the states within reach.
//! - [`check`] adds a restore and a model of each ZooKeeper release's start-up. It returns all the
//!   [`Finding`]s, not the first, and a [`Verdict`].
//! - A [`Preflight`] adds the `zoo.cfg`, the `myid` and the rights of the server's user.
//!
//! It only reads. Files are read through buffers, never mapped, so it is safe beside a running server.
//! `zkstore-repair` acts on what it finds.
//!
//! ```
//! use zkstore_check::{Code, Options, check};
//! use zkstore_fs::Layout;
//!
//! # let scratch = zkstore_testkit::Scratch::of_fixture("tiny");
//! # zkstore_testkit::flip_bit(&scratch.file("log.27"), 50, 3);
//! # let data_dir = scratch.path();
//! let layout = Layout::discover(data_dir, None)?;
//! let report = check(&layout, &Options::default())?;
//! assert!(report.errors().any(|finding| finding.code == Code::LogDamaged));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! No check can notice the loss of the newest transactions when nothing else in the directory
//! mentions them.

#[cfg_attr(not(unix), path = "no_access.rs")]
mod access;
mod age;
mod check;
mod code;
mod directory;
mod epochs;
mod error;
mod finding;
mod findings;

mod live;
mod lone_file;
mod measures;
mod options;
mod preflight;

mod report;
mod server;

pub use age::why_stale;
pub use check::{check, examine, may_differ_from_best_effort};
pub use code::Code;
pub use directory::Directory;
pub use epochs::Epochs;
pub use error::Error;
pub use finding::{Finding, Severity};
pub use findings::findings_in;

pub use lone_file::check_file;
pub use measures::Measures;
pub use options::Options;
pub use preflight::Preflight;
pub use report::{Outlook, Report, Start, State, Verdict};
pub use server::{misleads_server, start_obstacles};
pub use zkstore_config::{self as config, Release};
pub use zkstore_format::{self as format, Limits, Zxid};
pub use zkstore_fs::{self as fs, EpochFile, Layout, Listing};
pub use zkstore_history::{
    self as history, Condition, Gap, LogFile, Run, SnapshotFile, Stray, Survey, Trace,
};
pub use zkstore_log::{self as log, ClockJump};
pub use zkstore_restore::{self as restore, Certainty, Listener, Recovery, Restored};
pub use zkstore_tree::{self as tree, Fingerprint, View};
