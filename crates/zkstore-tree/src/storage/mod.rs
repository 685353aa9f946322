//! How nodes lie in memory. All of it is in copy-on-write pages, which is what makes freezing cheap.

mod blobs;
mod nodes;
mod paged;
mod prefetch;
mod slab;

pub(crate) use nodes::{Crc, NodeId, Nodes, ROOT};
pub(crate) use prefetch::prefetch;
pub(crate) use slab::{NONE, Slab};
