use zkstore_format::Printable;

/// Why a check could not be done. What is wrong with the data is not an error but a
/// [`Finding`](crate::Finding).
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or directory could not be used.
    #[error(transparent)]
    Fs(#[from] zkstore_fs::Error),
    /// A `zoo.cfg` does not say where the data is.
    #[error(transparent)]
    Config(#[from] zkstore_config::Error),
    /// The file that was given is no snapshot and no log.
    #[error(transparent)]
    Source(#[from] zkstore_restore::Error),
    /// This machine has no such user.
    #[error("there is no user called {} on this machine", Printable(name.as_bytes()))]
    NoSuchUser {
        /// The name that was given.
        name: String,
    },
    /// A user was named, on a system that is not Unix.
    #[error("a user's permissions cannot be checked on this system")]
    PermissionsUnsupported,
}
