//! The one judge of what history a ZooKeeper directory holds.
//!
//! Operators copy logs in from other members, rename files and bring snapshots back. So a
//! [`History`] goes by what the files hold, and not by their names:
//!
//! - **The logs are one merged stream.** A repeat is skipped, one log may fill another's gap, and a
//!   log that fits nowhere is [left out](History::left_out) and named.
//! - **A snapshot must be tied to the logs.** The last changes logged before it must show in it.
//! - **A new epoch hides the end of the old one**, so crossing into it needs a reason to think that
//!   nothing is missing.
//! - **Evidence counts wherever it lies**: in a name, in a stray file, or in the trailer of a damaged
//!   snapshot.
//!
//! ```
//! use zkstore_format::Zxid;
//! use zkstore_fs::Layout;
//! use zkstore_history::History;
//! use zkstore_log::ReadOptions;
//!
//! # let data_dir = zkstore_testkit::fixture("tiny");
//! let history = History::new(&Layout::discover(&data_dir, None)?.list()?, ReadOptions::default());
//! for stretch in history.read_after(Zxid(0x10)) {
//!     for record in stretch?.block.records() {
//!         println!("{} is in {}", record.zxid(), record.file.display());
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

mod alternatives;
mod ancestry;
mod evidence;
mod facts;
mod history;
mod parts;
mod reader;
mod rules;
mod sample;
mod standing;

pub use facts::{Condition, LogFile, Run, SnapshotFile};
pub use history::History;
pub use reader::{Reader, Stretch};
pub use rules::{Exclusion, Gap, LeftOut, MOST_UNCOMMITTED, Stamp, fits_an_election};

// What follows is for the layers above, and is no part of the stable interface.
#[doc(hidden)]
pub use {
    evidence::Trace,
    facts::{FileKind, RawStart, RecordAt, Stop, Stray, is_over_limit},
    parts::Part,
    reader::{Boundary, Crossing},
    rules::{Around, Choices, Contents, Join, Piece, Recent, Span, Tie, Timeline},
    standing::{Age, Lack, Replacement},
};
