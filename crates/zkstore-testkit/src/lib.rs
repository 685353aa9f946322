//! Fixtures shared by zkstore's tests.

use std::path::{Path, PathBuf};

/// The folder of a case that `cargo xtask fixtures` made with a real server, such as `plain`.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name)
}
