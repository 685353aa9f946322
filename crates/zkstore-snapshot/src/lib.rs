//! Apache ZooKeeper's snapshots: plain, gzip or snappy, streamed in constant memory.
//!
//! A snapshot's seals are at its end. So **trust nothing that a [`SnapshotReader`] gave until
//! [`finish`](SnapshotReader::finish) succeeds**.
//!
//! ZooKeeper writes snapshots while transactions go on. Such a snapshot is *fuzzy*: it has all up to
//! the zxid in its name, and parts of what followed, up to its [reach](Summary::reach). Only replay
//! makes a true state of it, which is the job of `zkstore-restore`.
//!
//! ```
//! use zkstore_format::Limits;
//! use zkstore_snapshot::SnapshotReader;
//!
//! # let listing = zkstore_fs::Layout::discover(&zkstore_testkit::fixture("tiny"), None)?.list()?;
//! # let path = &listing.snapshots[1].path;
//! let (mut reader, tables) = SnapshotReader::open(path, Limits::default())?;
//! let mut value_bytes = 0;
//! while let Some(block) = reader.next_block()? {
//!     value_bytes += block.nodes().filter_map(|node| node.data).map(<[u8]>::len).sum::<usize>();
//! }
//! let summary = reader.finish()?;
//! println!("{} nodes, {} sessions, {value_bytes} bytes", summary.nodes, tables.sessions.len());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`SnapshotWriter`] does the reverse. [`StreamReader`] and [`StreamWriter`] do both on a socket.
//! The features `gzip` and `snappy`, both on by default, bring the two compressions.

mod compress;

mod error;
mod feed;
#[cfg(feature = "gzip")]
mod gzip;
mod reader;
#[cfg(feature = "snappy")]
mod snappy;
mod stream;
mod summary;
mod tables;
mod window;
mod writer;

pub use compress::compressed_size;
pub use error::{Error, ErrorKind};
pub use feed::{is_snapshot, read_trailer};
pub use reader::{NodeBlock, SnapshotReader, verify};
pub use stream::{STREAM_NAME, StreamReader};
pub use summary::Summary;
pub use tables::Tables;
pub use writer::{SnapshotWriter, StreamWriter};
pub use zkstore_format::{self as format, AclBuf, Compression, FileHeader, Limits, Zxid};
pub use zkstore_fs::{self as fs, Disk, Ownership, ReadMode, Readable};
