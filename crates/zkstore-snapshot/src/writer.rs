use std::fmt;
use std::path::{Path, PathBuf};

use zkstore_format::snapshot::{NodeRecord, Trailer};
use zkstore_format::{Adler32, Compression, FileHeader, FileName, Zxid};
use zkstore_fs::{AtomicFile, Disk, Ownership};

use crate::compress::Sink;
use crate::{Error, ErrorKind, Tables};

const BUFFER_BYTES: usize = 256 << 10;

/// Writes one snapshot, in constant memory. Until it is [finished](Self::finish) the file has a
/// name that nothing takes for a snapshot, and dropping the writer removes it.
pub struct SnapshotWriter<'d> {
    sink: Sink<'d>,
    path: PathBuf,
    buffer: Vec<u8>,
    /// The size and checksum of what has left the buffer.
    offset: u64,
    checksum: Adler32,
}

impl<'d> SnapshotWriter<'d> {
    /// Starts the snapshot named after `zxid` in the folder `dir`.
    pub fn create(
        disk: &'d dyn Disk,
        dir: &Path,
        zxid: Zxid,
        compression: Compression,
        ownership: Ownership,
        tables: &Tables,
    ) -> Result<Self, Error> {
        let path = dir.join(FileName::Snapshot(zxid, compression).to_string());
        let sink = AtomicFile::create(disk, &path).map_err(ErrorKind::Fs).and_then(|file| {
            file.set_ownership(ownership);
            Sink::new(file, compression)
        });
        let sink = sink.map_err(|kind| Error { kind, file: path.clone(), offset: 0 })?;

        let mut buffer = Vec::new();
        FileHeader::SNAPSHOT.encode(&mut buffer);
        tables.encode(&mut buffer);
        Ok(SnapshotWriter { sink, path, buffer, offset: 0, checksum: Adler32::default() })
    }

    /// Adds the next node. The root must be first, and each parent before its children.
    #[inline]
    pub fn add(&mut self, node: &NodeRecord<'_>) -> Result<(), Error> {
        node.encode(&mut self.buffer);
        if self.buffer.len() >= BUFFER_BYTES { self.write_out() } else { Ok(()) }
    }

    /// Seals it, syncs it, and gives it its real name, which it returns.
    pub fn finish(mut self, trailer: &Trailer) -> Result<PathBuf, Error> {
        NodeRecord::encode_end(&mut self.buffer);
        let mut before = self.checksum.clone();
        before.update(&self.buffer);
        trailer.encode(&before, &mut self.buffer);
        self.write_out()?;

        let file = self.sink.finish().map_err(zkstore_fs::Error::io("write", &self.path));
        match file.and_then(AtomicFile::publish) {
            Ok(()) => Ok(self.path),
            Err(cause) => Err(Error { kind: cause.into(), file: self.path, offset: self.offset }),
        }
    }

    fn write_out(&mut self) -> Result<(), Error> {
        self.checksum.update(&self.buffer);
        let written =
            self.sink.write_all(&self.buffer).map_err(zkstore_fs::Error::io("write", &self.path));
        written.map_err(|cause| Error {
            kind: cause.into(),
            file: self.path.clone(),
            offset: self.offset,
        })?;
        self.offset += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }
}

impl fmt::Debug for SnapshotWriter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SnapshotWriter")
            .field("path", &self.path)
            .field("offset", &self.offset)
            .finish()
    }
}
