//! The bytes of a tar file, decompressed and counted.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use zkstore_format::Compression;
use zkstore_fs::{Gunzip, open_regular};

pub(super) const BLOCK: usize = 512;
const VOLUME_LABEL: u8 = b'V';
const READ_BYTES: usize = 256 << 10;

pub(super) fn is_tar(path: &Path) -> bool {
    let mut block = [0; BLOCK];
    let read = |file| decompressed(file)?.read_exact(&mut block);
    if !open_regular(path).map(read).is_ok_and(|read| read.is_ok()) {
        return false;
    }
    // Only the checksum is in the header of every kind of tar.
    let header = tar::Header::from_byte_slice(&block);
    let mut resummed = header.clone();
    resummed.set_cksum();
    header.cksum().ok().is_some_and(|sum| resummed.cksum().ok() == Some(sum))
}

/// The file from its first entry on. GNU's volume label has no size, which the tar reader refuses.
pub(super) fn entries(file: File) -> io::Result<Box<dyn Read>> {
    let (mut rest, mut first) = (decompressed(file)?, [0; BLOCK]);
    rest.read_exact(&mut first)?;
    Ok(match tar::Header::from_byte_slice(&first).entry_type().as_byte() {
        VOLUME_LABEL => rest,
        _ => Box::new(io::Cursor::new(first).chain(rest)),
    })
}

fn decompressed(file: File) -> io::Result<Box<dyn Read>> {
    let mut file = BufReader::with_capacity(READ_BYTES, file);
    Ok(match Compression::sniff(file.fill_buf()?) {
        Compression::Gzip => Box::new(Gunzip::new(file, false)),
        _ => Box::new(file),
    })
}

/// The tar reader keeps a long name in memory whatever its length, and takes a file that is cut short
/// for a whole one. This stops both.
pub(super) struct LimitedReader<'a> {
    pub(super) inner: Box<dyn Read>,
    /// How many more bytes may be read.
    pub(super) allowance: &'a Cell<u64>,
}

impl Read for LimitedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        if self.allowance.get() == 0 {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "an entry's header is far too long",
            ));
        }
        let len = self.inner.by_ref().take(self.allowance.get()).read(buffer)?;
        self.allowance.set(self.allowance.get() - len as u64);
        match len {
            0 => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it is cut short")),
            _ => Ok(len),
        }
    }
}
