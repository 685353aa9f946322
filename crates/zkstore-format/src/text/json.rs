//! Writing JSON objects straight into the output buffer.
//!
//! This is not `serde_json`, because a key here depends on its value (`data` or `data_base64`), and
//! because that leaves some characters raw on which a terminal acts.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use crate::{Printable, Zxid};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Push, all_bytes};

/// A JSON object being written.
#[derive(Debug)]
pub struct Object<'a> {
    out: &'a mut Vec<u8>,
    is_empty: bool,
}

impl Object<'_> {
    /// Appends an object with the keys that `fill` adds.
    pub fn write(out: &mut Vec<u8>, fill: impl FnOnce(&mut Object<'_>)) {
        out.push(b'{');
        fill(&mut Object { out, is_empty: true });
        out.push(b'}');
    }

    /// Appends a whole line: its `kind`, then what `fill` adds.
    pub fn write_line(out: &mut Vec<u8>, kind: &str, fill: impl FnOnce(&mut Object<'_>)) {
        Object::write(out, |object| fill(object.text("kind", kind)));
        out.push(b'\n');
    }

    /// A string.
    #[inline]
    pub fn text(&mut self, key: &str, value: &str) -> &mut Self {
        write_string(self.key(key, ""), value);
        self
    }

    /// A string, as `value` shows itself.
    pub fn display(&mut self, key: &str, value: impl Display) -> &mut Self {
        self.text(key, &value.to_string())
    }

    /// A number, or null.
    pub fn optional_number(&mut self, key: &str, value: Option<impl itoa::Integer>) -> &mut Self {
        match value {
            Some(value) => self.number(key, value),
            None => self.null(key),
        }
    }

    /// A zxid, or null.
    pub fn optional_zxid(&mut self, key: &str, zxid: Option<Zxid>) -> &mut Self {
        match zxid {
            Some(zxid) => self.hex(key, zxid.0),
            None => self.null(key),
        }
    }

    /// A number.
    #[inline(always)]
    pub fn number(&mut self, key: &str, value: impl itoa::Integer) -> &mut Self {
        self.literal(key, itoa::Buffer::new().format(value))
    }

    /// `true` or `false`.
    #[inline]
    pub fn boolean(&mut self, key: &str, value: bool) -> &mut Self {
        self.literal(key, if value { "true" } else { "false" })
    }

    /// Null.
    #[inline]
    pub fn null(&mut self, key: &str) -> &mut Self {
        self.literal(key, "null")
    }

    /// A zxid, session id or digest, which JSON's numbers cannot hold.
    #[inline(always)]
    pub fn hex(&mut self, key: &str, value: u64) -> &mut Self {
        self.key(key, "").text("\"").hex(value).text("\"");
        self
    }

    /// Text if the bytes are UTF-8, and otherwise base64 under `key_base64`.
    #[inline(always)]
    pub fn bytes(&mut self, key: &str, value: Option<&[u8]>) -> &mut Self {
        let Some(bytes) = value else { return self.null(key) };
        if all_bytes(bytes, is_plain) {
            self.key(key, "").text("\"").extend_from_slice(bytes);
            self.out.push(b'"');
            return self;
        }
        match str::from_utf8(bytes) {
            Ok(text) => write_string(self.key(key, ""), text),
            Err(_) => write_string(self.key(key, "_base64"), &BASE64_STANDARD.encode(bytes)),
        }
        self
    }

    /// The name of a file, or null.
    pub fn file<'p>(&mut self, key: &str, path: impl Into<Option<&'p Path>>) -> &mut Self {
        self.bytes(key, path.into().map(|path| path.as_os_str().as_encoded_bytes()))
    }

    /// An object within this one.
    pub fn object(&mut self, key: &str, fill: impl FnOnce(&mut Object<'_>)) -> &mut Self {
        Object::write(self.key(key, ""), fill);
        self
    }

    /// An array with an object for each item.
    pub fn objects<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        fill: impl Fn(&mut Object<'_>, T),
    ) -> &mut Self {
        self.array(key, items, |out, item| Object::write(out, |object| fill(object, item)))
    }

    /// An array with a string for each item.
    pub fn texts(&mut self, key: &str, items: impl IntoIterator<Item = impl Display>) -> &mut Self {
        self.array(key, items, |out, item| write_string(out, &item.to_string()))
    }

    /// An array of numbers.
    pub fn numbers(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = impl itoa::Integer>,
    ) -> &mut Self {
        self.array(key, items, |out, item| out.extend(itoa::Buffer::new().format(item).bytes()))
    }

    /// An array of text if every item is UTF-8, and otherwise of base64 under `key_base64`.
    pub fn byte_strings<'b>(
        &mut self,
        key: &str,
        items: impl Iterator<Item = &'b [u8]> + Clone,
    ) -> &mut Self {
        if items.clone().all(|item| str::from_utf8(item).is_ok()) {
            self.array(key, items.flat_map(str::from_utf8), write_string)
        } else {
            self.texts(&format!("{key}_base64"), items.map(|item| BASE64_STANDARD.encode(item)))
        }
    }

    fn array<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Vec<u8>, T),
    ) -> &mut Self {
        let out = self.key(key, "");
        out.push(b'[');
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            write(out, item);
        }
        out.push(b']');
        self
    }

    /// A value that is JSON already.
    #[inline(always)]
    pub fn literal(&mut self, key: &str, value: &str) -> &mut Self {
        self.key(key, "").extend_from_slice(value.as_bytes());
        self
    }

    /// Keys are ours, and need no escapes.
    #[inline(always)]
    fn key(&mut self, key: &str, suffix: &str) -> &mut Vec<u8> {
        if !std::mem::take(&mut self.is_empty) {
            self.out.push(b',');
        }
        self.out.text("\"").text(key).text(suffix).text("\":")
    }
}

/// Whether it stands for itself in a string.
#[inline(always)]
fn is_plain(byte: u8) -> bool {
    matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\')
}

fn write_string(out: &mut Vec<u8>, text: &str) {
    out.push(b'"');
    if all_bytes(text.as_bytes(), is_plain) {
        out.extend_from_slice(text.as_bytes());
    } else if all_bytes(text.as_bytes(), |byte| matches!(byte, b' '..=b'~') | (byte == b'\n')) {
        // Values are often lines of text or JSON, whose few escapes can be searched for.
        let (bytes, mut done) = (text.as_bytes(), 0);
        for at in memchr::memchr3_iter(b'"', b'\\', b'\n', bytes) {
            out.extend_from_slice(&bytes[done..at]);
            out.extend([b'\\', if bytes[at] == b'\n' { b'n' } else { bytes[at] }]);
            done = at + 1;
        }
        out.extend_from_slice(&bytes[done..]);
    } else {
        let mut rest = text;
        while let Some(at) = rest.bytes().position(|byte| !is_plain(byte))
            && let Some(c) = rest[at..].chars().next()
        {
            out.extend_from_slice(&rest.as_bytes()[..at]);
            match c {
                '"' | '\\' => out.extend([b'\\', c as u8]),
                '\n' => out.extend(*b"\\n"),
                _ if Printable::is_unsafe(c) => _ = write!(out, "\\u{:04x}", u32::from(c)),
                _ => out.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            }
            rest = &rest[at + c.len_utf8()..];
        }
        out.extend_from_slice(rest.as_bytes());
    }
    out.push(b'"');
}
