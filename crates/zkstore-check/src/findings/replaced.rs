//! Snapshots that came after the logs and lack what they built, as when new members outvote an old one.

use zkstore_restore::{Source, restore};

use crate::options::restoring;
use crate::{Code, Finding, Inventory, Severity};

pub(crate) fn replacements(inventory: &Inventory, found: &mut Vec<Finding>) {
    let history = inventory.history();
    let timeline = history.timeline();
    for join in timeline.joins() {
        let Some(last) = join.before.map(|span| span.last) else { continue };
        for (file, is_related) in history.replacements(last, join.after.map(|span| span.first)) {
            let path = inventory.path_of(&file.path);
            if found.iter().any(|known| {
                known.code == Code::SnapshotDamaged && known.file.as_ref() == Some(&path)
            }) {
                continue;
            }
            let options = restoring(inventory.limits);
            let old = restore(&inventory.listing(), &options.at(last), &mut ())
                .map(|old| old.tree.node_count());
            let new = Source::Snapshot(file.path.clone())
                .restore(&options)
                .map(|new| new.tree.node_count());
            let message = match (old, new) {
                _ if is_related => format!(
                    "it lacks some of what the logs built up to {last}; those transactions were dropped, or never committed"
                ),
                (Ok(old), Ok(new)) => format!(
                    "it replaced the tree: {old} nodes at {last} were replaced by {new}; the older files \
                     may be the only copy, and `zkstore restore --at {last}` gives that tree"
                ),
                _ => format!(
                    "it replaced the tree that the logs built up to {last}; the older files may be the only copy"
                ),
            };
            // Once a server has taken a snapshot of its own, the new tree is the one in use.
            let is_fresh_loss = !is_related && file.zxid == inventory.covered();
            let severity = if is_fresh_loss { Severity::Error } else { Severity::Warning };
            // The older snapshots lead to what was lost, which is the opposite of being of no use.
            found.retain(|known| known.code != Code::SnapshotStranded || is_related);
            found.push(
                Finding::new(severity, Code::TreeReplaced, message)
                    .at(&path, None)
                    .about(last..=last),
            );
        }
    }
}
