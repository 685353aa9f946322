//! How nodes lie in memory. All of it is in copy-on-write pages, which is what makes freezing cheap.

mod advice;
mod blobs;
mod nodes;
mod paged;
mod pool;
mod slab;

pub(crate) use advice::{prefetch, use_huge_pages};
pub(crate) use nodes::{Crc, NodeId, Nodes, ROOT};
pub(crate) use slab::{NONE, Slab};
