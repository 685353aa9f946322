//! What the fuzz targets share: mending checksums, and judging what the readers give.

pub mod mend;
mod snapshot;
mod tree;

pub use snapshot::Contents;
pub use tree::{any_state, check_tree, check_tree_survives_saving};
