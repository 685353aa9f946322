//! The numbers that stand for sessions' ids in a redacted copy.

use foldhash::{HashMap, HashSet};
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
        let starts = spellings.keys().filter_map(|old| old.first_chunk().copied()).collect();
        Spellings { spellings, starts }
    }
}

pub(super) struct Spellings {
    /// The digits of each id, and as many that stand for them.
    spellings: HashMap<Vec<u8>, Vec<u8>>,
    /// Their first digits, by which most other numbers are quickly ruled out.
    starts: HashSet<[u8; FEWEST_DIGITS]>,
}

impl Spellings {
    /// ZooKeeper's own lock recipe, for one, names its nodes `x-SESSION-SEQUENCE`.
    pub(super) fn replace_in(&self, name: &mut [u8]) {
        for start in 0..name.len() {
            let rest = &mut name[start..];
            let Some(first) = rest.first_chunk() else { break };
            if !self.starts.contains(first) {
                continue;
            }
            let mut lengths = (FEWEST_DIGITS..=MOST_DIGITS.min(rest.len())).rev();
            if let Some(new) = lengths.find_map(|len| self.spellings.get(&rest[..len])) {
                rest[..new.len()].copy_from_slice(new);
            }
        }
    }
}
