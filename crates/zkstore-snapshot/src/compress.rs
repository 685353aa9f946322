use std::io::{self, Write};

use zkstore_format::Compression;

use crate::{Error, ErrorKind, STREAM_NAME};

/// A snapshot's file behind its compressor.
pub(crate) enum Sink<W: Write> {
    Plain(W),
    #[cfg(feature = "gzip")]
    Gzip(crate::gzip::Encoder<W>),
    #[cfg(feature = "snappy")]
    Snappy(crate::snappy::Encoder<W>),
}

impl<W: Write> Sink<W> {
    pub(crate) fn new(file: W, compression: Compression) -> Result<Self, ErrorKind> {
        match compression {
            Compression::None => Ok(Sink::Plain(file)),
            #[cfg(feature = "gzip")]
            Compression::Gzip => {
                Ok(Sink::Gzip(crate::gzip::Encoder::new(file, zkstore_fs::cores_for(u64::MAX))))
            }
            #[cfg(feature = "snappy")]
            Compression::Snappy => Ok(Sink::Snappy(crate::snappy::Encoder::new(file))),
            _ => Err(ErrorKind::Unsupported(compression)),
        }
    }

    pub(crate) fn finish(self) -> io::Result<W> {
        match self {
            Sink::Plain(file) => Ok(file),
            #[cfg(feature = "gzip")]
            Sink::Gzip(encoder) => encoder.finish(),
            #[cfg(feature = "snappy")]
            Sink::Snappy(encoder) => Ok(encoder.into_inner()),
        }
    }
}

impl<W: Write> Write for Sink<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Sink::Plain(file) => file.write_all(bytes),
            #[cfg(feature = "gzip")]
            Sink::Gzip(encoder) => encoder.write_all(bytes),
            #[cfg(feature = "snappy")]
            Sink::Snappy(encoder) => encoder.write_all(bytes),
        }?;
        Ok(bytes.len())
    }

    /// Only [`Sink::finish`] empties a compressor.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The size that a snapshot's file would have. `write` gives its uncompressed bytes, of which none are kept.
pub fn compressed_size(
    compression: Compression,
    write: impl FnOnce(&mut dyn Write) -> Result<(), Error>,
) -> Result<u64, Error> {
    let failure = |kind| Error { kind, file: STREAM_NAME.into(), offset: 0 };
    let mut sink = Sink::new(ByteCounter(0), compression).map_err(failure)?;
    write(&mut sink)?;
    let counter = sink.finish().map_err(zkstore_fs::Error::io("write", STREAM_NAME.as_ref()));
    Ok(counter.map_err(|cause| failure(cause.into()))?.0)
}

struct ByteCounter(u64);

impl Write for ByteCounter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
