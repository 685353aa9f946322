//! The digest, which is the sum of the nodes' CRCs, in two charsets at once.

use zkstore_format::{Stat, digest};

use crate::storage::Crc;
use crate::{DigestForm, crc};

/// The tree's digest in UTF-8, and in one other form.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Digest {
    utf8: u64,
    legacy: u64,
}

impl Digest {
    #[inline]
    pub(crate) fn get(&self, form: DigestForm) -> u64 {
        match form {
            DigestForm::Utf8 => self.utf8,
            _ => self.legacy,
        }
    }

    /// Adds the nodes that are not held, in each form.
    pub(crate) fn add(&mut self, utf8: u64, legacy: u64) {
        *self =
            Digest { utf8: self.utf8.wrapping_add(utf8), legacy: self.legacy.wrapping_add(legacy) };
    }

    #[inline]
    pub(crate) fn replace(&mut self, old: Crc, new: Crc) {
        self.utf8 = self.utf8.wrapping_sub(old.utf8.into()).wrapping_add(new.utf8.into());
        self.legacy = self.legacy.wrapping_sub(old.legacy.into()).wrapping_add(new.legacy.into());
    }
}

impl Crc {
    /// The CRC of the node at a stored path.
    #[inline(always)]
    pub(crate) fn of_node(path: &[u8], data: Option<&[u8]>, stat: &Stat, other: DigestForm) -> Crc {
        if !digest::covers(path) {
            return Crc::default();
        }
        let utf8 = crc::of_loaded_node(path, data, stat);
        if crc::is_ascii(path) { Crc::same(utf8) } else { Crc::both(utf8, path, data, stat, other) }
    }

    /// For a path that is the same in both charsets.
    #[inline]
    pub(crate) fn same(utf8: u32) -> Crc {
        Crc { utf8, legacy: utf8 }
    }

    #[cold]
    pub(crate) fn both(
        utf8: u32,
        path: &[u8],
        data: Option<&[u8]>,
        stat: &Stat,
        other: DigestForm,
    ) -> Crc {
        Crc { utf8, legacy: crc::of_node(&other.encode(path), data, stat) }
    }

    /// The CRC after a change of stat alone.
    #[inline(always)]
    pub(crate) fn with_stat(self, old: &Stat, new: &Stat) -> Crc {
        let flips = crc::flips_between(old, new);
        Crc { utf8: self.utf8 ^ flips, legacy: self.legacy ^ flips }
    }
}
