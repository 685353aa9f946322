use std::time::Duration;
use std::{mem, thread};

use zkstore_fs::{Destination, Disk, EpochFile, Layout, NewDataDir, Origin, Ownership};
use zkstore_restore::rewrite::{Epoch, Rewrite};
use zkstore_restore::{Certainty, Report, Restored, SaveOptions, Source, restore, save};
use zkstore_tree::{Selection, Tree};

use crate::copy::{self, EpochFileCopies};
use crate::proof::{CopyProof, prove};
use crate::{Error, Options};

/// How often it starts over because the directory changed beneath it.
const RETRIES: usize = 8;
/// Time for a server to finish what a failed attempt may have caught it at.
const PAUSE: Duration = Duration::from_millis(50);

/// A copy that was proved and published.
#[derive(Debug)]
#[non_exhaustive]
pub struct Backup {
    /// The state that it restores to, with the report of the source's restore. That names the files
    /// that were copied, and has the certainty and the warnings.
    ///
    /// The tree has the zxid, the counts and the digest, but may [hold](zkstore_tree::View::is_whole) few nodes.
    pub restored: Restored,
    /// Whether it holds one exact snapshot of their state in place of those files.
    pub is_rewritten: bool,
    /// The size of its snapshot and logs.
    pub bytes: u64,
}

/// Copies `source` to `destination`, which must be missing or empty, and appears whole or not at all.
///
/// The copy holds every transaction that was in the logs when the call began. If damage keeps it
/// from that, it fails.
pub fn backup(
    disk: &dyn Disk,
    source: &Layout,
    destination: &Destination,
    options: &Options,
) -> Result<Backup, Error> {
    destination.check_vacant()?;
    let mut failures = Vec::new();
    let (restored, is_rewritten) = loop {
        // Read before the files are listed, so that an election at any later time shows.
        let epochs = EpochFileCopies::read(source)?;
        let listing = source.list()?;
        let error = match attempt(disk, source, &epochs, destination, options) {
            Err(error) if error.may_pass() => error,
            outcome => break outcome?,
        };
        // Failing twice at one place in the same files is no race.
        let failure = (listing, mem::discriminant(&error), error.place());
        if failures.len() == RETRIES || failures.last() == Some(&failure) {
            return Err(error);
        }
        failures.push(failure);
        thread::sleep(PAUSE);
    };
    Backup::in_directory(destination, restored, is_rewritten)
}

/// Like [`backup`] for any source, such as an archive. The copy is one exact snapshot of the latest state.
pub fn backup_state(
    disk: &dyn Disk,
    source: &Source,
    destination: &Destination,
    options: &Options,
) -> Result<Backup, Error> {
    destination.check_vacant()?;
    let mut restored = source.restore_only(Selection::default(), &options.for_source())?;
    let (tree, report) = (mem::replace(&mut restored.tree, Tree::new()), &restored.report);
    let format = SaveOptions::like(report);
    let new = NewDataDir::create(disk, destination, format.ownership)?;
    for file in EpochFile::BOTH {
        report
            .listing
            .epoch(file)
            .map_or(Ok(()), |epoch| file.write(disk, &new.layout(), epoch))?;
    }
    restored.tree = rewrite(disk, &new, tree, &format, report, options)?;
    Origin::record_copy(disk, &new.layout(), restored.tree.zxid())?;
    new.publish()?;
    Backup::in_directory(destination, restored, true)
}

impl Backup {
    fn in_directory(
        destination: &Destination,
        restored: Restored,
        is_rewritten: bool,
    ) -> Result<Backup, Error> {
        let bytes = destination.layout().list()?.data_files().map(|file| file.size()).sum();
        Ok(Backup { restored, is_rewritten, bytes })
    }
}

/// Returns the restore of the source, and whether the copy was rewritten as one snapshot.
fn attempt(
    disk: &dyn Disk,
    source: &Layout,
    epochs: &EpochFileCopies,
    destination: &Destination,
    options: &Options,
) -> Result<(Restored, bool), Error> {
    let directory = Source::Directory(source.clone());
    let mut restored = directory.restore_only(Selection::default(), &options.for_source())?;
    let certainty = restored.report.certainty();
    if options.best_effort && !certainty.is_sound() {
        // Its files would not restore, so the copy is the state itself.
        let mut rewrite = Rewrite::new(&directory, &mut restored)?;
        rewrite.epoch = Epoch::Keep;
        rewrite.write(disk, destination)?;
        return Ok((restored, true));
    }
    let reached = restored.tree.zxid();
    let state = restored.tree.fingerprint();
    // Only one whole tree is in memory at a time. A partial one is kept, since the copy's own cannot
    // be written once the copied files are gone.
    let mut partial =
        Some(mem::replace(&mut restored.tree, Tree::new())).filter(|tree| !tree.is_whole());
    let selection = Selection::default();
    let mut selection = if partial.is_some() { selection } else { selection.subtree("/") };
    let report = &restored.report;

    let new = NewDataDir::create(disk, destination, Ownership::of_layout(source))?;
    copy::data_files(report, reached, options.for_source().read_options(), &new)?;
    if report.base.is_none() && state == Tree::new().fingerprint() {
        save(disk, new.layout().snapshot_dir(), &Tree::new(), &SaveOptions::like(report))?;
    }
    // A member whose epoch is newer than its data could win an election, and undo commits.
    if EpochFileCopies::read(source)? != *epochs {
        return Err(Error::Unsettled);
    }
    epochs.write(&new)?;

    let CopyProof { restored: Restored { mut tree, report: of_copy, .. }, suits_zookeeper } =
        match prove(disk, &new, report, selection.clone(), options) {
            Ok(proof) if proof.restored.tree.fingerprint() == state => proof,
            // Files that leave a doubt may read otherwise once some are left behind.
            proof if certainty < Certainty::Exact => {
                drop((proof, partial.take()));
                let restored = restore(&report.listing, &options.for_copy(), &mut selection)?;
                CopyProof { restored, suits_zookeeper: false }
            }
            proof => return Err(proof.err().unwrap_or(Error::Unsettled)),
        };
    if !suits_zookeeper {
        let mut format = SaveOptions::like(&of_copy);
        format.compression =
            report.base.as_ref().map(|base| base.summary.compression).unwrap_or_default();
        tree = rewrite(disk, &new, partial.unwrap_or(tree), &format, report, options)?;
    }
    new.copy_myid(source)?;
    Origin::record_copy(disk, &new.layout(), tree.zxid())?;
    new.publish()?;
    restored.tree = tree;
    Ok((restored, !suits_zookeeper))
}

/// Replaces the copied files with one exact snapshot of `tree`, and proves that in its turn.
fn rewrite(
    disk: &dyn Disk,
    new: &NewDataDir<'_>,
    tree: Tree,
    format: &SaveOptions,
    of_source: &Report,
    options: &Options,
) -> Result<Tree, Error> {
    let layout = new.layout();
    layout.list()?.data_files().try_for_each(|old| disk.remove_durably(&old.path))?;
    save(disk, layout.snapshot_dir(), &tree, format)?;

    let expected = tree.fingerprint();
    drop(tree);
    let tree = prove(disk, new, of_source, Selection::default(), options)?.restored.tree;
    if tree.fingerprint() == expected { Ok(tree) } else { Err(Error::Differs) }
}
