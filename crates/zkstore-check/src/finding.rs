use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use zkstore_config::Mistake;
use zkstore_format::Zxid;
use zkstore_restore::Certainty;

use crate::server::too_long;
use crate::{Code, Options};

/// How much a [`Finding`] matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// Healthy servers leave this behind.
    Note,
    /// Nothing is lost, but it calls for attention.
    Warning,
    /// Data is damaged or missing, or a server would not start.
    Error,
}

/// One thing that is wrong, or worth knowing. Its texts are safe to print.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// Its kind, which has the [advice](Code::advice).
    pub code: Code,
    /// The file that it is about, if it is about one.
    pub file: Option<PathBuf>,
    /// The place in that file.
    pub offset: Option<u64>,
    /// The transactions that it is about.
    pub zxids: Option<RangeInclusive<Zxid>>,
    /// What it means.
    pub message: String,
    /// What ZooKeeper prints when it meets this, if anything.
    pub server_error: Option<String>,
    /// If this is a doubt that a restore reports too, the most that the state can be with it.
    pub certainty: Option<Certainty>,
}

impl Finding {
    pub(crate) fn new(severity: Severity, code: Code, message: impl Into<String>) -> Finding {
        let message = message.into();
        Finding {
            severity,
            code,
            file: None,
            offset: None,
            zxids: None,
            message,
            server_error: None,
            certainty: None,
        }
    }

    /// The error for a mistake in a server's configuration.
    pub(crate) fn of_mistake(
        code: Code,
        Mistake { message, server_error, .. }: Mistake,
    ) -> Finding {
        Finding { server_error, ..Finding::new(Severity::Error, code, message) }
    }

    /// The finding for `what`, of `length` bytes, if a server that is judged would not read it.
    pub(crate) fn if_too_large(what: &str, length: u64, options: &Options) -> Option<Finding> {
        (length > options.length_limit()).then(|| {
            let message = format!(
                "{what} is valid, but has {length} bytes. A server can read it only with \
                 -Djute.maxbuffer={length}"
            );
            Finding::new(Severity::Warning, Code::RecordTooLarge, message)
                .server_says(too_long(length))
        })
    }

    pub(crate) fn at(self, file: &Path, offset: impl Into<Option<u64>>) -> Finding {
        Finding { file: Some(file.to_owned()), offset: offset.into(), ..self }
    }

    pub(crate) fn in_file(self, file: Option<impl Into<PathBuf>>) -> Finding {
        Finding { file: file.map(Into::into), ..self }
    }

    pub(crate) fn about(self, zxids: impl Into<Option<RangeInclusive<Zxid>>>) -> Finding {
        Finding { zxids: zxids.into(), ..self }
    }

    pub(crate) fn server_says(self, text: impl Into<String>) -> Finding {
        Finding { server_error: Some(text.into()), ..self }
    }
}
