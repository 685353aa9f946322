use anyhow::Result;

use super::{Case, Tally, Tools};

pub(super) fn case(_: &Tools, _: &Case, _: &mut Tally) -> Result<()> {
    Ok(())
}

pub(super) fn live(_: &Tools, _: &mut Tally) -> Result<()> {
    Ok(())
}
