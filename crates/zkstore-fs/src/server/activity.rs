use crate::{Error, Layout};

/// Whether a server is using a directory.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::IsVariant)]
#[non_exhaustive]
pub enum Activity {
    /// A server is using it.
    Running {
        /// What shows that.
        proof: String,
    },
    /// Nothing can tell.
    Unknown {
        /// What is in the way.
        why: String,
    },
    /// Nothing writes to the files, and nothing hints at a server that is about to.
    Stopped,
}

impl Activity {
    /// The user's word that the server is stopped settles a doubt, but never outweighs a proof.
    pub(super) fn allow(self, layout: &Layout, server_stopped: bool) -> Result<(), Error> {
        let dir = layout.snapshot_dir().to_owned();
        match self {
            Activity::Running { proof } => Err(Error::ServerRunning { dir, proof }),
            Activity::Unknown { why } if !server_stopped => Err(Error::ServerUnknown { dir, why }),
            _ => Ok(()),
        }
    }
}
