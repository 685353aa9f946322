//! Commands that find what is wrong with a directory, and mend it.

mod check;
mod compact;
mod counters;
mod files;
mod into;
mod preflight;
mod prestart;
mod repair;

use zkstore_testkit::{Scratch, overwrite};

/// The fixture `plain`, with the first record of its last log damaged past correcting.
fn garbled() -> Scratch {
    let dir = Scratch::of_fixture("plain");
    overwrite(dir.logs().last().unwrap(), 30, b"garbled");
    dir
}
