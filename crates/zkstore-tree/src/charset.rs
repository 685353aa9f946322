//! A server hashes each path in the default charset of its JVM.

use zkstore_format::digest::{self, ascii_path};

use crate::storage::Crc;
use crate::{Order, Tree, View};

/// The characters that Windows-1252 has at 0x80 to 0x9f. A space marks a free place.
const WINDOWS_1252: &str = "€ ‚ƒ„…†‡ˆ‰Š‹Œ Ž  ‘’“”•–—˜™š›œ žŸ";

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
    const ALL: [DigestForm; 4] =
        [DigestForm::Utf8, DigestForm::Ascii, DigestForm::Windows1252, DigestForm::Latin1];

    /// The bytes that a server hashes for `path`. Java writes `?` for what a charset lacks.
    #[cold]
    pub(crate) fn encode(self, path: &[u8]) -> Vec<u8> {
        let windows = |c: char| (0x80..).zip(WINDOWS_1252.chars()).find(|&(_, known)| known == c);
        let narrow = |c: char| match u8::try_from(c) {
            Ok(byte) => byte,
            Err(_) if self == DigestForm::Latin1 => b'?',
            Err(_) => windows(c).map_or(b'?', |(byte, _)| byte),
        };
        match self {
            DigestForm::Utf8 => path.to_vec(),
            DigestForm::Ascii => ascii_path(path),
            _ => String::from_utf8_lossy(path).chars().map(narrow).collect(),
        }
    }
}

impl View {
    /// The form in which the tree has this digest, if there is one. It walks the whole tree.
    pub fn form_of_digest(&self, digest: u64) -> Option<DigestForm> {
        DigestForm::ALL.into_iter().find(|&form| self.digest_in(form) == digest)
    }

    #[cold]
    pub(crate) fn compute_digest(&self, form: DigestForm) -> u64 {
        let (mut sum, mut walk) = (self.digest(), self.root().walk(Order::Any));
        while let Some((path, node)) = walk.next_node() {
            if !path.is_ascii() && digest::covers(path) {
                let Crc { utf8, legacy } = Crc::of_node(path, node.data(), &node.stat(), form);
                sum = sum.wrapping_sub(utf8.into()).wrapping_add(legacy.into());
            }
        }
        sum
    }
}

impl Tree {
    /// Keeps the digest current in `form` from now on. A tree always keeps it in UTF-8, and in one
    /// other form, which is [`DigestForm::Ascii`] at first.
    pub fn keep_digest_in(&mut self, form: DigestForm) {
        if form == DigestForm::Utf8 || form == self.view.other_form {
            return;
        }
        self.view.other_form = form;
        let (mut changed, mut walk) = (Vec::new(), self.view.root().walk(Order::Any));
        while let Some((path, node)) = walk.next_node() {
            if !path.is_ascii() && digest::covers(path) {
                changed.push((node.id, Crc::of_node(path, node.data(), &node.stat(), form)));
            }
        }
        for (id, crc) in changed {
            self.restamp(id, |stat, _| (*stat, crc));
        }
    }
}
