use std::path::{Path, PathBuf};

use zkstore_format::snapshot::{AclRecord, NodeRecord, Session, Trailer, decode_count};
use zkstore_format::{Adler32, Compression, FileHeader, Limits, Reader, Zxid};
use zkstore_fs::{Ownership, ReadMode, RealDisk};
use zkstore_snapshot::{Error, SnapshotReader, SnapshotWriter, Tables};

/// All that a snapshot holds.
#[derive(Debug, Default, PartialEq)]
pub struct Contents {
    pub tables: Tables,
    /// The nodes, encoded.
    pub nodes: Vec<u8>,
    pub trailer: Trailer,
}

impl Contents {
    /// Reads a file with the streaming reader, which must give the same mapped and buffered.
    pub fn read(path: &Path) -> Result<Contents, Error> {
        let [mapped, buffered] =
            [ReadMode::Mapped, ReadMode::Buffered].map(|mode| Contents::read_in(mode, path));
        assert_eq!(mapped.as_ref().ok(), buffered.as_ref().ok());
        buffered
    }

    fn read_in(mode: ReadMode, path: &Path) -> Result<Contents, Error> {
        let (mut reader, tables) = SnapshotReader::open_with(path, Limits::default(), mode)?;
        let (mut nodes, mut count) = (Vec::new(), 0);
        while let Some(block) = reader.next_block()? {
            count += block.nodes().map(|node| node.encode(&mut nodes)).count();
        }
        let summary = reader.finish()?;
        assert_eq!(summary.nodes, count as u64);
        assert!(summary.reach >= summary.zxid);
        Ok(Contents { tables, nodes, trailer: summary.trailer })
    }

    /// Writes a file in `dir` with the streaming writer.
    pub fn write(&self, dir: &Path, compression: Compression) -> PathBuf {
        let owner = Ownership::default();
        let mut writer =
            SnapshotWriter::create(&RealDisk, dir, Zxid::ZERO, compression, owner, &self.tables)
                .unwrap();
        let mut input = Reader::new(&self.nodes);
        while let Ok(Some(node)) = NodeRecord::decode(&mut input) {
            writer.add(&node).unwrap();
        }
        writer.finish(&self.trailer).unwrap()
    }

    /// Decodes an uncompressed snapshot in one piece, with the codec alone.
    pub fn decode(bytes: &[u8]) -> Option<Contents> {
        let (contents, end) = Contents::before_trailer(bytes)?;
        let before = Adler32::resume(Adler32::of(&bytes[..end]));
        Some(Contents { trailer: Trailer::decode(&bytes[end..], &before).ok()?, ..contents })
    }

    /// All up to the end of the nodes, and where that is.
    pub(crate) fn before_trailer(bytes: &[u8]) -> Option<(Contents, usize)> {
        let (mut input, mut contents) = (Reader::new(bytes), Contents::default());
        FileHeader::decode(&mut input, FileHeader::SNAPSHOT).ok()?;
        for _ in 0..decode_count(&mut input).ok()? {
            contents.tables.sessions.push(Session::decode(&mut input).ok()?);
        }
        for _ in 0..decode_count(&mut input).ok()? {
            let AclRecord { id, acl } = AclRecord::decode(&mut input).ok()?;
            contents.tables.acls.push((id, acl.into()));
        }
        while let Some(node) = NodeRecord::decode(&mut input).ok()? {
            node.encode(&mut contents.nodes);
        }
        Some((contents, bytes.len() - input.rest().len()))
    }
}
