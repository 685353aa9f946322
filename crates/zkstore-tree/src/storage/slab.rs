use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::WarmUp;
use super::paged::Paged;

/// The id that no item has. Reading it gives the default item.
pub(crate) const NONE: u32 = 0;

const ITEMS_PER_PAGE: usize = 256;

/// Items addressed by `u32`. The ids of removed ones are used again.
pub(crate) struct Slab<T> {
    pages: Paged<T, ITEMS_PER_PAGE>,
    /// No item has ever had this id or a greater one.
    end: u32,
    vacant: Vec<u32>,
}

impl<T: Clone + Default> Default for Slab<T> {
    fn default() -> Self {
        let mut slab = Slab { pages: Paged::default(), end: NONE, vacant: Vec::new() };
        slab.insert(T::default());
        slab
    }
}

impl<T: Clone + Default> Slab<T> {
    /// A copy for reading, which shares the pages.
    pub(crate) fn share(&self) -> Self {
        Slab { pages: self.pages.share(), end: self.end, vacant: Vec::new() }
    }

    pub(crate) fn pool(&self) -> Arc<dyn WarmUp>
    where
        T: 'static,
    {
        self.pages.pool()
    }

    #[inline]
    pub(crate) fn insert(&mut self, item: T) -> u32 {
        let id = self.allocate();
        self[id] = item;
        id
    }

    /// Adds a default item.
    #[inline(always)]
    pub(crate) fn allocate(&mut self) -> u32 {
        self.vacant.pop().unwrap_or_else(|| {
            if (self.end as usize).is_multiple_of(ITEMS_PER_PAGE) {
                self.pages.push();
            }
            self.end += 1;
            self.end - 1
        })
    }

    #[inline]
    pub(crate) fn remove(&mut self, id: u32) -> T {
        self.vacant.push(id);
        std::mem::take(&mut self[id])
    }

    /// Every id that was ever given out. A vacant one holds the default item.
    pub(crate) fn ids(&self) -> std::ops::Range<u32> {
        NONE + 1..self.end
    }
}

impl<T: Clone + Default> Index<u32> for Slab<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: u32) -> &T {
        &self.pages.page(id as usize / ITEMS_PER_PAGE)[id as usize % ITEMS_PER_PAGE]
    }
}

impl<T: Clone + Default> IndexMut<u32> for Slab<T> {
    #[inline(always)]
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.pages.page_mut(id as usize / ITEMS_PER_PAGE)[id as usize % ITEMS_PER_PAGE]
    }
}
