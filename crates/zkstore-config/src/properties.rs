//! From the bytes of a Java properties file to its entries.

use encoding_rs::{Encoding, UTF_8};
use java_properties::{LineContent, PropertiesIter};

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

/// One key and its value, trimmed as ZooKeeper trims them.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    /// The line that it starts on, counted from 1.
    pub(crate) line: usize,
    pub(crate) key: String,
    /// What Java makes of the value, whose bytes it takes for Latin-1.
    pub(crate) value: String,
    /// What an editor shows. It differs if the file has UTF-8 beyond ASCII.
    pub(crate) as_typed: String,
    /// From 3.5 on, a server reads the list of servers with any spaces at the ends of its lines.
    pub(crate) untrimmed: String,
}

impl Entry {
    /// One that is in no file.
    pub(crate) fn given(key: &str, value: &str) -> Entry {
        let (key, value) = (key.to_owned(), trimmed(value));
        Entry { line: 0, key, as_typed: value.clone(), untrimmed: value.clone(), value }
    }
}

#[derive(Default)]
pub(crate) struct Properties {
    pub(crate) entries: Vec<Entry>,
    /// The lines, other than comments, that have a `\u` which is no character.
    pub(crate) bad_escapes: Vec<(usize, String)>,
    pub(crate) has_utf8_mark: bool,
    pub(crate) is_utf16: bool,
}

impl Properties {
    pub(crate) fn parse(bytes: &[u8]) -> Properties {
        let (encoding, mark_len) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
        let (has_utf8_mark, is_utf16) = (encoding == UTF_8 && mark_len > 0, encoding != UTF_8);
        let (typed, _, has_errors) = encoding.decode(bytes);
        let javas = if is_utf16 {
            typed.clone()
        } else {
            encoding_rs::mem::decode_latin1(&bytes[mark_len..])
        };
        let typed = if has_errors { &javas } else { &typed };

        let mut properties = Properties { has_utf8_mark, is_utf16, ..Properties::default() };
        let typed_pairs: Vec<_> = pairs(typed).flatten().collect();
        let unified = javas.replace("\r\n", "\n");
        let lines: Vec<&str> = unified.split(['\n', '\r']).collect();
        for pair in pairs(&javas) {
            match pair {
                Ok((line, key, untrimmed)) => {
                    let typed = typed_pairs.binary_search_by_key(&line, |pair| pair.0);
                    let as_typed = trimmed(typed.map_or(&untrimmed, |index| &typed_pairs[index].2));
                    let value = trimmed(&untrimmed);
                    properties.entries.push(Entry { line, key, value, as_typed, untrimmed });
                }
                Err(line) => {
                    let text = lines.get(line.saturating_sub(1)).unwrap_or(&"").trim_start();
                    // The parser decodes escapes in comments too, which Java does not.
                    if !text.starts_with(['#', '!']) {
                        let key = text.split(['=', ':', ' ', '\t']).next().unwrap_or_default();
                        properties.bad_escapes.push((line, key.to_owned()));
                    }
                }
            }
        }
        properties
    }
}

fn trimmed(text: &str) -> String {
    text.trim_matches(|c| c <= ' ').to_owned()
}

/// The line, key and value of each entry, or the line of one that does not decode.
fn pairs(text: &str) -> impl Iterator<Item = Result<(usize, String, String), usize>> {
    // The mark selects UTF-8, and the blank line ends a last line that is continued.
    let input = std::io::Cursor::new([UTF8_MARK, text.as_bytes(), b"\n\n"].concat());
    PropertiesIter::new(input).filter_map(move |line| match line {
        Ok(line) => match (line.line_number(), line.consume_content()) {
            (number, LineContent::KVPair(key, value)) => Some(Ok((number, trimmed(&key), value))),
            (_, LineContent::Comment(_)) => None,
        },
        Err(error) => Some(Err(error.line_number().unwrap_or(0))),
    })
}
