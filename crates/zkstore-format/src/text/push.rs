//! Appending to a line with no `fmt`, which would take most of the time to print a log.

use std::fmt::Display;
use std::io::Write;

use crate::Printable;

/// Appends to a line.
pub trait Push: AsMut<Vec<u8>> {
    /// Text that is known to be safe.
    #[inline]
    fn text(&mut self, text: &str) -> &mut Self {
        self.as_mut().extend_from_slice(text.as_bytes());
        self
    }

    /// For all that is rare enough to be slow.
    fn display(&mut self, value: impl Display) -> &mut Self {
        let _ = write!(self.as_mut(), "{value}");
        self
    }

    /// In decimal.
    fn number(&mut self, value: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(value))
    }

    /// Such as `0x1a`.
    #[inline]
    fn hex(&mut self, value: u64) -> &mut Self {
        let digits: [u8; 16] =
            std::array::from_fn(|at| b"0123456789abcdef"[(value >> (60 - 4 * at)) as usize & 15]);
        let zeros = (value.leading_zeros() as usize / 4).min(15);
        self.text("0x").as_mut().extend_from_slice(&digits[zeros..]);
        self
    }

    /// Bytes from the data, as [`Printable`] shows them.
    #[inline]
    fn safe(&mut self, bytes: &[u8]) -> &mut Self {
        let is_plain = |byte: u8| matches!(byte, b' '..=b'~') & (byte != b'\\');
        if all_bytes(bytes, is_plain) {
            self.as_mut().extend_from_slice(bytes);
        } else if all_bytes(bytes, |byte| is_plain(byte) | (byte == b'\n')) {
            let mut done = 0;
            for at in memchr::memchr_iter(b'\n', bytes) {
                self.as_mut().extend_from_slice(&bytes[done..at]);
                self.text("\\n");
                done = at + 1;
            }
            self.as_mut().extend_from_slice(&bytes[done..]);
        } else {
            self.display(Printable(bytes));
        }
        self
    }
}

impl Push for Vec<u8> {}

/// Whether every byte passes `test`.
///
/// Folding has no early exit, so it is vectorised. The last block overlaps, to spare a ragged end.
#[inline(always)]
pub fn all_bytes(bytes: &[u8], test: impl Fn(u8) -> bool) -> bool {
    let all_of = |bytes: &[u8]| bytes.iter().fold(true, |all, &byte| all & test(byte));
    match bytes.last_chunk::<16>() {
        Some(last) => bytes.as_chunks::<16>().0.iter().all(|block| all_of(block)) && all_of(last),
        None => all_of(bytes),
    }
}

/// What `fill` appends, for a caller that is in no hurry.
pub fn to_string(fill: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut line = Vec::new();
    fill(&mut line);
    String::from_utf8_lossy(&line).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_ways_equal_the_slow_ones() {
        for byte in 0..=u8::MAX {
            for bytes in [&[byte][..], &[b'a', byte, b'\n', b'b']] {
                assert_eq!(to_string(|line| _ = line.safe(bytes)), Printable(bytes).to_string());
            }
        }
        for value in (0..64).map(|bits| u64::MAX >> bits).chain([0, 0x10, 0x1234_5678_9abc_def0]) {
            assert_eq!(to_string(|line| _ = line.hex(value)), format!("{value:#x}"));
        }
    }
}
