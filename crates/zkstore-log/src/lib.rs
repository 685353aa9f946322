//! Apache ZooKeeper's transaction logs.
//!
//! There are two ways to read them:
//!
//! - [`LogReader`] gives the history after a zxid, across files, **whole or not at all**. It stops
//!   with an [`Error`] wherever a transaction may be missing.
//! - [`Segment`] gives one file as it is: its valid records, and each [`End`] at which they stop.
//!   After damage it goes on from the next valid record.
//!
//! Both yield [`Block`]s, runs of records whose checksums hold, which can go to other threads.
//!
//! ```
//! use zkstore_log::{Layout, LogReader, ReadOptions, Zxid};
//!
//! # let data_dir = zkstore_testkit::fixture("tiny");
//! let listing = Layout::discover(&data_dir, None)?.list()?;
//! for block in LogReader::new(&listing, Zxid(0x10), ReadOptions::default()) {
//!     for record in block?.records() {
//!         println!("{} {} at byte {}", record.zxid(), record.txn()?.op.code(), record.offset);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Tailer`] follows the logs of a running server. A [`LogWriter`] appends, and [`truncate_after`] takes history back.
//! A [`TimeSearch`] says where a time falls among transactions, though a clock may have jumped.
//!
//! What no reader can see: a log cut off at its very end looks like one that a crash cut short.
//! Likewise the loss of an epoch's last records leaves no gap, and only the next digest shows it.

mod block;
mod cut;
mod end;
mod error;
mod gzip;
mod location;
mod note;
mod open_log;
mod options;
mod peek;
mod reader;
mod search;
mod segment;
mod sequence;
mod tail;
mod tailer;
mod time;
mod writer;

pub use block::{Block, Record, Records, fingerprint};
pub use cut::{cut_after, cut_at, is_power_cut, truncate_after};
pub use end::{Damage, DamageKind, End, EndKind};
pub use error::{Error, ErrorKind};
pub use gzip::unpacked;
pub use location::Location;
pub use note::Note;
pub use open_log::MAX_UNSYNCED_BYTES;
pub use options::ReadOptions;
pub use peek::{first_logged_zxid, is_log, last_logged_zxid, logs_after};
pub use reader::LogReader;
pub use segment::{Event, Segment};
pub use sequence::{missing_between, stood_at};
pub use tailer::{Bookmark, TailEvent, Tailer};
pub use time::{ClockJump, TimePlace, TimeSearch, millis_since_1970};
pub use writer::{LogWriter, WriteOptions};
pub use zkstore_format::{self as format, Limits, Op, OpCode, Txn, TxnHeader, Zxid};
pub use zkstore_fs::{
    self as fs, DataFile, Disk, Input, Layout, Listing, ReadMode, Readable, RealDisk,
};
