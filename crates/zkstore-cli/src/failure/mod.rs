//! Exit codes, and errors that a command words for itself.

pub(crate) mod advice;
pub(crate) mod archive;
mod source;

use std::process::ExitCode;

/// The exit codes, on which scripts depend. A greater one is a worse one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    Done = 0,
    /// The data is damaged, differs, or cannot give what was asked.
    BadData = 1,
    /// Wrong arguments, or an I/O or network error.
    Trouble = 2,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> ExitCode {
        ExitCode::from(exit as u8)
    }
}

/// An error that a command words for itself.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Failure {
    exit: Exit,
    message: String,
    advice: Option<String>,
}

impl Failure {
    pub(crate) fn bad_data(message: impl Into<String>) -> Failure {
        Failure { exit: Exit::BadData, message: message.into(), advice: None }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Failure {
        Failure { exit: Exit::Trouble, message: message.into(), advice: None }
    }

    /// Says what to try next.
    pub(crate) fn advise(self, advice: impl Into<String>) -> Failure {
        Failure { advice: Some(advice.into()), ..self }
    }
}
