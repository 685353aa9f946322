//! Decoding values for a whole command, which goes on past one that does not decode.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use zkstore::format::{Limits, Printable};
use zkstore::inspect::{DecodeError, Wrapping, decode};

use crate::failure::Exit;
use crate::output::say;

/// Only this many nodes get a warning.
const MOST_WARNINGS: usize = 10;
pub(crate) const RAISE_THE_LIMIT: &str =
    "if the value really is that large, raise the limit with --max-value";
pub(crate) const LEAVE_OUT_DECODE: &str = "leave out --decode to get the bytes as they are stored";

#[derive(Debug)]
pub(crate) struct ValueDecoder {
    limits: Limits,
    warned_of: Mutex<HashSet<Vec<u8>>>,
    has_met_limit: AtomicBool,
    has_shown_damage: AtomicBool,
}

impl ValueDecoder {
    pub(crate) fn new(limits: Limits) -> ValueDecoder {
        ValueDecoder {
            limits,
            warned_of: Mutex::default(),
            has_met_limit: AtomicBool::new(false),
            has_shown_damage: AtomicBool::new(false),
        }
    }

    /// The value of the node at `path`, and what was removed from it, for `--decode`. One that does
    /// not decode is returned as it is, and fails the command in the end.
    pub(crate) fn decode<'a>(
        &self,
        path: &[u8],
        value: &'a [u8],
    ) -> (Cow<'a, [u8]>, Vec<Wrapping>) {
        match decode(value, &self.limits) {
            Ok(decoded) => (decoded.bytes, decoded.wrappings),
            Err(error) => {
                self.has_shown_damage
                    .fetch_or(matches!(error, DecodeError::Damaged(_)), Ordering::Relaxed);
                self.warn(path, error);
                (value.into(), Vec::new())
            }
        }
    }

    /// The bytes in which to search. A search meets every binary value, and some of those start like
    /// zlib by chance, so one that does not decompress gets only a warning.
    pub(crate) fn searchable<'a>(&self, path: &[u8], value: &'a [u8]) -> Cow<'a, [u8]> {
        let decoded = decode(value, &self.limits).inspect_err(|&error| self.warn(path, error));
        decoded.map_or(value.into(), |decoded| decoded.bytes)
    }

    /// A value that could not be looked into makes the answer incomplete.
    pub(crate) fn exit(&self) -> Exit {
        let (cause, advice) = if self.has_met_limit.load(Ordering::Relaxed) {
            ("were too large to decode", RAISE_THE_LIMIT)
        } else if self.has_shown_damage.load(Ordering::Relaxed) {
            ("do not decompress", LEAVE_OUT_DECODE)
        } else {
            return Exit::Done;
        };
        say::error(format_args!("some values {cause}, so the result is incomplete"));
        say::hint(advice);
        Exit::BadData
    }

    fn warn(&self, path: &[u8], error: DecodeError) {
        self.has_met_limit.fetch_or(matches!(error, DecodeError::TooLarge(_)), Ordering::Relaxed);
        let mut warned_of = self.warned_of.lock().unwrap_or_else(PoisonError::into_inner);
        if warned_of.len() < MOST_WARNINGS && warned_of.insert(path.to_vec()) {
            let path = Printable(path);
            say::warning(format_args!("a value of {path} is used as it is stored: {error}"));
            if warned_of.len() == MOST_WARNINGS {
                say::note("more values that do not decode will not be reported");
            }
        }
    }
}
