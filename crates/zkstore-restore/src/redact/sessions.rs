//! The numbers that stand for sessions' ids in a redacted copy.

use std::borrow::Cow;

use foldhash::HashMap;

use zkstore_format::SessionId;

/// A real id has more digits than this, since it holds a time. Fewer could be in a name by chance.
const FEWEST_DIGITS: usize = 12;
const MOST_DIGITS: usize = 20;

#[derive(Default)]
pub(super) struct SessionNumbers(HashMap<SessionId, SessionId>);

impl SessionNumbers {
    pub(super) fn of(&mut self, id: SessionId) -> SessionId {
        let next = SessionId(self.0.len() as i64 + 1);
        *self.0.entry(id).or_insert(next)
    }

    /// How programs write the ids that are numbered so far.
    pub(super) fn spellings(&self) -> Spellings {
        let mut spellings = HashMap::default();
        for (&SessionId(id), &SessionId(number)) in &self.0 {
            let (decimal, hex) = (number.to_string(), format!("{number:x}"));
            for (old, new) in [
                (id.unsigned_abs().to_string(), &decimal),
                (id.cast_unsigned().to_string(), &decimal),
                (format!("{id:x}"), &hex),
                (format!("{id:X}"), &hex),
            ] {
                let new = format!("{new:0>width$}", width = old.len());
                spellings.insert(old.into_bytes(), new.into_bytes());
            }
        }
        Spellings(spellings)
    }
}

/// The digits of each id, and as many that stand for them.
pub(super) struct Spellings(HashMap<Vec<u8>, Vec<u8>>);

impl Spellings {
    /// ZooKeeper's own lock recipe, for one, names its nodes `x-SESSION-SEQUENCE`.
    pub(super) fn replace_in<'a>(&self, path: &'a [u8]) -> Cow<'a, [u8]> {
        let (mut path, mut start) = (Cow::from(path), 0);
        while let Some(window) = path.get(start..start + FEWEST_DIGITS) {
            // No id starts before the last other byte in the window.
            if let Some(other) = window.iter().rposition(|byte| !byte.is_ascii_hexdigit()) {
                start += other + 1;
                continue;
            }
            let rest = path[start..].iter().take(MOST_DIGITS);
            let digits = rest.take_while(|byte| byte.is_ascii_hexdigit()).count();
            let mut lengths = (FEWEST_DIGITS..=digits).rev();
            if let Some(new) = lengths.find_map(|len| self.0.get(&path[start..start + len])) {
                path.to_mut()[start..start + new.len()].copy_from_slice(new);
            }
            start += 1;
        }
        path
    }
}
