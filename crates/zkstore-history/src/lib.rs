//! The one judge of what history a ZooKeeper directory holds.
//!
//! Operators copy logs in from other members, rename files and bring snapshots back. So a
//! [`History`] goes by what the files hold, and not by their names:
//!
//! - **The logs are one merged stream.** A repeat is skipped, one log may fill another's gap, and a
//!   log that fits nowhere is [left out](History::left_out) and named.
//! - **A snapshot must fit the logs.** The last changes logged before it must show in it.
//! - **A new epoch hides the end of the old one**, so going into it needs a reason to think that
//!   nothing is missing.
//! - **Evidence counts wherever it lies**: in a name, in a stray file, or in the trailer of a damaged
//!   snapshot.
//!
//! One [`Reader`] gives the transactions, and a [`Seam`] wherever they do not simply go on. A [`Survey`]
//! reads all the files first, and gives the same seams.
//!
//! ```
//! use zkstore_format::Zxid;
//! use zkstore_fs::Layout;
//! use zkstore_history::{Event, History};
//! use zkstore_log::ReadOptions;
//!
//! # let data_dir = zkstore_testkit::fixture("tiny");
//! let history = History::new(&Layout::discover(&data_dir, None)?.list()?, ReadOptions::default());
//! for event in history.read_after(Zxid(0x10)).past_seams() {
//!     match event? {
//!         Event::Records(block) => println!("{} at {}", block.records().count(), block.location()),
//!         Event::Seam(seam) => println!("{seam:?}"),
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `facts` reads files, and only as far as a question needs: of a healthy log that is not replayed, it
//! reads the first and the last record. `rules` touches no file. The other modules put the two together.
//!
//! It builds no tree, so it cannot compare the digests in the logs. `zkstore-restore` does that, and
//! comes back for another reading of the logs when one fails.

mod age;
mod alternatives;
mod ancestry;
mod epochs;
mod evidence;
mod facts;
mod history;
mod left_out;
mod lookup;
mod merge;
mod reader;
mod rules;
mod sample;
mod seam;
mod snapshots;
mod survey;
mod txn_id;

pub use age::Age;
pub use epochs::covers_gap;
pub use evidence::Trace;
pub use facts::{Condition, FileKind, LogFile, RawStart, RecordAt, Run, SnapshotFile, Stop, Stray};
pub use history::History;
pub use left_out::{Exclusion, LeftOut};
pub use reader::{Event, Reader};
pub use rules::{
    ChangeTimes, Choices, Contents, Fit, Junction, LastChanges, LogRange, MOST_UNCOMMITTED,
    MergedLogs, fits_an_election,
};
pub use seam::{EpochChange, Gap, Overlap, Replacement, Seam};
pub use survey::{Files, Survey};
pub use txn_id::TxnId;
pub use zkstore_format::{
    self as format, Compression, Limits, OpCode, SessionId, Stat, TxnHeader, Zxid,
};
pub use zkstore_fs::{self as fs, DataFile, Layout, Listing};
pub use zkstore_log::{
    self as log, Block, Damage, End, Error, Location, Note, ReadOptions, Record,
};
pub use zkstore_snapshot::{self as snapshot, Summary};
