//! From one snapshot file to a tree.

mod building;
mod partial;
mod whole;

use zkstore_fs::{DataFile, ReadMode};
use zkstore_snapshot::verify;
use zkstore_tree::Selection;

use crate::{Base, Error, ErrorKind, Listener, Options, Report, Restored};
pub(crate) use building::{add_tables, with_quota_tops};

/// The snapshot as it stands, fuzzy or not, with at least the `selection` or else with every node.
/// On an error all that was read is dropped.
pub(crate) fn load(
    snapshot: &DataFile,
    selection: Option<Selection>,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<Restored, Error> {
    let selection = selection.filter(|selection| !selection.has_subtree(b"/"));
    let mut load = |options: &Options| {
        let loaded = match selection.clone() {
            Some(selection) => partial::load(snapshot, selection, options, listener),
            None => whole::load(snapshot, options, listener),
        };
        let Err(Error { kind: ErrorKind::NotATree { .. }, .. }) = loaded else { return loaded };
        // Damage is the likelier cause, and the seals show it with no tree.
        verify(snapshot, options.read.limits)?;
        if selection.is_some() { whole::load(snapshot, options, listener) } else { loaded }
    };
    let (tree, summary) = match load(options) {
        // A mapping is given up when its file is merely touched. Through a buffer, the seals decide.
        Err(Error { kind: ErrorKind::Fs(_), .. }) if options.read.mode != ReadMode::Buffered => {
            load(&options.read_mode(ReadMode::Buffered))
        }
        outcome => outcome,
    }?;
    tracing::info!(file = %snapshot.path.display(), nodes = summary.nodes, reach = %summary.reach, "loaded a snapshot");
    let base = Base { path: snapshot.path.clone(), summary, has_wrong_digest: false };
    Ok(Restored { tree, report: Report { base: Some(base), ..Report::default() } })
}
