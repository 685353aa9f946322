//! Memory for pages, taken from the system in large chunks.
//!
//! Taken page by page, faulting it in would be a third of the time that a snapshot takes to load.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::advice::{self, HUGE_PAGE};

/// Past this a tree is worth huge pages, with which it is searched more quickly.
const LARGEST_SMALL_CHUNK: usize = 128 << 10;
const LARGEST_CHUNK: usize = 8 * HUGE_PAGE;
/// Items then straddle no more cache lines, and pages no more of the system's, than they must.
const ALIGNMENT: usize = 4096;

/// Valgrind sees only whole allocations. For it, each page is a chunk that is freed with the page.
const IS_PAGE_PER_CHUNK: bool = cfg!(zkstore_page_per_chunk);

/// Lends [`Page`]s. Its memory goes back to the system once it and all of them are dropped.
pub(super) struct Pool<T, const N: usize>(Mutex<Stock<[T; N]>>);

struct Stock<P> {
    chunks: Vec<(NonNull<u8>, Layout)>,
    /// Places in the chunks that hold no value.
    vacant: Vec<NonNull<P>>,
    /// The address of the huge page that was last warmed up.
    warm: usize,
}

// SAFETY: it owns its chunks, and no values.
unsafe impl<P> Send for Stock<P> {}

impl<T, const N: usize> Pool<T, N> {
    pub(super) fn new() -> Arc<Self> {
        Arc::new(Pool(Mutex::new(Stock { chunks: Vec::new(), vacant: Vec::new(), warm: 0 })))
    }

    /// A page with `item(index)` at each index.
    pub(super) fn page(self: &Arc<Self>, item: impl Fn(usize) -> T) -> Page<T, N> {
        let items = self.stock().take();
        for index in 0..N {
            // SAFETY: the place is ours alone, and is sized and aligned for `N` items.
            unsafe { items.cast::<T>().add(index).write(item(index)) };
        }
        Page { items, pool: Arc::clone(self) }
    }

    fn stock(&self) -> MutexGuard<'_, Stock<[T; N]>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A pool of any kind of page.
pub(crate) trait WarmUp: Send + Sync {
    /// Has the system provide the memory that the next pages will take. It clears that memory
    /// first, which would otherwise hold up the thread that takes them.
    fn warm_up(&self);
}

impl<T, const N: usize> WarmUp for Pool<T, N> {
    fn warm_up(&self) {
        let cold = self.stock().next_cold_huge_page();
        cold.inspect(|&start| advice::populate(start, HUGE_PAGE));
    }
}

impl<P> Stock<P> {
    /// The huge page after the one from which pages are now taken. Each is given once.
    fn next_cold_huge_page(&mut self) -> Option<*mut u8> {
        let (chunk, layout) = *self.chunks.last()?;
        let used = self.vacant.last()?.addr().get().checked_sub(chunk.addr().get())?;
        let offset = (used / HUGE_PAGE + 1) * HUGE_PAGE;
        let start = chunk.as_ptr().wrapping_add(offset);
        let is_new = offset < layout.size() && self.warm != start.addr();
        is_new.then(|| self.warm = start.addr()).map(|()| start)
    }

    fn take(&mut self) -> NonNull<P> {
        loop {
            match self.vacant.pop() {
                Some(place) => return place,
                None => self.add_chunk(),
            }
        }
    }

    fn give_back(&mut self, place: NonNull<P>) {
        if !IS_PAGE_PER_CHUNK {
            return self.vacant.push(place);
        }
        for (start, layout) in self.chunks.extract_if(.., |(start, _)| *start == place.cast()) {
            // SAFETY: it was allocated so, and its only page is gone.
            unsafe { alloc::dealloc(start.as_ptr(), layout) };
        }
    }

    /// Chunks grow with the tree, so that a small one stays small.
    fn add_chunk(&mut self) {
        const { assert!(size_of::<P>() > 0 && size_of::<P>() <= LARGEST_CHUNK) };
        const { assert!(align_of::<P>() <= ALIGNMENT) };
        let wanted = match self.chunks.last().map_or(size_of::<P>(), |(_, last)| last.size() * 2) {
            small @ ..=LARGEST_SMALL_CHUNK => small,
            large => large.max(HUGE_PAGE),
        };
        let size = if IS_PAGE_PER_CHUNK {
            size_of::<P>()
        } else {
            wanted.next_power_of_two().min(LARGEST_CHUNK)
        };
        let alignment = if size < HUGE_PAGE { ALIGNMENT } else { HUGE_PAGE };
        let layout =
            Layout::from_size_align(size, alignment).expect("the alignment is a power of two");
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc(layout) });
        let start = start.unwrap_or_else(|| alloc::handle_alloc_error(layout));
        advice::use_huge_pages(start.as_ptr(), size);
        self.chunks.push((start, layout));
        // SAFETY: each place lies wholly in the chunk.
        let place = |index| unsafe { start.cast::<P>().add(index) };
        self.vacant.extend((0..size / size_of::<P>()).rev().map(place));
    }
}

impl<P> Drop for Stock<P> {
    fn drop(&mut self) {
        for &(start, layout) in &self.chunks {
            // SAFETY: it was allocated so, and no page is left, since each holds the pool.
            unsafe { alloc::dealloc(start.as_ptr(), layout) };
        }
    }
}

/// Like a `Box<[T; N]>`, in the memory of a [`Pool`].
pub(super) struct Page<T, const N: usize> {
    items: NonNull<[T; N]>,
    pool: Arc<Pool<T, N>>,
}

// SAFETY: it owns its items, as a box does.
unsafe impl<T: Send, const N: usize> Send for Page<T, N> {}
// SAFETY: likewise.
unsafe impl<T: Sync, const N: usize> Sync for Page<T, N> {}

impl<T, const N: usize> Page<T, N> {
    /// Where the items are. They stay there until the page is dropped.
    pub(super) fn address(&self) -> NonNull<[T; N]> {
        self.items
    }
}

impl<T: Clone, const N: usize> Clone for Page<T, N> {
    fn clone(&self) -> Self {
        // SAFETY: the items were written when the page was made, and it is borrowed.
        let items = unsafe { self.items.as_ref() };
        self.pool.page(|index| items[index].clone())
    }
}

impl<T, const N: usize> Drop for Page<T, N> {
    fn drop(&mut self) {
        // SAFETY: the items were written when the page was made, and are not used again.
        unsafe { self.items.drop_in_place() };
        self.pool.stock().give_back(self.items);
    }
}
