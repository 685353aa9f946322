use zkstore_format::{Printable, Zxid};

/// Why an undo cannot be planned or finished.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The files cannot be read.
    #[error(transparent)]
    Restore(#[from] zkstore_restore::Error),
    /// The node did not exist at the point that was asked for.
    #[error("there is no node {} at {}", Printable(.0), .1)]
    NoSuchNode(Vec<u8>, Zxid),
    /// Nodes cannot be taken from this path, or put there.
    #[error("cannot use the path {}: {}", Printable(.0), .1)]
    BadPath(Vec<u8>, &'static str),
    /// A fuzzy snapshot lacked this node's ACL, and the logs did not bring it.
    #[error("the files do not have the ACL of {}", Printable(.0))]
    MissingAcl(Vec<u8>),
    /// The credentials are not in the right form.
    #[error("{0}")]
    BadSetting(String),
    /// No server gave a session. The text has each address, and what happened there.
    #[error("no server can be reached: {0}")]
    Unreachable(String),
    /// The ensemble was reached at first, but then no more. The text is as above.
    #[error("the ensemble was lost, and did not come back in time: {0}")]
    Lost(String),
    /// The server did not accept the credentials, or needs some.
    #[error("authentication failed: {0}")]
    Authentication(String),
    /// The server does not have the history that the files have.
    #[error("the server does not seem to be the cluster that wrote these files: {0}")]
    OtherCluster(String),
    /// This node has the temporary ACL of another undo, which works from this point.
    #[error("{} has the temporary ACL of another undo, from {}, which has not finished", Printable(.0), .1)]
    Unfinished(Vec<u8>, Zxid),
    /// Counters and versions need more steps than are allowed.
    #[error(
        "it would take {steps} steps to advance the counters and versions, and the budget is {budget}"
    )]
    #[non_exhaustive]
    OverBudget {
        /// How many are needed.
        steps: u64,
        /// How many are allowed.
        budget: u64,
    },
    /// The ACL of a present node forbids what the plan needs.
    #[error("the ACL of {} does not let this client {}", Printable(.0), .1)]
    Denied(Vec<u8>, &'static str),
    /// The server lacks something that this node needs.
    #[error("cannot create {}: {}", Printable(.0), .1)]
    Unsupported(Vec<u8>, &'static str),
    /// The request for this node, of so many bytes, is over the server's `jute.maxbuffer`.
    #[error("{} is too large for the server, which hangs up on a request of {} bytes", Printable(.0), .1)]
    TooLarge(Vec<u8>, usize),
    /// The server refused a request about this node, with this error code.
    #[error("the server refused {}: {}", Printable(.0), explain_code(*.1))]
    Refused(Vec<u8>, i32),
    /// Many attempts in a row brought nothing. The text says what stopped the last.
    #[error("the undo makes no progress: {0}")]
    Stuck(String),
}

fn explain_code(code: i32) -> String {
    match (code, zkstore_inspect::error_name(code)) {
        (-114, _) => "its ACL is not valid there, perhaps because a scheme is not set up".into(),
        (-125, _) => "it would exceed a quota".into(),
        (_, Some(name)) => format!("{name} (code {code})"),
        (_, None) => format!("code {code}"),
    }
}
