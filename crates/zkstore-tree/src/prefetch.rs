//! Loading what coming changes will touch, before they do.

use zkstore_format::path;

use crate::storage::{NONE, prefetch};
use crate::{Hints, Request, Tree};

/// Prefetches that come close together also overlap their walks of the page tables.
const BATCH: usize = 16;

impl Tree {
    /// Loads what planning these requests will touch. They were made on other threads, so their own
    /// bytes are far away too. Each pass takes all of them one cache miss further.
    #[doc(hidden)]
    pub fn prefetch_for<'r>(&self, requests: impl Iterator<Item = &'r Request> + Clone) {
        requests.clone().for_each(prefetch);
        let parts = requests.flat_map(|request| request.parts().iter().take(BATCH));
        for part in parts.clone() {
            let (path, data) = (part.path().unwrap_or_default(), part.data().unwrap_or_default());
            for bytes in [path.as_bytes(), data] {
                bytes.iter().step_by(64).take(4).chain(bytes.last()).for_each(prefetch);
            }
        }
        let hash = |path: &str| self.hinter.hash(path::stored(path.as_bytes()));
        let hashes: Vec<u32> = parts.filter_map(Request::path).map(hash).collect();
        let (index, nodes) = (&self.index, &self.view.nodes);
        hashes.iter().for_each(|&hash| index.prefetch(hash));
        hashes.iter().for_each(|&hash| nodes.prefetch_slot(index.guess(hash)));
        hashes.iter().for_each(|&hash| nodes.prefetch_contents(index.guess(hash)));
    }

    /// Call it before taking each hint.
    #[inline]
    pub(crate) fn prefetch_ahead(&self, hints: &Hints) {
        if hints.taken().is_multiple_of(BATCH) {
            self.prefetch_batches(hints);
        }
    }

    /// A change follows a chain of three cache misses. Each batch is taken one link further.
    #[inline(never)]
    fn prefetch_batches(&self, hints: &Hints) {
        let (index, nodes) = (&self.index, &self.view.nodes);
        let mut batches = hints.remaining().chunks(BATCH);
        let [first, second, third] = [(); 3].map(|()| batches.next().unwrap_or_default());
        for hint in first {
            let id = index.guess(hint.hash);
            nodes.prefetch_contents(id);
            nodes.prefetch_siblings(if hint.unlinks { id } else { NONE });
        }
        for hint in second {
            nodes.prefetch_slot(index.guess(hint.hash));
        }
        for hint in third {
            index.prefetch(hint.hash);
        }
    }
}
