//! Restoring an earlier state of the store's own directory.

use zkstore_format::Zxid;
use zkstore_restore::{Certainty, ErrorKind, Listener, Restored, Source};

use crate::{Error, Options};

/// The state at `zxid`, or at the last logged transaction before it. It must be exact, since the files
/// that could settle a doubt are about to go.
pub(crate) fn restore_up_to(
    options: &Options,
    zxid: Zxid,
    listener: &mut dyn Listener,
) -> Result<Restored, Error> {
    let (source, exactly) =
        (Source::Directory(options.layout()), options.for_restore().accept(Certainty::Exact));
    let mut at = |zxid: Option<Zxid>| source.restore_with(&exactly.at(zxid), listener);
    Ok(match at(Some(zxid)) {
        Err(error) if matches!(error.kind, ErrorKind::NoSuchZxid(_)) => at(error.last_good)?,
        restored => restored?,
    })
}
