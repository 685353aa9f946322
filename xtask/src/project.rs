//! Where things are in the repository.

use std::env;
use std::path::{Path, PathBuf};

pub(crate) fn root() -> PathBuf {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask).to_owned()
}

pub(crate) fn fixtures() -> PathBuf {
    root().join("crates/zkstore-testkit/fixtures")
}

pub(crate) fn sample() -> PathBuf {
    root().join("docs/sample")
}

/// Where generated things are kept between runs, inside cargo's target directory.
pub(crate) fn cache(name: &str) -> PathBuf {
    let target = env::var_os("CARGO_TARGET_DIR").map_or(root().join("target"), PathBuf::from);
    target.join("xtask").join(name)
}
