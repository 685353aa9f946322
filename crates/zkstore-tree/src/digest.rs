//! Keeping the digest current without reading a path or a value twice.

use crc32fast::Hasher;
use zkstore_format::Stat;
use zkstore_format::digest::stat_bytes;

use crate::DigestForm;
use crate::storage::Crc;

const SHORT_NODE: usize = 384;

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

    #[inline]
    pub(crate) fn replace(&mut self, old: Crc, new: Crc) {
        self.utf8 = self.utf8.wrapping_sub(old.utf8.into()).wrapping_add(new.utf8.into());
        self.legacy = self.legacy.wrapping_sub(old.legacy.into()).wrapping_add(new.legacy.into());
    }
}

impl Crc {
    /// The complete CRC of the node at a stored path.
    #[inline]
    pub(crate) fn of_node(path: &[u8], data: Option<&[u8]>, stat: &Stat, other: DigestForm) -> Crc {
        let (data, mut buffer) = (data.unwrap_or_default(), [0; SHORT_NODE]);
        let Some(start) =
            SHORT_NODE.checked_sub(path.len() + data.len() + 60).filter(|_| is_ascii(path))
        else {
            return Crc::of_content(path, Some(data), other).with_stat(stat);
        };
        // One pass over whole blocks is far quicker than three with ragged ends. Zeros in front
        // change nothing if the CRC starts from zero, so its usual start goes into the message.
        let (front, back) = buffer[start..].split_at_mut(path.len());
        front.copy_from_slice(path);
        back[..data.len()].copy_from_slice(data);
        buffer[SHORT_NODE - 60..].copy_from_slice(&stat_bytes(stat));
        buffer[start..start + 4].iter_mut().for_each(|byte| *byte = !*byte);
        let crc = extend(!0, &buffer[start - start % 64..]);
        Crc { utf8: crc, legacy: crc }
    }

    /// The CRC of a stored path and a value, which [`Crc::with_stat`] completes.
    #[inline]
    pub(crate) fn of_content(path: &[u8], data: Option<&[u8]>, other: DigestForm) -> Crc {
        let of = |path: &[u8]| {
            let crc = extend(0, path);
            data.filter(|data| !data.is_empty()).map_or(crc, |data| extend(crc, data))
        };
        let utf8 = of(path);
        Crc { utf8, legacy: if is_ascii(path) { utf8 } else { of(&other.encode(path)) } }
    }

    #[inline]
    pub(crate) fn with_stat(self, stat: &Stat) -> Crc {
        let bytes = stat_bytes(stat);
        let utf8 = extend(self.utf8, &bytes);
        Crc {
            utf8,
            legacy: if self.legacy == self.utf8 { utf8 } else { extend(self.legacy, &bytes) },
        }
    }

    /// The complete CRC after a change of stat alone.
    ///
    /// A CRC is linear: which of its bits flip depends only on which bits of the message did.
    #[inline]
    pub(crate) fn restamped(self, old: &Stat, new: &Stat) -> Crc {
        let (old, new) = (stat_bytes(old), stat_bytes(new));
        let changed: [u8; 64] =
            std::array::from_fn(|at| at.checked_sub(4).map_or(0, |at| old[at] ^ new[at]));
        // The inversions undo those with which a CRC-32 starts and ends.
        let flips = !extend(!0, &changed);
        Crc { utf8: self.utf8 ^ flips, legacy: self.legacy ^ flips }
    }
}

#[inline]
fn extend(crc: u32, bytes: &[u8]) -> u32 {
    let mut hasher = Hasher::new_with_initial(crc);
    hasher.update(bytes);
    hasher.finalize()
}

/// The standard function takes a path's ragged end one byte at a time.
#[inline]
fn is_ascii(path: &[u8]) -> bool {
    let Some(last) = path.last_chunk::<16>() else { return path.is_ascii() };
    let any = path
        .as_chunks::<16>()
        .0
        .iter()
        .fold(u128::from_ne_bytes(*last), |any, block| any | u128::from_ne_bytes(*block));
    any & u128::from_ne_bytes([0x80; 16]) == 0
}
