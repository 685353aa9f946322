//! Quick questions about many hashes of paths.

/// With this many bits for each hash, about one other hash in 16 passes a [`Filter`].
const BITS_PER_HASH: usize = 16;
/// Fewer hashes than this are as quickly sorted as filtered.
const FEW: usize = 256;
/// And so few are more quickly compared than sorted.
const VERY_FEW: usize = 16;

/// A set that may also claim hashes which it lacks. It stays in the cache where a real set would not.
#[derive(Debug, Clone)]
pub(super) struct Filter(Box<[u64]>);

impl Filter {
    pub(super) fn of(hashes: impl ExactSizeIterator<Item = u64>) -> Filter {
        let mut filter = Filter::with_room(hashes.len());
        hashes.for_each(|hash| _ = filter.insert(hash));
        filter
    }

    #[inline(always)]
    pub(super) fn may_have(&self, hash: u64) -> bool {
        let (word, bit) = self.place(hash);
        self.0[word] & bit != 0
    }

    fn with_room(hashes: usize) -> Filter {
        Filter(vec![0; hashes * BITS_PER_HASH / 64 + 1].into())
    }

    /// Returns whether it may have had the hash before.
    #[inline(always)]
    fn insert(&mut self, hash: u64) -> bool {
        let (word, bit) = self.place(hash);
        let before = self.0[word];
        self.0[word] |= bit;
        before & bit != 0
    }

    #[inline(always)]
    fn place(&self, hash: u64) -> (usize, u64) {
        (((u128::from(hash) * self.0.len() as u128) >> 64) as usize, 1 << (hash % 64))
    }
}

/// Whether some hash is there twice. It may overwrite them.
#[inline]
pub(super) fn has_twins(mut hashes: &mut [u64]) -> bool {
    if hashes.len() <= VERY_FEW {
        return (1..hashes.len()).any(|at| hashes[..at].contains(&hashes[at]));
    }
    if hashes.len() >= FEW {
        hashes = suspects(hashes);
    }
    hashes.sort_unstable();
    hashes.array_windows().any(|[one, next]| one == next)
}

/// Moves a few hashes to the front, with all twins among them.
fn suspects(hashes: &mut [u64]) -> &mut [u64] {
    let mut filter = Filter::with_room(hashes.len());
    let repeats = Vec::from_iter(hashes.iter().copied().filter(|&hash| filter.insert(hash)));
    drop(filter);
    let (repeats, mut count) = (Filter::of(repeats.into_iter()), 0);
    for at in 0..hashes.len() {
        let hash = hashes[at];
        hashes[count] = hash;
        count += usize::from(repeats.may_have(hash));
    }
    &mut hashes[..count]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_twin_is_found_among_any_number() {
        for len in [2, VERY_FEW, VERY_FEW + 1, FEW - 1, FEW, 100_000] {
            let hashes =
                Vec::from_iter((0..len as u64).map(|n| n.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
            assert!(!has_twins(&mut hashes.clone()));
            for (one, other) in [(0, 1), (0, len - 1), (len - 1, len / 3)] {
                let mut hashes = hashes.clone();
                hashes[one] = hashes[other];
                assert!(has_twins(&mut hashes), "{one} and {other} of {len}");
            }
        }
    }
}
