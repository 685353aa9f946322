//! A server hashes each path in the default charset of its JVM.

use encoding_rs::WINDOWS_1252;

/// The ways in which servers hash paths. They differ only if some path is not ASCII.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DigestForm {
    /// As UTF-8.
    #[default]
    Utf8,
    /// With `?` for each other character, as Java before 18 does in the C locale.
    Ascii,
    /// As Java before 18 does on Windows in Western Europe and the Americas.
    Windows1252,
    /// As ISO 8859-1, which is the charset of older Unix locales in those regions.
    Latin1,
}

impl DigestForm {
    pub(crate) const ALL: [DigestForm; 4] =
        [DigestForm::Utf8, DigestForm::Ascii, DigestForm::Windows1252, DigestForm::Latin1];

    /// Whether a path may have a character of Latin-1 or Windows-1252 beyond ASCII. They start with these bytes.
    pub(crate) fn may_be_western(path: &[u8]) -> bool {
        path.iter().any(|byte| matches!(byte, 0xc2..=0xcb | 0xe2))
    }

    /// The bytes that a server hashes for `path`. Java writes `?` for what a charset lacks.
    #[cold]
    pub(crate) fn encode(self, path: &[u8]) -> Vec<u8> {
        let narrow = |c: char| match self {
            _ if c.is_ascii() => Some(c as u8),
            DigestForm::Latin1 => u8::try_from(c).ok(),
            // The web's table, unlike Java's, fills the five free places with control characters.
            DigestForm::Windows1252 if !c.is_control() => {
                let mut buffer = [0; 4];
                let (bytes, _, is_lacking) = WINDOWS_1252.encode(c.encode_utf8(&mut buffer));
                (!is_lacking).then(|| bytes[0])
            }
            _ => None,
        };
        match self {
            DigestForm::Utf8 => path.to_vec(),
            _ => String::from_utf8_lossy(path).chars().map(|c| narrow(c).unwrap_or(b'?')).collect(),
        }
    }
}
