use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use zkstore_format::{Compression, FileHeader};

use crate::ErrorKind;

pub(crate) type Stream = Box<dyn Read + Send>;

/// The uncompressed bytes of `file`. Its content decides the compression, not its name.
pub(crate) fn open(mut file: File, path: &Path) -> Result<(Stream, Compression), ErrorKind> {
    let mut start = Vec::new();
    let sniffed = file.by_ref().take(8).read_to_end(&mut start).and_then(|_| file.rewind());
    sniffed.map_err(zkstore_fs::Error::io("read", path))?;

    let compression = Compression::sniff(&start);
    let stream: Stream = match compression {
        Compression::None => Box::new(file),
        #[cfg(feature = "gzip")]
        Compression::Gzip => Box::new(flate2::read::MultiGzDecoder::new(file)),
        #[cfg(feature = "snappy")]
        Compression::Snappy => Box::new(crate::snappy::Decoder::new(io::BufReader::new(file))),
        _ => return Err(ErrorKind::Unsupported(compression)),
    };
    Ok((stream, compression))
}

/// Tells a failure of the disk from one of a decompressor.
pub(crate) fn read_failure(cause: io::Error, path: &Path) -> ErrorKind {
    match cause.kind() {
        _ if cause.raw_os_error().is_some() => zkstore_fs::Error::io("read", path)(cause).into(),
        io::ErrorKind::UnexpectedEof => ErrorKind::Truncated,
        _ => ErrorKind::Decompress(cause),
    }
}

/// Whether the file at `path` starts as a snapshot does, whatever its name and compression.
pub fn is_snapshot(path: &Path) -> Result<bool, zkstore_fs::Error> {
    let mut magic = [0; 4];
    match open(zkstore_fs::open_regular(path)?, path) {
        Ok((mut stream, _)) => {
            Ok(stream.read_exact(&mut magic).is_ok() && magic == FileHeader::SNAPSHOT.magic)
        }
        Err(ErrorKind::Fs(error)) => Err(error),
        Err(_) => Ok(false),
    }
}
