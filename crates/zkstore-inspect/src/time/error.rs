use super::{Mark, Moment};

/// Why the logs cannot tell the state at a time.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TimeError {
    /// No transaction is logged.
    #[error("only logs tell the time of a transaction, and there are none")]
    NoLogs,
    /// The first logged transaction is later.
    #[error("the logs start after that time, at {}", first.zxid)]
    #[non_exhaustive]
    BeforeLogs {
        /// That transaction.
        first: Mark,
        /// If the clock went back, the transaction that is likeliest to be the last before the time.
        rival: Option<Mark>,
    },
    /// Neither this machine's clock nor the logs have reached it.
    #[error("that time is in the future")]
    #[non_exhaustive]
    Future {
        /// The last logged transaction.
        last: Mark,
    },
    /// Transactions from before that time may be lost.
    #[error("the logs are damaged or missing after {}", before.last.zxid)]
    #[non_exhaustive]
    Damaged {
        /// What the logs that are left would make of the time.
        before: Moment,
    },
    /// The files cannot be read.
    #[error(transparent)]
    Read(#[from] crate::Error),
}
