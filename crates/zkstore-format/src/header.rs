use crate::jute::Put;
use crate::{Error, Reader};

/// The first 16 bytes of a log or an uncompressed snapshot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileHeader {
    /// Says which kind of file it is.
    pub magic: [u8; 4],
    /// Always 2.
    pub version: i32,
    /// Never read by ZooKeeper.
    pub dbid: i64,
}

impl FileHeader {
    /// Its size on disk.
    pub const LEN: usize = 16;
    /// The header that ZooKeeper gives a log.
    pub const LOG: FileHeader = FileHeader { magic: *b"ZKLG", version: 2, dbid: 0 };
    /// The header that ZooKeeper gives a snapshot.
    pub const SNAPSHOT: FileHeader = FileHeader { magic: *b"ZKSN", version: 2, dbid: -1 };

    /// Reads a header, which must have the magic and version of `kind`.
    pub fn decode(input: &mut Reader<'_>, kind: FileHeader) -> Result<FileHeader, Error> {
        let magic = *input.array()?;
        if magic != kind.magic {
            return Err(Error::BadMagic(magic));
        }
        let version = input.i32()?;
        if version != kind.version {
            return Err(Error::BadVersion(version));
        }
        Ok(FileHeader { magic, version, dbid: input.i64()? })
    }

    /// Appends the header.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.magic);
        out.put_i32(self.version);
        out.put_i64(self.dbid);
    }
}
