//! The transactions of a directory as they are on disk, flaws and all.

mod continuity;
mod ends;
mod error_name;
mod evidence;
mod filter;
mod flaw;
mod scan;

pub use error_name::error_name;
pub(crate) use evidence::Evidence;
pub use filter::Filter;
pub use flaw::Flaw;
pub use scan::{Entry, Scan};
