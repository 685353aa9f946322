//! Loading a snapshot, and asking the history whether it belongs with the logs.

use std::cell::Cell;
use std::path::Path;

use zkstore_format::{SessionId, Stat, Zxid};
use zkstore_fs::DataFile;
use zkstore_history::{ChangeTimes, Contents, Fit, History, LastChanges};
use zkstore_snapshot::Summary;
use zkstore_tree::{Selection, Tree};

use crate::digests::has_digest_in_any_form;
use crate::forecast::{Forecast, pays};
use crate::load::load;
use crate::{Base, Error, ErrorKind, Listener, Options, Restored, for_each_node, reselect};

/// The snapshot as it stands, fuzzy or not, and how it fits the logs before it.
pub(crate) fn load_and_compare(
    snapshot: &DataFile,
    history: &History,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<(Restored, Fit), Error> {
    let recent = history.last_changes(snapshot.zxid);
    let mut selection = listener.selection().filter(|_| pays(snapshot, history, options.target));
    let mut forecast = Forecast::default();
    if let Some(wanted) = selection.take().filter(|wanted| !wanted.has_subtree(b"/")) {
        let mut wanted = recent.iter().flat_map(LastChanges::paths).fold(wanted, Selection::node);
        let cores = options.cores_for(history.bytes_after(snapshot.zxid, options.target));
        forecast = Forecast::make(&mut wanted, history, (snapshot.zxid, options.target), cores);
        selection = Some(wanted);
    }
    let Restored { mut tree, mut report } = load(snapshot, selection, options, listener)?;
    report.forecast = forecast;

    // A file with no exact name is named after what it holds.
    let recent = match report.start() {
        zxid if zxid == snapshot.zxid => recent,
        zxid => {
            if !tree.is_whole() {
                tree = reselect(&tree, None)?;
            }
            history.last_changes(zxid)
        }
    };
    let mut fit = Fit::Unknown;
    if let Some((recent, Base { summary, .. })) = recent.zip(report.base.as_ref()) {
        report.time = recent.time_at(summary.zxid);
        let digest_agrees =
            compare_digests(&mut tree, summary, &recent).filter(|_| !options.ignore_digests);
        let loaded = Loaded { tree: &tree, failure: Cell::default() };
        fit = history.fit(summary, &loaded, &recent, digest_agrees);
        loaded.failure.take().map_or(Ok(()), Err)?;
    }
    Ok((Restored { tree, report }, fit))
}

/// Why a snapshot with this fit cannot simply be used, if it cannot.
pub(crate) fn objection(path: &Path, fit: &Fit) -> Option<Error> {
    let kind = match fit {
        Fit::Disagrees { location, zxid, by_digest } => ErrorKind::Contradicted {
            snapshot: path.to_owned(),
            location: location.clone(),
            zxid: *zxid,
            by_digest: *by_digest,
        },
        Fit::Misnamed => ErrorKind::Misnamed(path.to_owned()),
        _ => return None,
    };
    Some(kind.into())
}

/// Replay compares the digests of a fuzzy snapshot. Those of an exact one it would never come to.
fn compare_digests(tree: &mut Tree, summary: &Summary, recent: &LastChanges) -> Option<bool> {
    let logged = recent.digest_at(summary.zxid).filter(|_| !summary.is_fuzzy())?;
    let agrees = has_digest_in_any_form(tree, logged);
    // A server that drops ephemerals at its start writes the digest from before. That has its own note.
    (agrees || summary.digest() != Some((summary.zxid, logged))).then_some(agrees)
}

struct Loaded<'a> {
    tree: &'a Tree,
    /// Why an answer was incomplete.
    failure: Cell<Option<Error>>,
}

impl Contents for Loaded<'_> {
    fn stat(&self, path: &[u8]) -> Option<Stat> {
        self.tree.get(path).map(|node| node.stat())
    }

    fn has_session(&self, session: SessionId) -> bool {
        self.tree.session(session).is_some()
    }

    fn change_times(&self, zxid: Zxid) -> ChangeTimes {
        let mut around = ChangeTimes::default();
        let visited = for_each_node(self.tree, |node| {
            around.add(node.path, &node.stat, zxid);
            Ok(())
        });
        self.failure.set(visited.err());
        around
    }
}
