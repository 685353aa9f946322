use std::hash::{BuildHasher, Hasher};

use foldhash::quality::RandomState;

/// Hashes paths for one tree's index. Clients choose the paths, so the seed is random.
///
/// A hash only says where to look. Each node that it leads to is confirmed by its path.
#[derive(Debug, Clone, Default)]
pub(crate) struct PathHasher(RandomState);

impl PathHasher {
    /// The hash of a stored path.
    #[inline]
    pub(crate) fn hash(&self, path: &[u8]) -> u32 {
        let mut hasher = self.0.build_hasher();
        hasher.write(path);
        hasher.finish() as u32
    }
}
