//! Proving that an epoch ended where its logs do.

use zkstore_format::Zxid;
use zkstore_restore::{ErrorKind, Options, Source, fast_forward};

/// Whether the state at `last` leads to the next digest in the logs, which is that of `witness`.
/// `None` if that cannot be told.
pub(super) fn leads_to_digest(
    source: &Source,
    last: Zxid,
    witness: Zxid,
    options: &Options,
) -> Option<bool> {
    let restored = source.restore(&options.at(last)).ok()?;
    let mut tree = Some(restored.tree).filter(|tree| tree.zxid() == last)?;
    match fast_forward(&mut tree, &source.list().ok()?, &options.at(witness), &mut ()) {
        Ok(report) => (report.digests_verified > 0).then_some(true),
        Err(error) => matches!(error.kind, ErrorKind::DigestMismatch(_)).then_some(false),
    }
}
