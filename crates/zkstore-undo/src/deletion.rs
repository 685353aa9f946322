//! Finding where a deletion began. A `deleteall` is many transactions, and takes the top node last.

use std::cmp::Reverse;
use std::collections::HashMap;

use zkstore_format::{Op, SessionId, Txn, Zxid, path};
use zkstore_inspect::{Entry, Filter, Mark, Scan};
use zkstore_restore::{Options, Source};

use crate::Error;

/// A session that rests for longer than this, in milliseconds, has ended its deletion.
const LONGEST_PAUSE: i64 = 10_000;
/// A `deleteall` fails if a client adds a node meanwhile. People then repeat it within this time.
const LONGEST_RETRY: i64 = 600_000;

/// Deletes in one subtree that one session made in a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Deletion {
    /// Who made them.
    pub session: SessionId,
    /// The last transaction before them, which is the point to undo from.
    pub before: Zxid,
    /// The first of them.
    pub first: Mark,
    /// The last of them.
    pub last: Mark,
    /// How many nodes they deleted.
    pub nodes: u64,
    /// Whether the subtree's top node is among those.
    pub has_top: bool,
}

/// The logged deletions at or below `path`. The one that is most likely meant comes first, and the
/// others follow by size. Nodes that expired, or ended with their session, do not count.
pub fn deletions(source: &Source, path: &[u8], options: &Options) -> Result<Vec<Deletion>, Error> {
    let mut finder = Finder { top: path, open: HashMap::new(), ended: Vec::new(), previous: None };
    Scan::new(source, Filter::default(), options)?.read(|entry| {
        if let Entry::Txn(txn, _) = entry {
            finder.read(txn);
        }
        Ok::<_, Error>(())
    })?;
    let mut found = finder.ended;
    found.extend(finder.open.into_values());
    found.sort_unstable_by_key(|deletion| Reverse((deletion.nodes, deletion.before)));
    if let Some(likely) = most_likely(&found) {
        found[..=likely].rotate_right(1);
    }
    Ok(found)
}

/// The last deletion of the top, or a larger one shortly before it. `by_size` has the largest first.
fn most_likely(by_size: &[Deletion]) -> Option<usize> {
    let of_top = by_size.iter().filter(|one| one.has_top).max_by_key(|one| one.before)?;
    by_size.iter().position(|one| {
        let is_first_attempt = !one.has_top
            && one.before < of_top.before
            && of_top.first.time.saturating_sub(one.last.time) <= LONGEST_RETRY;
        one == of_top || is_first_attempt
    })
}

struct Finder<'a> {
    top: &'a [u8],
    open: HashMap<SessionId, Deletion>,
    ended: Vec<Deletion>,
    previous: Option<Zxid>,
}

impl Finder<'_> {
    fn read(&mut self, txn: &Txn<'_>) {
        let (session, mark) = (txn.header.session, Mark::from(&txn.header));
        // Overlapping logs repeat what was seen.
        if self.previous.is_some_and(|previous| mark.zxid <= previous) {
            return;
        }
        let before = self.previous.replace(mark.zxid).unwrap_or(mark.zxid.previous());

        let (mut nodes, mut has_top, mut does_other_work) = (0, false, false);
        txn.op.for_each_effect(|op| match (op, op.path()) {
            (_, Some(path)) if !path::is_within(path, self.top) => {}
            (Op::Delete { path }, _) => {
                (nodes, has_top) = (nodes + 1, has_top || *path == self.top)
            }
            (Op::Create(_) | Op::SetData(_), _) => does_other_work = true,
            _ => {}
        });
        if nodes == 0 && !does_other_work {
            return;
        }
        let mut open = self.open.remove(&session);
        self.ended.extend(open.take_if(|open| {
            does_other_work || mark.time.saturating_sub(open.last.time) > LONGEST_PAUSE
        }));
        if nodes == 0 {
            return;
        }
        let deletion = match open {
            Some(open) => Deletion { last: mark, nodes: open.nodes + nodes, has_top, ..open },
            None => Deletion { session, before, first: mark, last: mark, nodes, has_top },
        };
        if has_top || does_other_work {
            self.ended.push(deletion);
        } else {
            self.open.insert(session, deletion);
        }
    }
}
