//! Starting from no snapshot at all.

use zkstore_format::Zxid;
use zkstore_fs::Listing;
use zkstore_log::LogReader;
use zkstore_tree::Tree;

use crate::{Error, ErrorKind, Note, Options, Report, Restored};

/// The tree to replay all the logs over, and the options to do it with. Unless an empty tree is
/// trusted, the logs must provably start history.
pub(crate) fn fresh_base(
    listing: &Listing,
    options: &Options,
) -> Result<(Restored, Options), Error> {
    let first = listing.logs.first().ok_or(ErrorKind::NothingUsable)?;
    let mut base = Restored { tree: Tree::new(), report: Report::default() };
    if first.zxid == Zxid(1) || first_digest_is_fresh(listing, options) {
        base.report.notes.push(Note::NoSnapshot);
        return Ok((base, *options));
    }
    if !options.trust_empty || options.is_past_target(first.zxid) {
        return Err(ErrorKind::MissingStart(first.path.clone()).into());
    }
    base.report.notes.push(Note::MissingStart(first.zxid));
    base.tree.advance_to(first.zxid.previous());
    Ok((base, options.ignore_digests(true)))
}

/// Whether the logs begin an epoch, as an ensemble's do, with a digest that a fresh tree leads to.
fn first_digest_is_fresh(listing: &Listing, options: &Options) -> bool {
    let mut tree = Tree::new();
    for block in LogReader::new(listing, Zxid::ZERO, options.read).map_while(Result::ok) {
        for record in block.records() {
            let Some(txn) = record.txn().ok().filter(|txn| tree.apply(txn).is_ok()) else {
                return false;
            };
            if !txn.op.failed() {
                return txn.tree_digest() == Some(tree.digest());
            }
        }
    }
    false
}
