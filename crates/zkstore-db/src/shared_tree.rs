//! The tree as its readers and its writer share it.
//!
//! A lock is enough until they meet at it. From then on each change would wait for readers that the
//! system has put aside, and would have to wake others. So while the readers go on, they get a frozen
//! view of the present and take no lock. That costs each change a copy of the pages that it touches.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arc_swap::ArcSwapOption;
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use zkstore_tree::{Tree, View};

thread_local! {
    /// Whether this thread is inside [`SharedTree::read_with`].
    static IS_READING: Cell<bool> = const { Cell::new(false) };
}

#[derive(Debug)]
pub(crate) struct SharedTree {
    tree: RwLock<Tree>,
    /// If there is one, it is the tree as the last change left it.
    published: ArcSwapOption<View>,
    /// Whether a reader has met the writer, or has used the view, since the last change.
    is_view_wanted: AtomicBool,
    /// Earlier views that still had readers. A reader that freed one could be put aside while it held
    /// a lock of the writer's memory.
    retired: Mutex<Vec<Arc<View>>>,
}

/// The right to change the tree. The readers see the change once it is shown or dropped.
pub(crate) struct TreeChange<'t> {
    tree: RwLockWriteGuard<'t, Tree>,
    shared: &'t SharedTree,
    is_large: bool,
    is_shown: bool,
}

impl SharedTree {
    pub(crate) fn new(tree: Tree) -> SharedTree {
        SharedTree {
            tree: RwLock::new(tree),
            published: ArcSwapOption::empty(),
            is_view_wanted: false.into(),
            retired: Mutex::default(),
        }
    }

    /// Changes wait until it is dropped.
    pub(crate) fn read(&self) -> RwLockReadGuard<'_, Tree> {
        // A nested read must not queue behind a writer, who waits for the outer one.
        if IS_READING.get() { self.tree.read_recursive() } else { self.tree.read() }
    }

    /// Like [`SharedTree::read`], for code that may read again.
    pub(crate) fn read_with<T>(&self, read: impl FnOnce(&Tree) -> T) -> T {
        let tree = self.read();
        let _outer = scopeguard::guard(IS_READING.replace(true), |was| IS_READING.set(was));
        read(&tree)
    }

    /// For a short read of the present state.
    pub(crate) fn look<T>(&self, look: impl FnOnce(&View) -> T) -> T {
        if let Some(view) = &*self.published.load() {
            self.want_view();
            return look(view);
        }
        let tree = self.tree.try_read().unwrap_or_else(|| {
            self.want_view();
            self.read()
        });
        look(&tree)
    }

    pub(crate) fn write(&self) -> TreeChange<'_> {
        let tree = self.tree.try_write().unwrap_or_else(|| {
            self.want_view();
            self.tree.write()
        });
        TreeChange { tree, shared: self, is_large: false, is_shown: false }
    }

    fn want_view(&self) {
        // Many readers must not fight over its cache line.
        if !self.is_view_wanted.load(Relaxed) {
            self.is_view_wanted.store(true, Relaxed);
        }
    }
}

impl TreeChange<'_> {
    /// Says that copying the pages of this change would cost more than the readers do at the lock.
    pub(crate) fn expect_large(&mut self) {
        self.is_large = true;
        self.publish(None);
    }

    /// Call it after the change, and before anyone is told of that.
    pub(crate) fn show(&mut self) {
        let is_wanted = self.shared.is_view_wanted.swap(false, Relaxed) && !self.is_large;
        self.publish(is_wanted.then(|| self.tree.freeze()));
        self.is_shown = true;
    }

    fn publish(&self, view: Option<View>) {
        let SharedTree { published, retired, .. } = self.shared;
        let mut retired = retired.lock();
        if view.is_some() || published.load().is_some() {
            retired.extend(published.swap(view.map(Arc::new)));
        }
        retired.retain(|view| Arc::strong_count(view) > 1);
    }
}

impl Drop for TreeChange<'_> {
    fn drop(&mut self) {
        if !self.is_shown {
            self.show();
        }
    }
}

impl Deref for TreeChange<'_> {
    type Target = Tree;

    fn deref(&self) -> &Tree {
        &self.tree
    }
}

impl DerefMut for TreeChange<'_> {
    fn deref_mut(&mut self) -> &mut Tree {
        self.is_shown = false;
        &mut self.tree
    }
}
