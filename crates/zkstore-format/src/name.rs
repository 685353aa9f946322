use std::path::Path;

use crate::Zxid;

/// How a snapshot file is compressed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// Not at all.
    #[default]
    None,
    /// Gzip around the whole file.
    Gzip,
    /// The stream format of snappy-java, which is not the standard snappy framing.
    Snappy,
}

impl Compression {
    /// How a snappy-java stream starts.
    pub const SNAPPY_MAGIC: [u8; 8] = *b"\x82SNAPPY\0";

    /// Tells the compression from a file's first 8 bytes.
    pub fn sniff(start: &[u8]) -> Compression {
        if start.starts_with(&[0x1f, 0x8b]) {
            Compression::Gzip
        } else if start.starts_with(&Self::SNAPPY_MAGIC) {
            Compression::Snappy
        } else {
            Compression::None
        }
    }

    /// The compression that a server assumes for a file with this name. It goes by the suffix alone.
    pub fn by_suffix(name: &std::path::Path) -> Compression {
        let is_it = |kind: &Compression| {
            name.extension().is_some_and(|found| found.eq_ignore_ascii_case(&kind.suffix()[1..]))
        };
        [Compression::Gzip, Compression::Snappy].into_iter().find(is_it).unwrap_or_default()
    }

    /// What it adds to a file's name, with the dot.
    pub fn suffix(self) -> &'static str {
        match self {
            Compression::None => "",
            Compression::Gzip => ".gz",
            Compression::Snappy => ".snappy",
        }
    }
}

/// The name of a data file in `version-2`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
pub enum FileName {
    /// `log.<zxid>`, after its first transaction.
    #[display("log.{:x}", _0.0)]
    Log(Zxid),
    /// `snapshot.<zxid>[.gz|.snappy]`, after the last transaction applied before it began.
    #[display("snapshot.{:x}{}", zxid.0, compression.suffix())]
    Snapshot {
        /// The zxid in the name.
        zxid: Zxid,
        /// What its suffix says.
        compression: Compression,
    },
}

/// The zxid in the name of this file, if that is the name of a snapshot.
pub fn snapshot_zxid(file: &Path) -> Option<Zxid> {
    let name = FileName::parse(file.file_name()?.to_str()?)?;
    if let FileName::Snapshot { zxid, .. } = name { Some(zxid) } else { None }
}

impl FileName {
    /// Accepts only names as ZooKeeper writes them, so `log.1.bak` and `log.01` are not data.
    pub fn parse(name: &str) -> Option<FileName> {
        let zxid: Zxid = name.split('.').nth(1)?.parse().ok()?;
        let snapshots = [Compression::None, Compression::Gzip, Compression::Snappy]
            .map(|compression| FileName::Snapshot { zxid, compression });
        let mut candidates = [FileName::Log(zxid)].into_iter().chain(snapshots);
        candidates.find(|candidate| candidate.to_string() == name)
    }
}
