//! What a server prints when it gives up.

use std::path::Path;

use zkstore_format::{FileHeader, Printable};
use zkstore_history::{FileKind, RawStart};

use crate::LogFile;

pub(crate) const SNAPSHOTS_AMONG_LOGS: &str =
    "Log directory has snapshot files. Check if dataLogDir and dataDir configuration is correct.";
const LOGS_AMONG_SNAPSHOTS: &str =
    "Snapshot directory has log files. Check if dataLogDir and dataDir configuration is correct.";
pub(crate) const NO_SNAPSHOT: &str =
    "No snapshot found, but there are log entries. Something is broken!";
pub(crate) const NO_VALID_SNAPSHOT: &str = "Not able to find valid snapshots in";
/// Releases differ in what they print after it.
pub(crate) const UNSUPPORTED: &str = "Unsupported Txn with type=";
pub(crate) const NO_HEADER: &str = "java.io.EOFException";

/// What a server says of `file`, which is in the wrong folder.
pub(crate) fn misplaced(file: &Path) -> &'static str {
    match FileKind::by_name(file) {
        Some(FileKind::Log) => LOGS_AMONG_SNAPSHOTS,
        _ => SNAPSHOTS_AMONG_LOGS,
    }
}

pub(crate) fn too_long(length: impl std::fmt::Display) -> String {
    format!("Unreasonable length = {length}")
}

/// What a server fails with at a place in `log`. With `None` it carries on.
pub(crate) fn reaction(log: &LogFile, raw: RawStart, limit: u64) -> Option<String> {
    match raw {
        RawStart::NoHeader => Some(NO_HEADER.into()),
        RawStart::Magic(magic) if magic == FileHeader::LOG.magic => None,
        RawStart::Magic(magic) => Some(format!(
            "Transaction log: {} has invalid magic number {} != {}",
            Printable::path(&log.path),
            i32::from_be_bytes(magic),
            i32::from_be_bytes(FileHeader::LOG.magic)
        )),
        RawStart::Frame { length: -1, .. } => Some("java.lang.NullPointerException".into()),
        RawStart::Frame { length, .. } if !u64::try_from(length).is_ok_and(|len| len <= limit) => {
            Some(too_long(length))
        }
        RawStart::Frame { has_marker, .. } => has_marker.then(|| "CRC check failed".into()),
    }
}
