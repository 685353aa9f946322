//! The transactions of a directory as they are on disk, flaws and all.

mod continuity;
mod ends;
mod epoch_end;
mod error_name;
mod filter;
mod flaw;
mod scan;

pub(crate) use epoch_end::next_digest_holds;
pub use error_name::error_name;
pub use filter::Filter;
pub use flaw::Flaw;
pub use scan::{Entry, Scan};
