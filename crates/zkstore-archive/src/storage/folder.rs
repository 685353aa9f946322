//! An archive in a folder, with the care that a file system needs and a bucket does not.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use object_store::local::LocalFileSystem;
use zkstore_format::Printable;
use zkstore_fs::{Disk, RealDisk};

use super::blocking::Blocking;
use super::{Download, Listed, Storage, half_written, private};
use crate::archive_format::is_marker;
use crate::{Error, Refusal};

/// The top of a volume has it, and only root can read it.
const LOST_AND_FOUND: &str = "lost+found";

#[derive(Debug)]
pub(super) struct Folder {
    root: PathBuf,
    objects: Blocking,
}

impl Folder {
    pub(super) fn open(path: &Path, may_create: bool) -> Result<Folder, Error> {
        if may_create && !path.exists() {
            // It will hold every secret of the tree.
            zkstore_fs::create_private_dirs(path)?;
            (&RealDisk as &dyn Disk).sync_parent(path)?;
        }
        let name = Printable::path(path).to_string();
        let files = LocalFileSystem::new_with_prefix(path).ok().filter(|_| path.is_dir());
        let files =
            files.ok_or_else(|| Error::NotAnArchive(format!("there is no folder {name}")))?;
        let objects = Blocking::new(Arc::new(files.with_fsync(true)), name)?;
        let folder = Folder { root: path.to_owned(), objects };
        if may_create {
            folder.remove_half_written();
        }
        Ok(folder)
    }

    /// Without the folder, a write would make it again: open to all, and perhaps on the wrong disk.
    fn objects(&self) -> Result<&Blocking, Error> {
        let gone = || format!("the folder {} has disappeared", Printable::path(&self.root));
        self.root.is_dir().then_some(&self.objects).ok_or_else(|| Error::Unavailable(gone()))
    }

    fn write<T>(
        &self,
        key: &str,
        request: impl FnOnce(&Blocking) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (objects, _lock) = (self.objects()?, half_written::protect(&self.root));
        private::prepare(&self.root, key).map_err(failure)?;
        request(objects).inspect(|_| private::hand_over(&self.root.join(key)))
    }
}

fn failure(error: zkstore_fs::Error) -> Error {
    match error.is_denied() {
        true => Error::Refused { why: Refusal::FolderDenied, message: error.to_string() },
        false => Error::Unavailable(error.to_string()),
    }
}

impl Storage for Folder {
    fn list(&self, offset: &str) -> Result<Vec<Listed>, Error> {
        let objects = self.objects()?;
        fs::read_dir(&self.root)
            .map_err(zkstore_fs::Error::io("list", &self.root))
            .map_err(failure)?;
        let (mut listed, folders) = objects.list_top()?;
        listed.retain(|object| *object.key > *offset);
        for folder in folders.iter().filter(|folder| folder.as_ref() != LOST_AND_FOUND) {
            listed.extend(objects.list_in(Some(folder), offset)?);
        }
        Ok(listed)
    }

    fn get(&self, key: &str) -> Result<Download, Error> {
        self.objects()?.get(key)
    }

    fn create(&self, key: &str, bytes: Vec<u8>) -> Result<bool, Error> {
        match self.write(key, |objects| objects.create(key, bytes)) {
            // No lock protects the first object, so a quicker writer may have removed our file.
            Err(Error::Unavailable(_)) if is_marker(key) && self.root.join(key).exists() => {
                Ok(false)
            }
            outcome => outcome,
        }
    }

    fn upload(&self, key: &str, file: &Path) -> Result<(), Error> {
        self.write(key, |objects| objects.upload(key, file))
    }

    fn delete(&self, keys: &[String]) -> Result<(), Error> {
        self.objects()?.delete(keys)
    }

    fn remove_half_written(&self) {
        half_written::remove_abandoned(&self.root);
    }
}
