//! Proving by the next digest that an epoch ended where its logs do, or that a transaction is right.

use zkstore_format::{OpCode, Zxid};
use zkstore_history::{DataFile, History};
use zkstore_tree::{Selection, Tree};

use crate::load::load;
use crate::replay::replay;
use crate::{
    ErrorKind, Listener, Mismatch, Options, Report, Restored, fast_forward, restore, with_touched,
};

/// Only failed requests have no digest, so logs that go this far without one have none.
const MOST_RECORDS_SEARCHED: usize = 1024;

/// Whether the state at `last` leads to the next digest in the logs, or `None` if that cannot be told.
///
/// It may have to restore that state, but never from a snapshot that is larger than `most_bytes`.
pub fn is_epoch_end_proven(history: &History, last: Zxid, most_bytes: u64) -> Option<bool> {
    let (witness, code, digest) = first_digest_after(history, last)?;
    // A new session leaves the tree as it was, so its digest can be compared with no tree.
    if code == OpCode::CREATE_SESSION
        && let Some(before) = history.last_changes(last).and_then(|recent| recent.digest_at(last))
    {
        return Some(before == digest);
    }
    let (listing, read) = (history.listing(), history.buffered());
    if listing
        .snapshots
        .iter()
        .rfind(|base| base.zxid <= last)
        .is_some_and(|base| base.size() > most_bytes)
    {
        return None;
    }
    let options = Options::default().limits(read.limits).read_mode(read.mode);
    let mut selection = with_touched(Selection::default(), history, last, Some(witness));
    let mut tree = restore(listing, &options.at(last), &mut selection).ok()?.tree;
    match fast_forward(&mut tree, listing, &options.at(witness), &mut ()) {
        Ok(report) => (report.digests_verified > 0).then_some(true),
        Err(error) => matches!(error.kind, ErrorKind::DigestMismatch(_)).then_some(false),
    }
}

/// Replays from `base`, or from the empty tree, up to the first digest that can vouch for the transaction
/// `zxid`. It tells `listener` of the digests that match, and stops early at one that does not.
///
/// Unlike a restore, it tries no other snapshot, and does not ask whether this one belongs with the logs.
pub fn replay_to_digest(
    history: &History,
    base: Option<&DataFile>,
    zxid: Zxid,
    listener: &mut dyn Listener,
) -> Option<Mismatch> {
    let read = history.buffered();
    let options = Options::default().limits(read.limits).read_mode(read.mode);
    let Restored { mut tree, mut report } = match base {
        Some(snapshot) => load(snapshot, listener.selection(), &options, listener).ok()?,
        None => Restored { tree: Tree::new(), report: Report::default() },
    };
    let first = zxid.max(report.reach());
    let end = first_digest_after(history, first.previous()).map_or(first, |(end, ..)| end);
    match replay(&mut tree, &mut report, history, &options.at(end), listener).1.err()?.kind {
        ErrorKind::DigestMismatch(mismatch) => Some(mismatch),
        _ => None,
    }
}

fn first_digest_after(history: &History, last: Zxid) -> Option<(Zxid, OpCode, u64)> {
    let mut searched = 0;
    for block in history.read_after(last).blocks().map_while(Result::ok) {
        for record in block.records() {
            if let Some(digest) = record.txn().ok()?.tree_digest() {
                return Some((record.zxid(), record.code, digest));
            }
            searched += 1;
        }
        if searched > MOST_RECORDS_SEARCHED {
            break;
        }
    }
    None
}
