//! Choosing what to copy: the files that a restore of the source uses.

use zkstore_fs::{DataFile, Layout, ReadMode};
use zkstore_history::History;
use zkstore_restore::{ErrorKind, Recovery, Restored, Source};
use zkstore_retention::Essentials;

use crate::{Error, Options};

pub(crate) fn restore(source: &Layout, options: &Options) -> Result<Restored, Error> {
    Source::Directory(source.clone()).restore(&restoring(options)).map_err(|error| {
        if matches!(error.kind, ErrorKind::Refused { .. }) {
            return Error::Unproven(error);
        }
        // What shows without a tree has an error of its own.
        let without_tree = source.list().ok().map(|files| Essentials::find(&files, options.limits));
        without_tree.and_then(Result::err).map_or(Error::Unproven(error), Error::from)
    })
}

/// A mapping would hold up a server that truncates its log.
fn restoring(options: &Options) -> zkstore_restore::Options {
    let recovery = if options.best_effort { Recovery::BestEffort } else { Recovery::default() };
    options.for_restore().recovery(recovery).read_mode(ReadMode::Buffered)
}

pub(crate) fn choose(
    Restored { tree, report, .. }: &Restored,
    options: &Options,
) -> Result<Essentials, Error> {
    let history = History::new(&report.listing, restoring(options).read_options());
    let base = report.base.as_ref().map(|base| DataFile::new(&base.path, base.summary.zxid));
    Ok(Essentials::between(history.with(report.choices.clone()), base.as_ref(), tree.zxid())?)
}
