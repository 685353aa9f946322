use std::path::PathBuf;

use zkstore_format::Printable;

use crate::Scope;

pub(crate) const INVALID: &str = "Invalid config, exiting abnormally";
pub(crate) const NOT_A_NUMBER: &str = "java.lang.NumberFormatException";
pub(crate) const OUT_OF_RANGE: &str = "port out of range";

/// Why a `zoo.cfg` cannot be used.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "a variant's line describes its one field")]
pub enum Error {
    /// A file or directory could not be used.
    #[error(transparent)]
    Fs(#[from] zkstore_fs::Error),
    /// This file is too large, or has neither the name nor the keys of a configuration.
    #[error("{} is not a ZooKeeper configuration file", Printable::path(path))]
    NotAConfig { path: PathBuf },
    /// A setting has a value that it cannot have.
    #[error("{mistake}")]
    BadValue { mistake: Mistake },
    /// The `dataDir` or `dataLogDir` does not name exactly one folder on this machine.
    #[error("{mistake}")]
    NoFolder { mistake: Mistake },
}

/// Something that a server refuses, or reads otherwise than the file's writer probably meant.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Mistake {
    /// The settings that it affects.
    pub scope: Scope,
    /// What is wrong, after the file and the line.
    pub message: String,
    /// What a server prints, if it stops at this.
    pub server_error: Option<String>,
}

impl Mistake {
    /// The same mistake, at which a server stops with these words.
    pub(crate) fn stops(self, server_error: impl Into<String>) -> Mistake {
        Mistake { server_error: Some(server_error.into()), ..self }
    }
}

impl From<Mistake> for Error {
    fn from(mistake: Mistake) -> Error {
        Error::BadValue { mistake }
    }
}
