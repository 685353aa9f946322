//! A node's value, as `--full` and `--decode` ask for it.

use zkstore::format::text::to_string;

use super::{Object, text};
use crate::decoder::ValueDecoder;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ValueStyle<'a> {
    pub(crate) full: bool,
    pub(crate) decoder: Option<&'a ValueDecoder>,
}

impl ValueStyle<'_> {
    /// Such as `'text'`, or `gzip:'text'` if it was decoded.
    pub(crate) fn text(self, path: &[u8], value: Option<&[u8]>) -> String {
        to_string(|line| self.push(line, path, value))
    }

    pub(crate) fn push(self, line: &mut Vec<u8>, path: &[u8], value: Option<&[u8]>) {
        let Some((decoder, value)) = self.decoder.zip(value) else {
            return text::push_value(line, value, self.full);
        };
        let (bytes, wrappings) = decoder.decode(path, value);
        wrappings.iter().for_each(|wrapping| line.extend(format!("{wrapping}:").bytes()));
        text::push_value(line, Some(&bytes), self.full);
    }

    /// Adds `data`, and `wrappings` if any was removed.
    #[inline]
    pub(crate) fn keys(self, line: &mut Object<'_>, path: &[u8], value: Option<&[u8]>) {
        let Some((decoder, value)) = self.decoder.zip(value) else {
            line.bytes("data", value);
            return;
        };
        let (bytes, wrappings) = decoder.decode(path, value);
        super::shapes::decoded(line, Some(&bytes), &wrappings);
    }
}
