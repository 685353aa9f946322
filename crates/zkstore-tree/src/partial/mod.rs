//! A tree that holds only some of its nodes.
//!
//! The digest, the fingerprint and every count are sums. So a node that no transaction touches adds only a
//! constant, and can stay in its snapshot. A [`Selection`] says which nodes to hold, a [`PartialBuilder`]
//! builds those and adds up the others, and the `Rest` keeps the sums and the way back to the snapshot.

mod builder;
mod hashes;
mod records;
mod rest;
mod scanner;
mod selection;

pub use builder::PartialBuilder;
pub(crate) use rest::{Below, Rest};
pub use rest::{Origin, OriginError, Visitor};
pub use scanner::{Scan, Scanner};
pub use selection::{Needs, Selection};
