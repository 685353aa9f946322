//! How nodes lie in memory. All of it is in copy-on-write pages, which is what makes freezing cheap.

mod advice;
mod blobs;
mod nodes;
mod paged;
mod pool;
mod slab;
mod slot;

pub(crate) use advice::{prefetch, prefetch_lines, prefetch_to_write};
pub(crate) use nodes::{NewNode, Nodes, ROOT, Removed};
pub(crate) use paged::Paged;
pub(crate) use pool::WarmUp;
pub(crate) use slab::{NONE, Slab};
pub(crate) use slot::{Crc, NodeId};
