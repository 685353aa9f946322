use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use zkstore_format::snapshot::Trailer;
use zkstore_format::{Compression, FileHeader, Limits};
use zkstore_fs::{BufferPool, Chunk, Input, ReadMode, Readable};

use crate::ErrorKind;

/// A snapshot's uncompressed bytes. Its content decides the compression, not its name.
pub(crate) struct Feed {
    pub(crate) compression: Compression,
    bytes: Bytes,
}

enum Bytes {
    Plain(Input),
    Compressed {
        stream: Box<dyn Read + Send>,
        path: PathBuf,
        taken: Arc<AtomicU64>,
        pool: BufferPool,
    },
}

/// Counts the bytes that a decompressor takes from a file.
struct Counted(Box<dyn Read + Send>, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&len| _ = self.1.fetch_add(len as u64, Ordering::Relaxed))
    }
}

impl Feed {
    pub(crate) fn open(file: &(impl Readable + ?Sized), mode: ReadMode) -> Result<Feed, ErrorKind> {
        let input = Input::open(file, mode)?;
        let compression = Compression::sniff(input.read_at(0, &mut [0; 8])?);
        input.damage().map_or(Ok(()), |cause| Err(ErrorKind::Decompress(cause)))?;
        let (path, taken) = (file.path().to_owned(), Arc::default());
        let (stream, taken) = match (compression, file.remote()) {
            (Compression::None, None) => {
                return Ok(Feed { compression, bytes: Bytes::Plain(input) });
            }
            // Whoever stores it has unpacked it.
            (Compression::None, Some(remote)) => (input.into_stream()?, remote.progress()),
            _ => {
                (decompress(Counted(input.into_stream()?, Arc::clone(&taken)), compression)?, taken)
            }
        };
        Ok(Feed {
            compression,
            bytes: Bytes::Compressed { stream, path, taken, pool: BufferPool::default() },
        })
    }

    pub(crate) fn is_compressed(&self) -> bool {
        matches!(self.bytes, Bytes::Compressed { .. })
    }

    /// How much of the file was read to get this far into the uncompressed bytes.
    pub(crate) fn position(&self, offset: u64) -> u64 {
        if let Bytes::Compressed { taken, .. } = &self.bytes {
            taken.load(Ordering::Relaxed)
        } else {
            offset
        }
    }

    /// Up to `len` bytes from `offset`. The start of them is `held`: the end of the last chunk.
    pub(crate) fn chunk(
        &mut self,
        offset: u64,
        held: &[u8],
        len: usize,
    ) -> Result<Chunk, ErrorKind> {
        let (stream, path, pool) = match &mut self.bytes {
            Bytes::Plain(input) => return Ok(input.chunk(offset, len)?),
            Bytes::Compressed { stream, path, pool, .. } => (stream, path, pool),
        };
        let (mut buffer, mut filled) = (pool.take(len), held.len());
        buffer[..filled].copy_from_slice(held);
        while filled < len {
            match stream.read(&mut buffer[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(read_failure(cause, path)),
            }
        }
        Ok(Chunk::of_buffer(buffer, filled))
    }
}

#[cfg_attr(not(any(feature = "gzip", feature = "snappy")), allow(unused_variables))]
fn decompress(file: Counted, compression: Compression) -> Result<Box<dyn Read + Send>, ErrorKind> {
    let file = io::BufReader::with_capacity(128 << 10, file);
    match compression {
        #[cfg(feature = "gzip")]
        Compression::Gzip => Ok(Box::new(zkstore_fs::Gunzip::new(file, true))),
        #[cfg(feature = "snappy")]
        Compression::Snappy => Ok(Box::new(crate::snappy::Decoder::new(file))),
        _ => Err(ErrorKind::Unsupported(compression)),
    }
}

/// Tells a failure of the disk or the network from one of a decompressor.
fn read_failure(cause: io::Error, path: &Path) -> ErrorKind {
    match cause.kind() {
        _ if cause.raw_os_error().is_some() || cause.kind() == io::ErrorKind::ConnectionAborted => {
            zkstore_fs::Error::io("read", path)(cause).into()
        }
        io::ErrorKind::UnexpectedEof => ErrorKind::Truncated,
        _ => ErrorKind::Decompress(cause.into()),
    }
}

/// Whether the file at `path` starts as a snapshot does, whatever its name and compression.
pub fn is_snapshot(path: &Path) -> Result<bool, zkstore_fs::Error> {
    match Feed::open(path, ReadMode::Buffered).and_then(|mut feed| feed.chunk(0, &[], 4)) {
        Ok(start) => Ok(*start == FileHeader::SNAPSHOT.magic),
        Err(ErrorKind::Fs(error)) => Err(error),
        Err(_) => Ok(false),
    }
}

/// The trailer of a snapshot, if it is sound in itself. The rest may be damaged.
///
/// Of an uncompressed file it reads only the last bytes.
pub fn read_trailer(file: &(impl Readable + ?Sized), limits: Limits) -> Option<Trailer> {
    let Feed { compression, bytes } = Feed::open(file, ReadMode::Buffered).ok()?;
    let mut stream = match bytes {
        Bytes::Compressed { stream, .. } => stream,
        Bytes::Plain(input) => {
            let start = input.size().ok()?.saturating_sub(Trailer::MAX_LEN as u64);
            return Trailer::decode_detached(
                input.read_at(start, &mut [0; Trailer::MAX_LEN]).ok()?,
            );
        }
    };
    /// Snappy blocks stand alone, so reading can go on after a few bad ones.
    const MOST_BAD_BLOCKS: usize = 16;
    let mut bad_blocks = 0..if compression == Compression::Snappy { MOST_BAD_BLOCKS } else { 0 };
    let (mut end, mut buffer, mut total) = (Vec::new(), vec![0; 64 << 10], 0);
    loop {
        match stream.read(&mut buffer) {
            Ok(len @ 1..) => {
                total += len as u64;
                limits.check_decompressed(total).ok()?;
                end.extend_from_slice(&buffer[len.saturating_sub(Trailer::MAX_LEN)..len]);
                end.drain(..end.len().saturating_sub(Trailer::MAX_LEN));
            }
            Err(_) if bad_blocks.next().is_some() => {}
            _ => return Trailer::decode_detached(&end),
        }
    }
}
