//! Which nodes a replay will touch, so that a partial tree can hold them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, Readable, cores_for, pipeline};
use zkstore_history::History;
use zkstore_log::Block;
use zkstore_tree::{Needs, Selection, Tree};

/// With logs of more than this part of a snapshot, reading them twice costs more than it saves.
const SNAPSHOT_BYTES_PER_LOG_BYTE: u64 = 4;
const USUAL_COMPRESSION: u64 = 4;
/// Logs up to this size cost next to nothing.
const SMALL: u64 = 1 << 20;
/// A download up to this size makes a small tree, which spares fetching it again.
const SMALL_DOWNLOAD: u64 = 2 << 20;
/// After this many wrong forecasts, a replay takes the whole tree.
const MOST_MISSES: u8 = 2;

/// What the logs held when they were read ahead of a replay.
#[derive(Debug, Default)]
pub(crate) struct Forecast {
    /// Their last transaction, if they ended cleanly.
    end: Option<Zxid>,
    /// The newest of them, as it was before.
    newest: Option<(PathBuf, Option<Stamp>)>,
    /// The fingerprints of the blocks that the selection was made from.
    pub(crate) blocks: HashSet<u64>,
    misses: u8,
}

type Stamp = (u64, Option<SystemTime>);

/// Whether to load `snapshot` in part, for a replay up to `until`.
pub(crate) fn pays(snapshot: &DataFile, history: &History, until: Option<Zxid>) -> bool {
    let size = snapshot.size();
    let is_compressed = snapshot.remote().is_some()
        || snapshot.path.extension().is_some_and(|it| it == "gz" || it == "snappy");
    let expanded = size.saturating_mul(if is_compressed { USUAL_COMPRESSION } else { 1 });
    let most = SMALL.max(expanded / SNAPSHOT_BYTES_PER_LOG_BYTE);
    (snapshot.remote().is_none() || size > SMALL_DOWNLOAD)
        && history.bytes_after(snapshot.zxid, until) <= most
}

impl Forecast {
    /// Adds to `selection` all that the transactions after `zxid` need, up to `until`.
    pub(crate) fn make(
        selection: &mut Selection,
        history: &History,
        (zxid, until): (Zxid, Option<Zxid>),
        cores: usize,
    ) -> Forecast {
        let newest = history.listing().logs.last().map(|log| log.content().to_owned());
        let newest = newest.map(|path| (path.clone(), stamp(&path)));
        // Reading teaches a history things, and the restore must go as it would with a whole tree.
        let history =
            History::new(history.listing(), history.options()).with(history.choices().clone());
        let (mut reader, mut blocks) = (history.read_after(zxid).until(until), HashSet::new());
        let read = pipeline(
            cores,
            reader.blocks(),
            |block| block.ok().map(|block| (needs_of(&block), block.fingerprint())),
            |found| {
                let ((needs, is_sound), block) = found.ok_or(())?;
                selection.add(&needs);
                blocks.insert(block);
                is_sound.then_some(()).ok_or(())
            },
        );
        Forecast { end: read.is_ok().then(|| reader.last_zxid()), newest, blocks, misses: 0 }
    }

    /// Whether a running server has logged this transaction since, and the state before it is a true
    /// one. A replay to the latest state may end there.
    pub(crate) fn predates(&self, zxid: Zxid, reach: Zxid) -> bool {
        let has_grown = |(path, before): &(PathBuf, _)| stamp(path) != *before;
        self.end.is_some_and(|end| reach <= end && end < zxid)
            && self.newest.as_ref().is_some_and(has_grown)
    }

    /// What `tree` must hold for `block`, and all after it up to `until`. `None` means every node.
    pub(crate) fn correct(
        &mut self,
        tree: &Tree,
        block: &Block,
        history: &History,
        until: Option<Zxid>,
    ) -> Option<Selection> {
        let misses = self.misses + 1;
        let mut selection = tree.selection().filter(|_| misses <= MOST_MISSES).cloned();
        if let Some(selection) = &mut selection {
            *self =
                Forecast { misses, ..Forecast::make(selection, history, (tree.zxid(), until), 1) };
            selection.add(&needs_of(block).0);
        }
        selection
    }
}

/// What the transactions of `block` need, up to one that cannot be decoded, and whether all can.
fn needs_of(block: &Block) -> (Needs, bool) {
    let mut needs = Needs::default();
    let is_sound = block.records().all(|record| record.txn().map(|txn| needs.add(&txn)).is_ok());
    (needs, is_sound)
}

/// The place in `block`, and the zxid, of the first transaction that needs more than `selection`.
pub(crate) fn first_uncovered(
    selection: Option<&Selection>,
    block: &Block,
) -> Option<(usize, Zxid)> {
    let (selection, mut records) = (selection?, block.records().enumerate());
    let found = records.find(|(_, record)| record.txn().is_ok_and(|txn| !selection.covers(&txn)));
    found.map(|(place, record)| (place, record.zxid()))
}

/// `selection`, with all that the transactions after `zxid` touch, up to `until`.
///
/// A tree that holds those nodes can be [taken there](crate::fast_forward) with no second pass over its snapshot.
pub fn with_touched(
    mut selection: Selection,
    history: &History,
    zxid: Zxid,
    until: Option<Zxid>,
) -> Selection {
    let cores = cores_for(history.bytes_after(zxid, until));
    Forecast::make(&mut selection, history, (zxid, until), cores);
    selection
}

/// A log is padded, so its length alone does not show that it has grown.
fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()))
}
