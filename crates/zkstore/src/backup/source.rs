//! Choosing what to copy: the files that a restore of the source uses.

use zkstore_fs::{DataFile, Listing, ReadMode};
use zkstore_history::History;
use zkstore_restore::{Report, Restored, restore};
use zkstore_retention::Essentials;

use super::proof::{Outline, outline};
use super::{Error, Options};

pub(super) struct Chosen {
    pub(super) copied: Essentials,
    /// What the copy must restore to.
    pub(super) state: Outline,
    pub(super) report: Report,
}

pub(super) fn choose(listing: &Listing, options: &Options) -> Result<Chosen, Error> {
    // A mapping would hold up a server that truncates its log.
    let restoring = options.for_restore().read_mode(ReadMode::Buffered);
    let Restored { tree, report, .. } = restore(listing, &restoring, &mut ()).map_err(|error| {
        // What shows without a tree has an error of its own.
        Essentials::find(listing, options.limits).err().map_or(Error::Unproven(error), Error::from)
    })?;
    let history = History::new(listing, restoring.read_options()).with(report.choices.clone());
    let base = report.base.as_ref().map(|base| DataFile::new(&base.path, base.summary.zxid));
    let copied = Essentials::between(history, base.as_ref(), tree.zxid())?;
    Ok(Chosen { copied, state: outline(&tree), report })
}
