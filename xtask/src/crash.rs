//! `cargo xtask crash`: the store's power-cut test, on far more images than `cargo test` tries.

use anyhow::Result;

use crate::{process, project};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many crash images to open
    #[arg(long, default_value_t = 100_000)]
    images: u32,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mut test = project::cargo();
    test.args([
        "test",
        "--release",
        "--package",
        "zkstore",
        "--test",
        "store",
        "--",
        "--nocapture",
    ]);
    process::run(
        test.arg("no_power_cut_loses").env("ZKSTORE_CRASH_IMAGES", args.images.to_string()),
    )
}
