use std::io::{self, Write};
use std::mem;
use std::path::{Path, PathBuf};

use zkstore_format::snapshot::{NodeRecord, Trailer};
use zkstore_format::{Adler32, Compression, FileHeader, FileName, Zxid};
use zkstore_fs::{AtomicFile, Disk, Ownership};

use crate::compress::Sink;
use crate::stream::SIGNATURE;
use crate::{Error, ErrorKind, STREAM_NAME, Tables};

const BUFFER_BYTES: usize = 256 << 10;

/// Writes one snapshot, in constant memory. Until it is [finished](Self::finish) the file has a
/// name that nothing takes for a snapshot, and dropping the writer removes it.
#[derive(derive_more::Debug)]
#[debug("SnapshotWriter({:?})", _0.path)]
pub struct SnapshotWriter<'d>(StreamWriter<Sink<AtomicFile<'d>>>);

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
        let path = dir.join(FileName::Snapshot { zxid, compression }.to_string());
        let sink = AtomicFile::create(disk, &path, ownership)
            .map_err(ErrorKind::Fs)
            .and_then(|file| Sink::new(file, compression));
        let sink = sink.map_err(|kind| Error { kind, file: path.clone(), offset: 0 })?;

        let stream = StreamWriter::new(sink, Some(FileHeader::SNAPSHOT), tables);
        Ok(SnapshotWriter(StreamWriter { path, ..stream }))
    }

    /// Adds the next node. The root must be first, and each parent before its children.
    #[inline]
    pub fn add(&mut self, node: &NodeRecord<'_>) -> Result<(), Error> {
        self.0.add(node)
    }

    /// For code that adds nodes to a file or to a stream alike.
    pub fn as_stream(&mut self) -> &mut StreamWriter<impl Write + use<'d>> {
        &mut self.0
    }

    /// Seals it, syncs it, and gives it its real name, which it returns.
    pub fn finish(mut self, trailer: &Trailer) -> Result<PathBuf, Error> {
        self.0.end(Some(trailer))?;
        let StreamWriter { output, path, offset, .. } = self.0;
        let file = output.finish().map_err(zkstore_fs::Error::io("write", &path));
        match file.and_then(AtomicFile::publish) {
            Ok(()) => Ok(path),
            Err(cause) => Err(Error { kind: cause.into(), file: path, offset }),
        }
    }
}

/// Writes one snapshot to a stream, in constant memory and in large parts.
#[derive(Debug)]
pub struct StreamWriter<W> {
    output: W,
    path: PathBuf,
    buffer: Vec<u8>,
    /// The size and checksum of what has left the buffer.
    offset: u64,
    checksum: Adler32,
}

impl<W: Write> StreamWriter<W> {
    /// Starts with a file's `header`, or bare as a leader does.
    pub fn new(output: W, header: Option<FileHeader>, tables: &Tables) -> Self {
        let (mut buffer, checksum) = (Vec::new(), Adler32::default());
        header.inspect(|header| header.encode(&mut buffer));
        tables.encode(&mut buffer);
        StreamWriter { output, path: STREAM_NAME.into(), buffer, offset: 0, checksum }
    }

    /// Adds the next node. The root must be first, and each parent before its children.
    #[inline]
    pub fn add(&mut self, node: &NodeRecord<'_>) -> Result<(), Error> {
        node.encode(&mut self.buffer);
        if self.buffer.len() >= BUFFER_BYTES { self.write_out() } else { Ok(()) }
    }

    /// Adds the next nodes, which are whole and [encoded](NodeRecord::encode) already.
    pub fn add_encoded(&mut self, nodes: &[u8]) -> Result<(), Error> {
        self.write_out()?;
        self.write(nodes)
    }

    /// Ends it with the trailer, or else with a leader's signature.
    pub fn finish(mut self, trailer: Option<&Trailer>) -> Result<(), Error> {
        self.end(trailer)
    }

    fn end(&mut self, trailer: Option<&Trailer>) -> Result<(), Error> {
        NodeRecord::encode_end(&mut self.buffer);
        let mut before = self.checksum.clone();
        before.update(&self.buffer);
        match trailer {
            Some(trailer) => trailer.encode(&before, &mut self.buffer),
            None => self.buffer.extend_from_slice(SIGNATURE),
        }
        self.write_out()?;
        self.output.flush().map_err(|cause| self.failure(cause))
    }

    fn write_out(&mut self) -> Result<(), Error> {
        let mut buffer = mem::take(&mut self.buffer);
        self.write(&buffer)?;
        buffer.clear();
        self.buffer = buffer;
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.checksum.update(bytes);
        self.output.write_all(bytes).map_err(|cause| self.failure(cause))?;
        self.offset += bytes.len() as u64;
        Ok(())
    }

    fn failure(&self, cause: io::Error) -> Error {
        let kind = zkstore_fs::Error::io("write", &self.path)(cause).into();
        Error { kind, file: self.path.clone(), offset: self.offset }
    }
}
