//! Where things are in the repository.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub fn root() -> PathBuf {
    let harness = Path::new(env!("CARGO_MANIFEST_DIR"));
    harness.ancestors().nth(2).unwrap_or(harness).to_owned()
}

pub fn fixtures() -> PathBuf {
    root().join("crates/zkstore-testkit/fixtures")
}

pub fn sample() -> PathBuf {
    root().join("docs/sample")
}

/// Cargo's target directory.
pub fn target() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR").map_or(root().join("target"), PathBuf::from)
}

/// Where generated things are kept between runs.
pub fn cache(name: &str) -> PathBuf {
    target().join("xtask").join(name)
}

/// The `cargo` that is running this, in the project's root.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(root()).stderr(Stdio::inherit());
    cargo
}
