//! `repair --resync`.

use anyhow::Result;
use zkstore::check::Preflight;
use zkstore::fs::RealDisk;
use zkstore::repair::{Replacement, StartOptions};

use crate::failure::Exit;
use crate::output::{Output, old_data};

pub(super) fn run(
    server: &Preflight,
    options: &StartOptions,
    apply: bool,
    out: &mut Output,
) -> Result<Exit> {
    let replacement = Replacement::plan_resync(server, options)?;
    if apply {
        replacement.take_back_unfinished(&RealDisk)?;
    }
    let old = replacement.old_folders();
    if apply {
        replacement.empty(&RealDisk)?;
    }
    if out.json {
        out.object("resync", |line| old_data::add_keys(&old, apply, line))?;
        return Ok(Exit::Done);
    }
    old_data::print(&old, apply, out)?;
    out.line(match apply {
        true => "The member has no data now. When it starts, it copies the tree from its leader.",
        false => "Nothing was changed. Add --apply only if more than half of the members serve clients without this one.",
    })?;
    Ok(Exit::Done)
}
