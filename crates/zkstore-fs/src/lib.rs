//! Where Apache ZooKeeper keeps its files, and safe ways to read them.
//!
//! A [`Layout`] is the pair of `version-2` folders, and its [`Listing`] is the data files in them.
//! An [`Input`] hands out a file's bytes, mapped where that is safe and buffered elsewhere.
//! Nothing here knows what a record means.
//!
//! ```
//! use zkstore_fs::Layout;
//!
//! # let data_dir = tempfile::tempdir()?;
//! # let data_dir = data_dir.path();
//! # std::fs::create_dir(data_dir.join("version-2"))?;
//! # for name in ["snapshot.0", "log.1", "log.1.bak"] {
//! #     std::fs::write(data_dir.join("version-2").join(name), "")?;
//! # }
//! let listing = Layout::discover(data_dir, None)?.list()?;
//! assert_eq!(listing.logs.len(), 1);
//! assert!(listing.strays[0].ends_with("log.1.bak"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod buffer;
mod discover;
mod error;
mod input;
mod layout;
mod listing;
mod mapping;
mod sys;

pub use buffer::{Buffer, BufferPool};
pub use error::Error;
pub use input::{Chunk, Input, ReadMode, open_regular};
pub use layout::Layout;
pub use listing::{DataFile, Listing};
