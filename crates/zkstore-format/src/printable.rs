use std::fmt;
use std::path::Path;

/// Shows bytes from a file so that they cannot steer a terminal or pass for another line.
///
/// Text stays as it is. Control characters, invisible direction marks, backslashes and bytes that
/// are not UTF-8 become escapes.
///
/// ```
/// use zkstore_format::Printable;
/// assert_eq!(Printable(b"a\n\x1b[0m\xff").to_string(), r"a\n\x1b[0m\xff");
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Printable<'a>(pub &'a [u8]);

impl<'a> Printable<'a> {
    /// Shows the name of a file.
    pub fn path(path: &'a Path) -> Self {
        Printable(path.as_os_str().as_encoded_bytes())
    }

    /// Whether a terminal would act on `c` rather than show it.
    pub fn is_unsafe(c: char) -> bool {
        c.is_control()
            || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    }
}

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.utf8_chunks() {
            let mut text = chunk.valid();
            while let Some((at, c)) =
                text.char_indices().find(|&(_, c)| c == '\\' || Self::is_unsafe(c))
            {
                f.write_str(&text[..at])?;
                match c {
                    ..='\x7f' => write!(f, "{}", (c as u8).escape_ascii())?,
                    _ => write!(f, "{}", c.escape_unicode())?,
                }
                text = &text[at + c.len_utf8()..];
            }
            f.write_str(text)?;
            write!(f, "{}", chunk.invalid().escape_ascii())?;
        }
        Ok(())
    }
}
