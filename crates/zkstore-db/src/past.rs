//! Restoring an earlier state of the store's own directory.

use zkstore_format::Zxid;
use zkstore_restore::{ErrorKind, Listener, Note, Report, Restored, Source};

use crate::{Error, Options};

/// The proven state at `zxid`, or at the last logged transaction before it.
pub(crate) fn restore_up_to(
    options: &Options,
    zxid: Zxid,
    listener: &mut dyn Listener,
) -> Result<Restored, Error> {
    let source = Source::Directory(options.layout());
    let mut at =
        |zxid: Option<Zxid>| source.restore_with(&options.for_restore().at(zxid), listener);
    let restored = match at(Some(zxid)) {
        Err(error) if matches!(error.kind, ErrorKind::NoSuchZxid(_)) => at(error.last_good)?,
        restored => restored?,
    };
    refuse_unproven(&restored.report).map(|()| restored)
}

/// What is only a warning for a reader is an error for a writer, who would build on it.
pub(crate) fn refuse_unproven(report: &Report) -> Result<(), Error> {
    let is_unproven =
        |note: &&Note| matches!(note, Note::UnprovenEpoch(_) | Note::UnprovenMoment(_));
    report.notes.iter().find(is_unproven).map_or(Ok(()), |note| Err(Error::Unproven(note.clone())))
}
