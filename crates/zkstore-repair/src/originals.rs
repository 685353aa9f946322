//! Keeping the originals of the files that a repair changes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use zkstore_format::Printable;
use zkstore_fs::{AtomicFile, Disk, Error, Layout, Ownership, SetAside, Staging};

use crate::copy::copy;
use crate::rehearsal::FileChange;

const INSTRUCTIONS: &str = "UNDO.txt";

/// How to take back a repair, as long as no server has run since.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Undo {
    /// The folder with the originals. If there was no room for one, it is `version-2` itself, where
    /// they have names that no server reads.
    pub folder: PathBuf,
    /// The `UNDO.txt` that has these instructions, unless there was no room for it.
    pub file: Option<PathBuf>,
    /// Each original, and the path to copy it back to.
    pub originals: Vec<(PathBuf, PathBuf)>,
    /// The files that were not there before.
    pub added: Vec<PathBuf>,
}

impl Undo {
    /// The steps in words, one a line.
    pub fn instructions(&self) -> String {
        let show = |path: &Path| {
            Printable::path(&std::path::absolute(path).unwrap_or(path.to_owned())).to_string()
        };
        let mut text = "To undo the repair, before any server has run on the result:\n".to_owned();
        for (kept, path) in &self.originals {
            text += &format!("  copy {} to {}, with its owner and mode\n", show(kept), show(path));
        }
        for path in &self.added {
            text += &format!("  remove {}\n", show(path));
        }
        text
    }
}

/// Where each original is kept. One that is overwritten is copied there first. One that is set aside is
/// moved there when its turn comes.
pub(crate) struct Originals {
    pub(crate) undo: Undo,
    /// The new paths, by the index of the change that moves a file.
    pub(crate) moves: BTreeMap<usize, PathBuf>,
}

impl Originals {
    /// Makes their folder and the copies, whole or not at all.
    pub(crate) fn keep(
        disk: &dyn Disk,
        layout: &Layout,
        changes: &[FileChange],
        usual: Ownership,
    ) -> Result<Originals, Error> {
        let folder = new_folder(layout)?;
        let originals = Originals::arrange(changes, &folder, true);
        let needs_no_space = changes.iter().all(|change| change.content.is_none());
        match originals.make_folder(disk, usual) {
            Err(error) if error.is_disk_full() && needs_no_space => {
                let mut in_place = Originals::arrange(changes, &folder, false);
                (in_place.undo.folder, in_place.undo.file) = (layout.snapshot_dir().into(), None);
                Ok(in_place)
            }
            made => made.map(|()| originals),
        }
    }

    fn arrange(changes: &[FileChange], folder: &Path, has_folder: bool) -> Originals {
        let (file, mut moves) = (Some(folder.join(INSTRUCTIONS)), BTreeMap::new());
        let mut undo =
            Undo { folder: folder.into(), file, originals: Vec::new(), added: Vec::new() };
        // Only the first change to a path meets its original.
        let firsts: BTreeMap<&PathBuf, usize> =
            changes.iter().enumerate().rev().map(|(index, change)| (&change.path, index)).collect();
        for (path, index) in firsts {
            if !path.exists() {
                undo.added.push(path.clone());
                continue;
            }
            let (name, is_moved) =
                (path.file_name().unwrap_or_default(), changes[index].content.is_none());
            let mut kept = folder.join(name);
            if is_moved && !(has_folder && can_be_renamed(path, folder)) {
                let mut new_name = folder.file_name().unwrap_or_default().to_owned();
                new_name.extend([".".as_ref(), name]);
                kept = path.with_file_name(new_name);
            }
            // Split folders may each have a stray of one name.
            while kept.symlink_metadata().is_ok()
                || undo.originals.iter().any(|(other, _)| *other == kept)
            {
                kept.as_mut_os_string().push("~");
            }
            moves.extend(is_moved.then(|| (index, kept.clone())));
            undo.originals.push((kept, path.clone()));
        }
        Originals { undo, moves }
    }

    fn make_folder(&self, disk: &dyn Disk, usual: Ownership) -> Result<(), Error> {
        let Undo { folder, originals, .. } = &self.undo;
        let mut staging = Staging::create(disk, folder)?;
        usual.give_dir(staging.path());
        for (kept, path) in originals {
            if !self.moves.values().any(|moved| moved == kept) {
                let staged = staging.path().join(kept.file_name().unwrap_or_default());
                copy(disk, path, &staged, Ownership::of_file(path))?;
            }
        }
        AtomicFile::put(
            disk,
            &staging.path().join(INSTRUCTIONS),
            usual,
            self.undo.instructions().as_bytes(),
        )?;
        staging.rename(disk, folder)?;
        // A folder that stayed would pass for a repair that was begun.
        disk.sync_parent(folder).inspect_err(|_| drop(std::fs::remove_dir_all(folder)))
    }
}

/// The first free name beside `version-2`, where no server looks and no purge deletes.
fn new_folder(layout: &Layout) -> Result<PathBuf, Error> {
    let dir = layout.snapshot_dir();
    let dir = std::path::absolute(dir).map_err(Error::io("open", dir))?;
    let home = dir.parent().filter(|_| dir.ends_with(Layout::VERSION_DIR)).unwrap_or(&dir);
    let mut names =
        (1..u32::MAX).map(|number| home.join(format!("{}{number}", SetAside::REPAIR_PREFIX)));
    names.find(|path| path.symlink_metadata().is_err()).ok_or(Error::NotEmpty(home.to_owned()))
}

/// Whether `file` can be moved into the new `folder` without a copy. A link stays where it is, since it
/// may be relative.
fn can_be_renamed(file: &Path, folder: &Path) -> bool {
    let folders = file.parent().zip(folder.parent());
    !file.is_symlink() && folders.is_some_and(|(from, home)| zkstore_fs::on_one_mount(from, home))
}
