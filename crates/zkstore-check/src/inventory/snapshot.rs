use std::io;
use std::path::{Path, PathBuf};

use zkstore_format::{Compression, Limits, Zxid};
use zkstore_fs::{DataFile, Input, ReadMode};
use zkstore_snapshot::{ErrorKind, SnapshotReader, Summary};

/// How every seal ends.
const SEAL_END: [u8; 5] = *b"\0\0\0\x01/";

/// One snapshot, read to its end.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SnapshotFile {
    /// Where it is.
    pub path: PathBuf,
    /// The zxid in its name.
    pub zxid: Zxid,
    /// Its length in bytes.
    pub size: u64,
    /// Whether it can be used.
    pub condition: Condition,
    /// Where its bytes are: elsewhere than `path` while a repair is rehearsed.
    pub(crate) content: PathBuf,
    /// Whether it passes the glance after which a server tries to load it.
    pub(crate) looks_whole: bool,
    pub(crate) is_misnamed: bool,
    /// The length of its longest path or value.
    pub(crate) longest: u64,
}

/// Whether a snapshot can be used.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Condition {
    /// It decodes, and every seal holds.
    Sound(Summary),
    /// It stops short: a crash came as it was written, or it still is.
    Unfinished,
    /// It is damaged.
    #[non_exhaustive]
    Damaged {
        /// Where that showed, in uncompressed bytes.
        offset: u64,
        /// How.
        reason: String,
    },
    /// It could not be read, for this reason, and may be sound.
    Unreadable(String),
    /// It is past this one of the limits that were set, and may be sound.
    OverLimit(String),
}

impl SnapshotFile {
    pub(crate) fn read(file: &DataFile, limits: Limits) -> SnapshotFile {
        let (is_compressed, is_sealed) = glance(&file.path).unwrap_or_default();
        let (mut longest, mut is_misnamed) = (0, false);
        let condition = match read_nodes(&file.path, limits, &mut longest) {
            Ok(summary) => Condition::Sound(summary),
            Err(error) if !is_sealed && stops_short(&error.kind) => Condition::Unfinished,
            // The default limits are so far above what servers write that only damage passes one.
            Err(error) if is_over_limit(&error.kind) && limits != Limits::default() => {
                Condition::OverLimit(error.kind.to_string())
            }
            Err(error) if error.is_damage() || matches!(error.kind, ErrorKind::Malformed(_)) => {
                is_misnamed = matches!(error.kind, ErrorKind::Misnamed(_));
                let reason = match error.kind {
                    ErrorKind::Truncated => {
                        "it is sealed, but part of it is missing or a length is wrong".into()
                    }
                    kind => kind.to_string(),
                };
                Condition::Damaged { offset: error.offset, reason }
            }
            Err(error) => Condition::Unreadable(error.kind.to_string()),
        };
        SnapshotFile {
            path: file.path.clone(),
            zxid: file.zxid,
            size: file.size(),
            condition,
            content: file.path.clone(),
            looks_whole: is_compressed || is_sealed,
            is_misnamed,
            longest,
        }
    }

    /// What it holds, if it is sound.
    pub fn summary(&self) -> Option<&Summary> {
        if let Condition::Sound(summary) = &self.condition { Some(summary) } else { None }
    }

    /// The latest transaction of which it shows a trace.
    pub(crate) fn reach(&self) -> Zxid {
        self.summary().map_or(self.zxid, |summary| summary.reach)
    }
}

fn read_nodes(
    path: &Path,
    limits: Limits,
    longest: &mut u64,
) -> Result<Summary, zkstore_snapshot::Error> {
    let (mut reader, _) = SnapshotReader::open(path, limits)?;
    while let Some(block) = reader.next_block()? {
        for node in block.nodes() {
            *longest = (node.path.len().max(node.data.map_or(0, <[u8]>::len)) as u64).max(*longest);
        }
    }
    reader.finish()
}

/// Whether it starts as a compressed file does, and whether it ends as a seal does.
fn glance(path: &Path) -> Result<(bool, bool), zkstore_fs::Error> {
    let input = Input::open(path, ReadMode::Buffered)?;
    let is_compressed = Compression::sniff(input.read_at(0, &mut [0; 8])?) != Compression::None;
    let last = input.size()?.saturating_sub(SEAL_END.len() as u64);
    Ok((is_compressed, !is_compressed && input.read_at(last, &mut [0; 5])? == SEAL_END))
}

fn stops_short(kind: &ErrorKind) -> bool {
    match kind {
        ErrorKind::Decompress(cause) => cause.kind() == io::ErrorKind::UnexpectedEof,
        _ => matches!(kind, ErrorKind::Truncated),
    }
}

fn is_over_limit(kind: &ErrorKind) -> bool {
    matches!(kind, ErrorKind::Malformed(zkstore_format::Error::OverLimit { .. }))
}
