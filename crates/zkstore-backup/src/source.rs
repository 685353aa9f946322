//! Choosing what to copy: the files that a restore of the source uses.

use zkstore_fs::{DataFile, Listing, ReadMode};
use zkstore_history::History;
use zkstore_restore::{Report, Restored, restore};
use zkstore_retention::Essentials;

use crate::proof::{Outline, outline};
use crate::{Error, Options};

pub(crate) struct Chosen {
    pub(crate) copied: Essentials,
    /// What the copy must restore to.
    pub(crate) state: Outline,
    pub(crate) report: Report,
}

pub(crate) fn restore_all(listing: &Listing, options: &Options) -> Result<Restored, Error> {
    restore(listing, &restoring(options), &mut ()).map_err(|error| {
        // What shows without a tree has an error of its own.
        Essentials::find(listing, options.limits).err().map_or(Error::Unproven(error), Error::from)
    })
}

/// A mapping would hold up a server that truncates its log.
fn restoring(options: &Options) -> zkstore_restore::Options {
    options.for_restore().read_mode(ReadMode::Buffered)
}

pub(crate) fn choose(listing: &Listing, options: &Options) -> Result<Chosen, Error> {
    let Restored { tree, report, .. } = restore_all(listing, options)?;
    let history =
        History::new(listing, restoring(options).read_options()).with(report.choices.clone());
    let base = report.base.as_ref().map(|base| DataFile::new(&base.path, base.summary.zxid));
    let copied = Essentials::between(history, base.as_ref(), tree.zxid())?;
    Ok(Chosen { copied, state: outline(&tree), report })
}
