//! Searching in values, and showing them.

use std::sync::Arc;

use clap::Args;
use regex::bytes::{Regex, RegexBuilder};
use zkstore::format::Printable;

use crate::decoder::ValueDecoder;
use crate::failure::Failure;
use crate::output::ValueStyle;

/// How values are shown.
#[derive(Debug, Args)]
pub(crate) struct ValueArgs {
    /// Show long and binary values in full
    #[arg(long)]
    full: bool,

    /// Show values without gzip, zlib or HBase's header
    #[arg(long)]
    decode: bool,
}

impl ValueArgs {
    pub(crate) fn style<'a>(&self, decoder: &'a ValueDecoder) -> ValueStyle<'a> {
        ValueStyle { full: self.full, decoder: self.decode.then_some(decoder) }
    }
}

/// What a value must hold.
#[derive(Debug, Args)]
pub(crate) struct SearchArgs {
    /// Only values that hold this text, also inside gzip or zlib (repeat it to require more texts)
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    contains: Vec<String>,

    /// Only values that match this regular expression, also inside gzip or zlib
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    regex: Vec<String>,

    /// Ignore upper and lower case in --contains and --regex
    #[arg(short, long)]
    ignore_case: bool,

    /// Search the bytes as they are stored, and decompress nothing
    #[arg(long)]
    raw: bool,
}

/// The conditions on a value.
#[derive(Clone)]
pub(crate) struct ValueSearch {
    patterns: Vec<Regex>,
    decoder: Option<Arc<ValueDecoder>>,
}

impl SearchArgs {
    /// `None` if nothing is searched for.
    pub(crate) fn search(
        &self,
        decoder: &Arc<ValueDecoder>,
    ) -> Result<Option<ValueSearch>, Failure> {
        let texts = self.contains.iter().map(|text| regex::escape(text));
        let compile = |pattern: String| {
            RegexBuilder::new(&pattern).case_insensitive(self.ignore_case).build().map_err(
                |error| {
                    let lines = error.to_string().lines().map(escape_controls).collect::<Vec<_>>();
                    Failure::usage(lines.join("\n"))
                        .advise("to search for plain text, use --contains")
                },
            )
        };
        let patterns: Vec<Regex> =
            texts.chain(self.regex.iter().cloned()).map(compile).collect::<Result<_, _>>()?;
        if patterns.is_empty() && (self.ignore_case || self.raw) {
            return Err(Failure::usage("-i and --raw apply only to --contains and --regex"));
        }
        let decoder = (!self.raw).then(|| Arc::clone(decoder));
        Ok((!patterns.is_empty()).then_some(ValueSearch { patterns, decoder }))
    }
}

impl ValueSearch {
    /// A null value matches nothing.
    pub(crate) fn matches(&self, path: &[u8], value: Option<&[u8]>) -> bool {
        let Some(value) = value else { return false };
        let value =
            self.decoder.as_ref().map_or(value.into(), |decoder| decoder.searchable(path, value));
        self.is_in(&value)
    }

    /// Whether [`ValueSearch::matches`] would be true, or would warn. This never prints.
    pub(crate) fn may_match(&self, value: Option<&[u8]>) -> bool {
        value.is_some_and(|value| match &self.decoder {
            Some(decoder) => decoder.quietly(value).is_none_or(|value| self.is_in(&value)),
            None => self.is_in(value),
        })
    }

    fn is_in(&self, value: &[u8]) -> bool {
        self.patterns.iter().all(|pattern| pattern.is_match(value))
    }
}

/// A backslash stays as it is, so that the pattern looks as it was typed.
fn escape_controls(line: &str) -> String {
    let parts = line.split('\\').map(|part| Printable(part.as_bytes()).to_string());
    Vec::from_iter(parts).join("\\")
}
