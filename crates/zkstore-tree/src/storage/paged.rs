// Unlike the standard one, this `Arc` has no weak count, so seeing that it is unshared is one load.
use triomphe::Arc;

const PAGES_PER_DIRECTORY: usize = 64;

type Directory<P> = [Arc<P>; PAGES_PER_DIRECTORY];

/// A growing list of pages. A clone shares them, and a page is copied when either side changes it.
///
/// The list has two levels so that a clone touches one count for many pages.
#[derive(Clone)]
pub(crate) struct Paged<P> {
    directories: Vec<Arc<Directory<P>>>,
    len: usize,
}

impl<P> Default for Paged<P> {
    fn default() -> Self {
        Paged { directories: Vec::new(), len: 0 }
    }
}

impl<P: Clone> Paged<P> {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn page(&self, index: usize) -> &P {
        &self.directories[index / PAGES_PER_DIRECTORY][index % PAGES_PER_DIRECTORY]
    }

    #[inline]
    pub(crate) fn page_mut(&mut self, index: usize) -> &mut P {
        unshared(self.entry(index))
    }

    #[cold]
    pub(crate) fn push(&mut self, blank: impl Fn() -> P) {
        if self.len.is_multiple_of(PAGES_PER_DIRECTORY) {
            // The places not yet in use share one blank page, so that reads need no check.
            let shared = Arc::new(blank());
            self.directories.push(Arc::new(std::array::from_fn(|_| Arc::clone(&shared))));
        }
        self.len += 1;
    }

    #[inline]
    fn entry(&mut self, index: usize) -> &mut Arc<P> {
        &mut unshared(&mut self.directories[index / PAGES_PER_DIRECTORY])
            [index % PAGES_PER_DIRECTORY]
    }
}

/// `Arc::make_mut`, with the copy, and the stack that it needs, kept off the usual path.
#[inline(always)]
fn unshared<T: Clone>(shared: &mut Arc<T>) -> &mut T {
    #[cold]
    #[inline(never)]
    fn copy<T: Clone>(shared: &mut Arc<T>) -> &mut T {
        Arc::make_mut(shared)
    }

    if !shared.is_unique() {
        return copy(shared);
    }
    Arc::get_mut(shared).expect("nobody can clone what is borrowed uniquely")
}
