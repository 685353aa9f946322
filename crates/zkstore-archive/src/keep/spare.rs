//! What a purge of a member must spare for the archive's sake.

use zkstore_format::Zxid;
use zkstore_fs::{Layout, TempFolder};

use crate::catalog::Catalog;
use crate::fetch::ZxidRange;
use crate::local::Local;
use crate::ship::find_common;
use crate::{Archive, Error};

impl Archive {
    /// The latest zxid up to which the archive has this directory's history, so that a purge may delete
    /// what comes before it. `None` if they share none. It downloads that history, and fails if an object of it is bad.
    pub fn shipped_from(&self, layout: &Layout) -> Result<Option<Zxid>, Error> {
        let find = |catalog: &Catalog| {
            let Some(branch) = self.present_branch(catalog)? else { return Ok(None) };
            let local = Local::read(layout, self)?;
            let Some(common) = find_common(self, &branch, &local)?.common else { return Ok(None) };
            // The directory may be the only copy of what a bad object held.
            let from = local.earliest().unwrap_or_default();
            let stretch =
                ZxidRange { from, until: common.theirs, has_states: true, has_first: false };
            self.fetch_stretch(&branch, stretch, TempFolder::new()?.path())?.whole()?;
            // And it may be the only one that can still fill a gap, or add what came before the start.
            for segment in self.segments(&branch)? {
                if branch.wants_more_before(&segment)
                    && let Some(near) = self.fillable_from(&branch, &segment, &local)?
                {
                    return Ok(Some(near.min(common.ours)));
                }
            }
            Ok(Some(common.ours))
        };
        self.despite_changes(find, |_| false)
    }
}
