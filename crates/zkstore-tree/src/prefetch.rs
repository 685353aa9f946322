//! Loading what coming changes will touch, before they do.

use crate::storage::NONE;
use crate::{Hints, Tree};

/// Prefetches that come close together also overlap their walks of the page tables.
const BATCH: usize = 16;

impl Tree {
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
