//! Where Apache ZooKeeper keeps its files, and safe ways to read and write them.
//!
//! A [`Layout`] is the pair of `version-2` folders, and its [`Listing`] is the data files in them.
//! An [`Input`] hands out a file's bytes, mapped where that is safe and buffered elsewhere.
//! Every change goes through a [`Disk`], which a test can replace, and an [`AtomicFile`] or a
//! [`NewDataDir`] appears whole or not at all. A [`Takeover`] keeps changes away from a running
//! server. Nothing here knows what a record means.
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

mod atomic;
mod buffer;
mod change_detector;
mod destination;
mod discover;
mod disk;
mod epochs;
mod error;
#[cfg(feature = "gzip")]
mod gzip;
mod identity;
mod input;
mod layout;
mod listing;
mod lock;
mod look_ahead;
mod mapping;
mod misplaced;
mod new_dir;
mod origin;
mod out_folder;
mod ownership;
mod pipeline;
mod readable;
mod server;
mod set_aside;
mod small_file;
mod space;
mod staging;
mod swap;
mod sys;
mod temp_folder;
mod temp_name;
mod window;

pub use atomic::AtomicFile;
pub use buffer::{Buffer, BufferPool};
pub use change_detector::ChangeDetector;
pub use destination::Destination;
pub use disk::{Disk, DiskFile, RealDisk, create_private_dirs, parent_of};
pub use epochs::EpochFile;
pub use error::Error;
#[cfg(feature = "gzip")]
pub use gzip::Gunzip;
pub use input::{Chunk, Input, ReadMode, guard_mappings, open_regular};
pub use layout::Layout;
pub use listing::{DataFile, Listing, NoLogs};
pub use lock::Lock;
pub use look_ahead::look_ahead;
pub use new_dir::NewDataDir;
pub use origin::{Copied, Origin};
pub use ownership::Ownership;
pub use pipeline::{cores_for, pipeline};
pub use readable::{Readable, Remote};
pub use server::{Activity, Takeover, activity, has_open_log, has_running_server, require_stopped};
pub use set_aside::SetAside;
pub use small_file::{first_line, read_start};
pub use space::{on_one_disk, on_one_mount, space_held};
pub use staging::Staging;
pub use swap::Swap;
pub use sys::{free_space, is_read_only};
pub use temp_folder::TempFolder;
pub use zkstore_format::{self as format, Zxid};
