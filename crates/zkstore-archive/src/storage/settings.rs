use zkstore_format::Limits;

use crate::Key;

/// How an archive is reached and read. A cloud's credentials come from the environment.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Settings {
    /// A new archive is encrypted with it, and then needs it for all reading and writing.
    pub key: Option<Key>,
    /// What S3 is asked to do with new objects. The archive stores this for every writer.
    pub sse: Option<Sse>,
    /// Whether the host's metadata service is asked for credentials, if the environment names none. Off.
    pub instance_credentials: bool,
    /// The sizes past which a record or a node is refused.
    pub limits: Limits,
    /// Whether a digest mismatch is only a warning, as it is for ZooKeeper. Off.
    pub ignore_digests: bool,
    /// Whether a directory is shipped as far as it goes, though its state is incomplete or contradicted. Off.
    pub best_effort: bool,
}

/// Server-side encryption.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sse {
    /// With a key that the storage manages: `AES256`.
    Managed,
    /// With the KMS key of this id: `aws:kms`.
    Kms(String),
}
