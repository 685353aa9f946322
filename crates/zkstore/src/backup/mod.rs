//! A consistent, minimal copy of a directory that may be in use.
//!
//! The copy has one good snapshot, the logs after it without their padding, and an ensemble
//! member's epoch files and `myid`. It appears only once it has been restored, which takes the
//! memory of one tree. If ZooKeeper would stumble over those files, it has one exact snapshot of
//! their state in their place.
//!
//! ```
//! use zkstore::backup::{Options, backup};
//! use zkstore::fs::{Layout, RealDisk};
//!
//! # let data_dir = zkstore_testkit::fixture("plain");
//! # let scratch = zkstore_testkit::Scratch::empty();
//! # let new_dir = scratch.path().join("copy");
//! let made = backup(&RealDisk, &Layout::discover(&data_dir, None)?, &new_dir, &Options::default())?;
//! println!("{} bytes restore to {}", made.bytes, made.tree.zxid());
//! assert_eq!(Layout::discover(&new_dir, None)?.list()?.snapshots.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod copy;
mod error;
mod proof;

use std::path::Path;
use std::thread;
use std::time::Duration;

use zkstore_check::{Finding, check_epochs};
use zkstore_format::Limits;
use zkstore_fs::{Disk, Layout, Listing, NewDataDir, Ownership};
use zkstore_restore::{Note, Restored, SaveOptions, save};
use zkstore_retention::Essentials;
use zkstore_tree::Tree;

use copy::Epochs;
pub use error::Error;
use proof::{Proof, prove};

/// How often it starts over because the directory changed beneath it.
const RETRIES: usize = 8;
/// Time for a server to finish what a failed attempt may have caught it at.
const PAUSE: Duration = Duration::from_millis(50);

/// How a backup is made and proved. The default has every check on.
#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    ignore_digests: bool,
    limits: Limits,
}

impl Options {
    /// Makes a digest mismatch one of the [doubts](Backup::doubts), and not an error.
    #[must_use]
    pub fn ignore_digests(self, ignore_digests: bool) -> Self {
        Options { ignore_digests, ..self }
    }

    /// Sets the sizes past which a file is refused.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Options { limits, ..self }
    }
}

/// A copy that was proved and published.
#[derive(Debug)]
#[non_exhaustive]
pub struct Backup {
    /// The state that it restores to.
    pub tree: Tree,
    /// What it was made of, and what was passed over.
    pub copied: Essentials,
    /// Whether it holds one exact snapshot of their state in place of those files.
    pub is_rewritten: bool,
    /// The size of its snapshot and logs.
    pub bytes: u64,
    /// The warnings that its restore gave.
    pub doubts: Vec<Note>,
    /// What in its epoch files, which are as the source's, keeps an ensemble member from starting.
    pub epoch_faults: Vec<Finding>,
}

/// Copies `source` to `new_dir`, which must be missing or empty, and appears whole or not at all.
///
/// The copy holds every transaction that was in the logs when the call began. If damage keeps it
/// from that, it fails.
pub fn backup(
    disk: &dyn Disk,
    source: &Layout,
    new_dir: &Path,
    options: &Options,
) -> Result<Backup, Error> {
    NewDataDir::check_vacant(new_dir)?;
    let mut failures = Vec::new();
    loop {
        // Read before the files are listed, so that an election at any later time shows.
        let epochs = Epochs::read(source)?;
        let listing = source.list()?;
        let error = match attempt(disk, source, (&listing, &epochs), new_dir, options) {
            Err(error) if error.may_pass() => error,
            outcome => return outcome,
        };
        // The same complaint about the same files is no race.
        let failure = (listing, error.to_string());
        if failures.len() == RETRIES || failures.last() == Some(&failure) {
            return Err(error);
        }
        failures.push(failure);
        thread::sleep(PAUSE);
    }
}

fn attempt(
    disk: &dyn Disk,
    source: &Layout,
    (listing, epochs): (&Listing, &Epochs),
    new_dir: &Path,
    options: &Options,
) -> Result<Backup, Error> {
    let copied = Essentials::find(listing, options.limits)?;
    let new = NewDataDir::create(disk, new_dir, Ownership::of_layout(source))?;
    copy::data_files(&copied, &new)?;
    // A member whose epoch is newer than its data could win an election, and undo commits.
    if Epochs::read(source)? != *epochs {
        return Err(Error::Unsettled);
    }
    let Proof { restored: Restored { mut tree, report, .. }, suits_zookeeper } =
        prove(&new, options)?;
    if tree.zxid() != copied.zxid {
        return Err(Error::Unsettled);
    }
    if !suits_zookeeper {
        let mut like_source = SaveOptions::like(&report);
        like_source.compression =
            report.base.as_ref().map(|base| base.summary.compression).unwrap_or_default();
        tree = rewrite(disk, &new, tree, &like_source, options)?;
    }
    let files = new.layout().list()?;
    let bytes = files.snapshots.iter().chain(&files.logs).map(|file| file.size()).sum();
    // An exact snapshot of the present needs no log.
    let is_doubt =
        |note: &Note| note.is_warning() && !matches!(note, Note::NoLogs | Note::Stray(_));
    let doubts = report.notes.into_iter().filter(is_doubt).collect();

    epochs.write(&new)?;
    new.copy_myid(source)?;
    new.publish()?;
    let epoch_faults = check_epochs(&Layout::new(new_dir, None), tree.zxid(), &Default::default());
    Ok(Backup { tree, copied, is_rewritten: !suits_zookeeper, bytes, doubts, epoch_faults })
}

/// Replaces the copied files with one exact snapshot of `tree`, and proves that in its turn.
fn rewrite(
    disk: &dyn Disk,
    new: &NewDataDir<'_>,
    tree: Tree,
    format: &SaveOptions,
    options: &Options,
) -> Result<Tree, Error> {
    let layout = new.layout();
    let copies = layout.list()?;
    copies
        .snapshots
        .iter()
        .chain(&copies.logs)
        .try_for_each(|old| disk.remove_durably(&old.path))?;
    save(disk, layout.snapshot_dir(), &tree, format).map_err(Error::Unproven)?;

    let outline = |tree: &Tree| (tree.zxid(), tree.digest(), tree.session_count());
    let expected = outline(&tree);
    drop(tree);
    let tree = prove(new, options)?.restored.tree;
    if outline(&tree) == expected { Ok(tree) } else { Err(Error::Differs) }
}
