//! How an archive packs its objects. That is settled when it begins, and never changes.

/// Every archive has one object whose key is this and the format's number. It sorts after all others.
const MARKER: &str = "zkstore-archive-";

/// How the snapshots and logs of an archive are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Format 1. It is read and extended, but no new archive has it.
    Gzip,
    /// Format 2.
    Zstd,
    /// Format 2, encrypted with a [`Key`](crate::Key).
    ZstdAge,
}

impl Format {
    pub(crate) const NEWEST_FIRST: [Format; 3] = [Format::ZstdAge, Format::Zstd, Format::Gzip];

    /// The number in the manual.
    pub fn number(self) -> u32 {
        if self == Format::Gzip { 1 } else { 2 }
    }

    /// Whether it needs a [`Key`](crate::Key).
    pub fn is_encrypted(self) -> bool {
        self == Format::ZstdAge
    }

    pub(crate) fn marker(self) -> String {
        format!("{MARKER}{}", self.number())
    }

    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Format::Gzip => ".gz",
            Format::Zstd => ".zst",
            Format::ZstdAge => ".zst.age",
        }
    }
}

pub(crate) fn is_marker(key: &str) -> bool {
    key.starts_with(MARKER)
}
