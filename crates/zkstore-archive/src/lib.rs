//! Continuous backup of Apache ZooKeeper to a folder or a cloud, and restore to any moment.
//!
//! A [`Shipper`] sends an [`Archive`] the history that it lacks. Any number of them may feed one archive, with no
//! lock. A [`Keeper`] mends what is missing, merges small objects, adds snapshots and expires old history.
//! A [`Follower`] runs both beside a live server. [`Archive::fetch`] gives
//! the part that you need as a source for any restore.
//!
//! ```
//! use zkstore_archive::{Archive, Options, Point, Settings, Shipper};
//! use zkstore_fs::Layout;
//!
//! # let data_dir = zkstore_testkit::fixture("plain");
//! # let folder = tempfile::tempdir()?;
//! # let url = format!("file://{}", folder.path().display());
//! let archive = Archive::create(&url, &Settings::default())?;
//! Shipper::new(&archive, Layout::discover(&data_dir, None)?, Options::default()).ship()?;
//!
//! let fetched = archive.fetch(Point::End, Point::End)?;
//! let tree = fetched.whole()?.restore(&Default::default())?.tree;
//! println!("{} nodes at {}", tree.node_count(), tree.zxid());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every call blocks. An archive has a runtime of its own, so use and drop it outside of async tasks.
//! `s3://`, `az://` and `gs://` need the features `s3`, `azure` and `gcs`.
//!
//! | Word | Meaning |
//! |---|---|
//! | Log | An object with consecutive transactions: one of ZooKeeper's logs, compressed |
//! | Marker | The object that every archive has, and whose key names the format |
//! | Base | An exact snapshot, from which logs are replayed |
//! | Step | A log or a start, as one link of a history |
//! | Floor | The zxid before which a timeline has expired |
//! | Start | The record that no logs lead to a base: at the beginning, after a gap, or after a rollback |
//! | Claim | The create-only put that decides who begins a timeline, or goes on after a gap |
//! | Hole | A place where logs that were once there are missing |
//! | Timeline | One course of history. It forks from a parent. |
//! | Branch | A timeline, together with its ancestors up to each fork |

mod archive;
mod archive_format;
mod base;
mod branch;
mod catalog;
mod checksummed;
mod claim;
mod coverage;
mod encryption;
mod error;
mod fetch;
mod findings;
mod follow;

mod host;
mod keep;
mod key;
mod local;
mod log_codec;
mod log_object;
mod marker;
mod notice;
mod opening;
mod options;
mod overview;
mod packer;
mod period;
mod position;
mod positions;
mod ship;
mod sse;
mod storage;
mod times;
mod verify;
mod zstandard;

pub use archive::Archive;
pub use archive_format::Format;
pub use encryption::Key;
pub use error::{Error, Refusal};
pub use fetch::{Fetched, News, Point, Tail};
pub use findings::Finding;
pub use follow::{Event, Follower, Health};
pub use host::Host;
pub use keep::{Keeper, Tidied};
pub use notice::Notice;
pub use options::Options;
pub use overview::{Object, Run, Timeline};
pub use position::Position;
pub use ship::{Confirmed, Shipped, Shipper};
pub use storage::{Download, Listed, Settings, Sse, Storage, is_url, open_storage};
pub use verify::Verified;
pub use zkstore_format::{self as format, Limits, Zxid};
pub use zkstore_fs::{self as fs, Layout};
pub use zkstore_log as log;
pub use zkstore_restore::{self as restore, Certainty, Source};
