//! Decoding values for a whole command, which goes on past one that does not decode.

use std::borrow::Cow;
use std::collections::HashSet;

use parking_lot::Mutex;
use zkstore::format::{Limits, Printable};
use zkstore::inspect::{DecodeError, Wrapping, decode};

use crate::failure::Exit;
use crate::output::say;

/// Only this many nodes get a warning.
const MOST_WARNINGS: usize = 10;

#[derive(Debug)]
pub(crate) struct ValueDecoder {
    limits: Limits,
    /// The nodes that got a warning, and the error that makes the result incomplete.
    failures: Mutex<(HashSet<Vec<u8>>, Option<DecodeError>)>,
}

impl ValueDecoder {
    pub(crate) fn new(limits: Limits) -> ValueDecoder {
        ValueDecoder { limits, failures: Mutex::default() }
    }

    /// The value of the node at `path`, and what was removed from it, for `--decode`. One that does
    /// not decode is returned as it is, and fails the command in the end.
    pub(crate) fn decode<'a>(
        &self,
        path: &[u8],
        value: &'a [u8],
    ) -> (Cow<'a, [u8]>, Vec<Wrapping>) {
        let decoded =
            decode(value, &self.limits).inspect_err(|&error| self.warn(path, error, true));
        decoded.map_or((value.into(), Vec::new()), |decoded| (decoded.bytes, decoded.wrappings))
    }

    /// The bytes in which to search. A search meets every binary value, and some of those start like
    /// zlib by chance, so one that does not decompress gets only a warning.
    pub(crate) fn searchable<'a>(&self, path: &[u8], value: &'a [u8]) -> Cow<'a, [u8]> {
        let decoded = decode(value, &self.limits).inspect_err(|&it| self.warn(path, it, false));
        decoded.map_or(value.into(), |decoded| decoded.bytes)
    }

    /// The same with no warning, and `None` for a value that would get one.
    pub(crate) fn quietly<'a>(&self, value: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        decode(value, &self.limits).ok().map(|decoded| decoded.bytes)
    }

    /// A value that could not be looked into makes the answer incomplete.
    pub(crate) fn exit(&self) -> Exit {
        let Some(error) = self.failures.lock().1 else {
            return Exit::Done;
        };
        say::error("some values could not be decoded, so the result is incomplete");
        say::hint(advice(error));
        Exit::BadData
    }

    fn warn(&self, path: &[u8], error: DecodeError, was_wanted: bool) {
        let (warned_of, failure) = &mut *self.failures.lock();
        if matches!(error, DecodeError::TooLarge(_)) || (was_wanted && failure.is_none()) {
            *failure = Some(error);
        }
        if warned_of.len() < MOST_WARNINGS && warned_of.insert(path.to_vec()) {
            let path = Printable(path);
            say::warning(format_args!("a value of {path} is used as it is stored: {error}"));
            if warned_of.len() == MOST_WARNINGS {
                say::note("more values that do not decode will not be reported");
            }
        }
    }
}

pub(crate) fn advice(error: DecodeError) -> &'static str {
    match error {
        DecodeError::TooLarge(_) => {
            "if the value really is that large, raise the limit with --max-value"
        }
        _ => "leave out --decode to get the bytes as they are stored",
    }
}
