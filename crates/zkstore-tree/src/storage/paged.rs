#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::pool::{Page, Pool, WarmUp};

const PAGES_PER_DIRECTORY: usize = 64;

type Directory<T, const N: usize> = Vec<Arc<Page<T, N>>>;
type Directories<T, const N: usize> = Arc<Vec<Arc<Directory<T, N>>>>;

/// A growing list of pages of `N` items. They can be [shared](Self::share), and a page is then
/// copied when it is changed.
pub(crate) struct Paged<T, const N: usize> {
    /// Owns the pages. It has levels so that sharing touches one count, and a change few.
    directories: Directories<T, N>,
    len: usize,
    /// A way to each page past the levels and their counts. A shared copy does without.
    shortcuts: Vec<Shortcut<T, N>>,
    times_shared: AtomicU64,
    pool: Arc<Pool<T, N>>,
}

struct Shortcut<T, const N: usize> {
    /// The address of the page that the directories hold at this index.
    items: NonNull<[T; N]>,
    /// What `times_shared` was when the page was last seen to have no other owner.
    unshared_at: u64,
}

// SAFETY: it stands for an `Arc` of the page, and has the same bounds.
unsafe impl<T: Send + Sync, const N: usize> Send for Shortcut<T, N> {}
// SAFETY: likewise.
unsafe impl<T: Send + Sync, const N: usize> Sync for Shortcut<T, N> {}

impl<T, const N: usize> Default for Paged<T, N> {
    fn default() -> Self {
        Paged::of(Arc::default(), 0, Pool::new())
    }
}

impl<T, const N: usize> Paged<T, N> {
    fn of(directories: Directories<T, N>, len: usize, pool: Arc<Pool<T, N>>) -> Self {
        Paged { directories, len, shortcuts: Vec::new(), times_shared: AtomicU64::new(0), pool }
    }
}

impl<T: Clone + Default, const N: usize> Paged<T, N> {
    /// This many pages of default items.
    pub(crate) fn filled(pages: usize) -> Self {
        let mut paged = Paged::default();
        (0..pages).for_each(|_| paged.push());
        paged
    }

    /// A copy that later changes do not reach.
    pub(crate) fn share(&self) -> Self {
        self.times_shared.fetch_add(1, Ordering::Relaxed);
        Paged::of(self.directories.clone(), self.len, Arc::clone(&self.pool))
    }

    /// An empty list that will use the memory of this one's pages again, once they are dropped.
    pub(crate) fn successor(&self) -> Self {
        Paged::of(Arc::default(), 0, Arc::clone(&self.pool))
    }

    pub(crate) fn pool(&self) -> Arc<dyn WarmUp>
    where
        T: 'static,
    {
        self.pool.clone()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn page(&self, index: usize) -> &[T; N] {
        // In a closure, the compiler can miss that the look-up is cold.
        let items = match self.shortcuts.get(index) {
            Some(way) => way.items,
            None => self.look_up(index),
        };
        // SAFETY: the directories keep the page alive. Only its sole owner changes it, and if that
        // is `self`, it is borrowed.
        unsafe { items.as_ref() }
    }

    #[inline(always)]
    pub(crate) fn page_mut(&mut self, index: usize) -> &mut [T; N] {
        let mut items = match self.shortcuts.get(index) {
            Some(way) if way.unshared_at == *self.times_shared.get_mut() => way.items,
            _ => self.unshare(index),
        };
        // SAFETY: the page had no other owner when last seen, and only `share` could have given it
        // one since, which would have changed the count.
        unsafe { items.as_mut() }
    }

    /// Adds a page of default items.
    #[cold]
    pub(crate) fn push(&mut self) {
        let page = self.pool.page(|_| T::default());
        if self.shortcuts.len() == self.len {
            let unshared_at = *self.times_shared.get_mut();
            self.shortcuts.push(Shortcut { items: page.address(), unshared_at });
        }
        let directories = Arc::make_mut(&mut self.directories);
        if self.len.is_multiple_of(PAGES_PER_DIRECTORY) {
            directories.push(Arc::default());
        }
        Arc::make_mut(&mut directories[self.len / PAGES_PER_DIRECTORY]).push(Arc::new(page));
        self.len += 1;
    }

    #[cold]
    #[inline(never)]
    fn look_up(&self, index: usize) -> NonNull<[T; N]> {
        self.directories[index / PAGES_PER_DIRECTORY][index % PAGES_PER_DIRECTORY].address()
    }

    /// Copies the page unless it has no other owner.
    #[cold]
    #[inline(never)]
    fn unshare(&mut self, index: usize) -> NonNull<[T; N]> {
        let directories = Arc::make_mut(&mut self.directories);
        let directory = Arc::make_mut(&mut directories[index / PAGES_PER_DIRECTORY]);
        let items = Arc::make_mut(&mut directory[index % PAGES_PER_DIRECTORY]).address();
        if let Some(way) = self.shortcuts.get_mut(index) {
            *way = Shortcut { items, unshared_at: *self.times_shared.get_mut() };
        }
        items
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_copy_keeps_its_items_and_every_item_is_dropped() {
        let (token, pages) = (Arc::new(()), PAGES_PER_DIRECTORY + 2);
        let (mut paged, mut copies) = (Paged::<(usize, Option<Arc<()>>), 2>::default(), Vec::new());
        for round in 1..=3 {
            (0..pages).for_each(|_| paged.push());
            for index in 0..paged.len() {
                paged.page_mut(index)[1] = (round, Some(Arc::clone(&token)));
            }
            copies.push((round, paged.share()));
        }
        copies[0].1.push();
        copies[0].1.page_mut(pages)[1].0 = 1;
        paged.page_mut(0)[1].0 = 4;
        drop(paged);
        for (round, copy) in copies {
            assert!((0..copy.len()).all(|index| copy.page(index)[1].0 == round));
        }
        assert_eq!(Arc::strong_count(&token), 1);
    }

    #[test]
    #[cfg(not(zkstore_page_per_chunk))]
    fn a_successor_uses_dropped_pages_again() {
        let mut first = Paged::<u8, 64>::default();
        first.push();
        first.page_mut(0)[0] = 7;
        let (address, mut second) = (first.page(0).as_ptr(), first.successor());
        drop(first);
        second.push();
        assert_eq!((second.page(0).as_ptr(), second.page(0)[0]), (address, 0));
    }
}
