//! A base is an exact snapshot in gzip, with the checksum of its bytes in its key.

use std::io;
use std::path::PathBuf;

use zkstore_format::Compression;
use zkstore_fs::{Ownership, RealDisk, TempFolder};
use zkstore_restore::{Restored, SaveOptions, save};

use crate::key::{Base, ObjectKey};
use crate::{Archive, Error};

/// A base that is ready to be sent.
pub(crate) struct NewBase {
    pub(crate) base: Base,
    path: PathBuf,
    _folder: TempFolder,
}

impl NewBase {
    /// It takes the state, so that its memory is free during the upload.
    pub(crate) fn of(state: Restored, timeline: u32) -> Result<NewBase, Error> {
        let (folder, mut format) = (TempFolder::new()?, SaveOptions::like(&state.report));
        // The trailer tells a reader that the snapshot holds nothing later than its name.
        (format.compression, format.last_zxid, format.ownership) =
            (Compression::Gzip, true, Ownership::default());
        let path = save(&RealDisk, folder.path(), &state.tree, &format)?;
        let mut file = flate2::CrcReader::new(zkstore_fs::open_regular(&path)?);
        let size = io::copy(&mut file, &mut io::sink()).map_err(Error::io("read", &path))?;
        let checksum = file.crc().sum();
        Ok(NewBase {
            base: Base { timeline, zxid: state.tree.zxid(), checksum, size },
            path,
            _folder: folder,
        })
    }

    /// For a state that is known to be of its timeline's history.
    pub(crate) fn send(self, archive: &Archive) -> Result<(), Error> {
        self.upload(ObjectKey::Accepted, archive)
    }

    /// For a state that becomes part of its timeline only if a claim wins.
    pub(crate) fn offer(self, archive: &Archive) -> Result<Base, Error> {
        self.upload(ObjectKey::Offered, archive).map(|()| self.base)
    }

    fn upload(&self, mark: fn(Base) -> ObjectKey, archive: &Archive) -> Result<(), Error> {
        archive.put(mark(self.base), Vec::new())?;
        archive.count_upload(self.base.size);
        archive.storage().upload(&self.base.to_string(), &self.path)
    }
}
