//! A clear refusal, in place of an abort or the kernel's SIGKILL, when memory runs out.
//!
//! No limit on a file's size could give that: a byte of a snapshot can cost from one byte of memory
//! to tens, logs add to the tree too, and a command that streams needs hardly any.
#![allow(unsafe_code, reason = "an allocator cannot be written without it")]

mod available;

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

use crate::failure::Exit;
use crate::scratch;

/// What an allocator spends on each block for itself, roughly.
const OVERHEAD: isize = 16;
/// A thread reports only this much at a time, so that most calls touch nothing shared.
const BATCH: isize = 256 << 10;

static CEILING: AtomicIsize = AtomicIsize::new(isize::MAX);
static IN_USE: AtomicIsize = AtomicIsize::new(0);
static IS_REFUSING: AtomicBool = AtomicBool::new(false);
thread_local!(static UNREPORTED: Cell<isize> = const { Cell::new(0) });
thread_local!(static IS_REFUSING_HERE: Cell<bool> = const { Cell::new(false) });

/// Sets the ceiling: to `bytes`, or else to a little less than the kernel would kill for.
pub(crate) fn set(bytes: Option<u64>) {
    let bytes = bytes.or_else(|| Some(available::bytes(Path::new("/"))? / 10 * 9));
    CEILING.store(bytes.and_then(|bytes| bytes.try_into().ok()).unwrap_or(isize::MAX), Relaxed);
}

/// Wraps an allocator, and ends the process when that fails or the ceiling is passed.
pub(crate) struct Capped<A>(pub(crate) A);

// SAFETY: every call goes to `A` unchanged, and nothing here unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Capped<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(cost(layout));
        // SAFETY: the caller has promised us what `A` asks.
        granted(unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(cost(layout));
        // SAFETY: as in `alloc`.
        granted(unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: as in `alloc`, and the block came from `A`.
        granted(unsafe { self.0.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-cost(layout));
        // SAFETY: as in `realloc`.
        unsafe { self.0.dealloc(block, layout) }
    }
}

#[inline]
fn cost(layout: Layout) -> isize {
    (layout.size() as isize).saturating_add(OVERHEAD)
}

#[inline]
fn count(change: isize) {
    let change = UNREPORTED.get().saturating_add(change);
    if (-BATCH..BATCH).contains(&change) {
        return UNREPORTED.set(change);
    }
    UNREPORTED.set(0);
    let (in_use, ceiling) =
        (IN_USE.fetch_add(change, Relaxed).saturating_add(change), CEILING.load(Relaxed));
    if in_use > ceiling && !IS_REFUSING.swap(true, Relaxed) {
        refuse(format_args!("the data needs more than the {} MiB allowed", ceiling >> 20));
    }
}

#[inline]
fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        if !IS_REFUSING.swap(true, Relaxed) {
            let in_use = IN_USE.load(Relaxed) >> 20;
            refuse(format_args!("the data needs {in_use} MiB or more, and the system gives less"));
        }
        // There is no memory even to remove the temporary folders, so the next run will.
        if IS_REFUSING_HERE.get() {
            std::process::exit(Exit::BadData as i32);
        }
        // Another thread is ending the process, and null would abort it first.
        loop {
            std::thread::yield_now();
        }
    }
    block
}

/// It allocates nothing until it has said why.
#[cold]
fn refuse(why: std::fmt::Arguments<'_>) -> ! {
    let _ = writeln!(
        io::stderr(),
        "error: out of memory: {why}\n\
         hint: give it more memory, or see --max-memory. To see what fills the tree, run `zkstore du` on one snapshot, which needs little memory"
    );
    IS_REFUSING_HERE.set(true);
    scratch::remove_early();
    std::process::exit(Exit::BadData as i32)
}
