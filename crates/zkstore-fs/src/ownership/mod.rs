//! Passing an owner and a mode on from existing data to new files.

mod access;

use std::path::Path;

use crate::disk::parent_of;
use crate::identity::{Identity, identity};
use crate::listing::list_folder;
use crate::temp_name::is_in_temp_folder;
use crate::{Disk, Error, Layout, Listing};
use access::{Access, OWNER};

const ROOT: u32 = 0;

/// The owner and modes of existing data, to pass on to new files. What root writes is then still the
/// server's to use, and is readable by no more users than its source.
///
/// The default passes on nothing, so that only the user who writes a file can read it. Off Unix, a
/// new file gets what its folder passes on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Ownership(Option<Source>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Source {
    /// These lack the rights that a folder on the way to the source takes away.
    file: Access,
    dir: Access,
    /// In the source's own folder, those folders still guard a file, so it keeps its whole mode.
    in_place: Option<(Identity, Access)>,
    /// Whether its owner says nothing about who may have a copy.
    has_no_real_owner: bool,
}

impl Ownership {
    /// That of a file, and of the folder that it is in.
    pub fn of_file(path: &Path) -> Ownership {
        Ownership::of_files([path])
    }

    /// That of the first file and its folder, but only for the users who can read all of the files.
    pub fn of_files<'p>(paths: impl IntoIterator<Item = &'p Path>) -> Ownership {
        // A purge may have deleted some.
        let mut files = paths.into_iter().filter_map(|path| Some((path, Access::of(path)?)));
        let mut last = None;
        let source = files.next().and_then(|(first, file)| Source::of(first, file));
        // Most are alike, and each that is not takes a look at every folder above it.
        let others = files.filter(|&(path, file)| {
            let kind = (!path.is_symlink()).then(|| (parent_of(path), file));
            kind.is_none() || std::mem::replace(&mut last, kind) != kind
        });
        Ownership(source.map(|source| others.fold(source, Source::and)))
    }

    /// That of a layout's data files, led by the newest snapshot. If it has none, that of [a
    /// newcomer](Self::for_file_in) in its folder.
    pub fn of_layout(layout: &Layout) -> Ownership {
        let Listing { snapshots, logs, .. } = layout.list().unwrap_or_default();
        let files = snapshots.iter().rev().chain(logs.iter().rev());
        Ownership::of_files(files.map(|file| &*file.path)).or_owner_of(layout.snapshot_dir())
    }

    /// For a new file in `folder`: like the newest data file there. If there is none, it is for the
    /// folder's owner alone.
    pub fn for_file_in(folder: &Path) -> Ownership {
        let Listing { snapshots, logs, .. } = list_folder(folder).unwrap_or_default();
        let newest = logs.last().or(snapshots.last());
        Ownership::of_files(newest.map(|file| &*file.path)).or_owner_of(folder)
    }

    /// For the owner of `folder` alone.
    pub fn of_owner(folder: &Path) -> Ownership {
        Ownership(Access::of(folder).map(|owner| Source {
            file: Access { mode: 0o600, ..owner },
            dir: Access { mode: 0o700, ..owner },
            in_place: None,
            has_no_real_owner: false,
        }))
    }

    /// The same for another owner. Its group gets no more rights than all others have.
    #[must_use]
    pub fn handed_to(self, user: u32, group: u32) -> Ownership {
        let hand = |access: Option<Access>, least: u32| {
            let mode = access.map_or(0, |it| {
                if it.group == group { it.mode } else { it.without_group_rights() }
            });
            Access { user, group, mode: mode | least }
        };
        let (file, dir) = (self.0.map(|it| it.file), self.0.map(|it| it.dir));
        Ownership(Some(Source {
            file: hand(file, 0o600),
            dir: hand(dir, 0o700),
            in_place: None,
            has_no_real_owner: false,
        }))
    }

    /// The same, without the rights that `other` lacks.
    #[must_use]
    pub fn within(self, other: Ownership) -> Ownership {
        let Some((own, other)) = self.0.zip(other.0) else { return self };
        let narrow = |own: Access, other: Access| {
            let is_same_group = own.group == other.group;
            own.masked(
                OWNER | if is_same_group { other.mode } else { other.without_group_rights() },
            )
        };
        let (file, dir) = (narrow(own.file, other.file), narrow(own.dir, other.dir));
        Ownership(Some(Source { file, dir, in_place: None, ..own }))
    }

    /// The same for files, and for directories the files' owner, for a source such as a lone file
    /// whose folder has nothing to do with it.
    #[must_use]
    pub fn files_only(self) -> Ownership {
        // Whoever may read the file may enter the directory.
        let dir = |file: Access| Access { mode: file.mode | (file.mode & 0o444) >> 2, ..file };
        Ownership(self.0.map(|source| Source { dir: dir(source.file), ..source }))
    }

    /// Creates a directory and any missing above it, each durably, and gives it to each.
    pub fn create_dirs(&self, disk: &dyn Disk, path: &Path) -> Result<(), Error> {
        let is_missing = |dir: &&Path| !dir.as_os_str().is_empty() && !dir.is_dir();
        for dir in Vec::from_iter(path.ancestors().take_while(is_missing)).into_iter().rev() {
            disk.create_dir(dir).map_err(Error::io("create", dir))?;
            self.give_dir(dir);
            disk.sync_parent(dir)?;
        }
        Ok(())
    }

    /// Gives a file the owner and mode, as far as this process may.
    pub fn give_file(&self, path: &Path) {
        let Some(source) = self.0 else { return };
        let in_place = source.in_place.filter(|&(home, _)| identity(parent_of(path)) == Some(home));
        in_place.map_or(source.file, |(_, file)| file).give(path);
    }

    /// Gives a directory the owner and mode, as far as this process may.
    pub fn give_dir(&self, path: &Path) {
        // A read-only copy must not make a directory that cannot be filled.
        self.0.and_then(|Source { dir, .. }| Access { mode: dir.mode | 0o700, ..dir }.give(path));
    }

    /// Where the source names no owner, whoever owns the folder that was made ready is the server.
    pub(crate) fn for_server_in(self, folder: &Path) -> Ownership {
        let is_another_users = Access::of(folder).is_some_and(|folder| folder.user != ROOT);
        match is_another_users && self.0.is_none_or(|source| source.has_no_real_owner) {
            true => Ownership::of_owner(folder),
            false => self,
        }
    }

    fn or_owner_of(self, folder: &Path) -> Ownership {
        if self.0.is_some() { self } else { Ownership::of_owner(folder) }
    }
}

impl Source {
    fn of(path: &Path, whole: Access) -> Option<Source> {
        let (folder, dir) = (parent_of(path), Access::of(parent_of(path))?);
        let mut file = whole.masked(Access::allowed_by(path, whole.group));
        // The server read root's file as one of the others, who now lose that right.
        if whole.user == ROOT && whole.is_public() && !file.is_public() {
            file.user = dir.user;
        }
        Some(Source {
            file,
            dir: dir.masked(Access::allowed_by(path, dir.group)),
            // A link's folder is not the one that guards the file.
            in_place: identity(folder).filter(|_| !path.is_symlink()).zip(Some(whole)),
            has_no_real_owner: file.user == ROOT && (file.is_public() || is_in_temp_folder(path)),
        })
    }

    /// Takes away the rights of those who cannot read this other file.
    fn and(self, (path, other): (&Path, Access)) -> Source {
        let narrow = |access: Access| access.masked(Access::allowed_by(path, access.group));
        let in_place = self.in_place.map(|(home, file)| match identity(parent_of(path)) {
            Some(folder) if folder == home => (home, file.masked(other.mode | OWNER)),
            _ => (home, narrow(file)),
        });
        let file = narrow(self.file);
        let has_no_real_owner = self.has_no_real_owner && file == self.file;
        Source { file, dir: narrow(self.dir), in_place, has_no_real_owner }
    }
}
