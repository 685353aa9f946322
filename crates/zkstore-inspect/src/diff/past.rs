use zkstore_format::Zxid;
use zkstore_restore::{Options, Report, Source, fast_forward};
use zkstore_tree::Tree;

use crate::{Entry, Error, Filter, Scan};

/// Takes a state of `source` on to a later zxid, or with `None` to the latest, by its logs alone.
///
/// Two states that are restored apart may differ in what no transaction changed, since old servers
/// wrote snapshots that replay does not reproduce. So [freeze](Tree::freeze) the earlier and
/// advance it. If the logs do not lead there, this gives `None`, and the tree must be dropped.
pub fn advance(
    tree: &mut Tree,
    source: &Source,
    to: Option<Zxid>,
    options: &Options,
) -> Result<Option<Report>, Error> {
    // A scan also asks the later snapshots what is missing, which replay does not.
    let mut is_unbroken = true;
    let between = Filter::default().zxids(Some(tree.zxid()), to);
    Scan::new(source, between, options)?.without_proofs().read(|entry| {
        is_unbroken &= !matches!(entry, Entry::Flaw(flaw) if flaw.hides_transactions());
        Ok::<_, Error>(())
    })?;
    if !is_unbroken {
        return Ok(None);
    }
    let options = options.at(to).ignore_digests(false);
    Ok(fast_forward(tree, &source.list()?, &options, &mut ()).ok())
}
