use std::path::PathBuf;

use zkstore_format::Printable;

/// Why a `zoo.cfg` cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be used.
    #[error(transparent)]
    Fs(#[from] zkstore_fs::Error),
    /// This file is too large, or has neither the name nor the keys of a configuration.
    #[error("{} is not a ZooKeeper configuration file", Printable::path(.0))]
    NotAConfig(PathBuf),
    /// A value has a backslash and a `u`, with no character's number after them.
    #[error("{}, line {line}: {key} has a \\u that is no character", Printable::path(path))]
    #[non_exhaustive]
    BadEscape {
        /// The file.
        path: PathBuf,
        /// The line, counted from 1.
        line: usize,
        /// The key whose value it is.
        key: String,
    },
}
