//! What every way to build a tree shares.

use zkstore_snapshot::Tables;
use zkstore_tree::{Selection, Tree, TreeBuilder};

use crate::{Error, ErrorKind};

pub(crate) fn add_tables(mut builder: TreeBuilder, tables: Tables) -> TreeBuilder {
    tables.sessions.into_iter().for_each(|session| builder.add_session(session));
    tables.acls.into_iter().for_each(|(id, acl)| builder.add_acl(id, acl));
    builder
}

/// Builds a partial tree, and does so once more if a quota turns out to need another node.
pub(crate) fn with_quota_tops<T>(
    selection: Selection,
    mut build: impl FnMut(Selection) -> Result<(Tree, T), Error>,
) -> Result<(Tree, T), Error> {
    use zkstore_tree::Error::QuotasNotSelected;
    match build(selection.clone()) {
        Err(Error { kind: ErrorKind::NotATree { cause: QuotasNotSelected(tops), .. }, .. }) => {
            build(tops.iter().fold(selection, Selection::node))
        }
        built => built,
    }
}
