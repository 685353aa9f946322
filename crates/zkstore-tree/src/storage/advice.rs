//! Advice to the processor and the kernel, which changes only how quick memory is.
#![allow(unsafe_code)]

pub(super) const HUGE_PAGE: usize = 2 << 20;

const CACHE_LINE: usize = 64;

/// Asks the processor to start loading `value`, where it has a way to.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    prefetch_lines::<1, T>(value);
}

/// Likewise for some cache lines from `start` on, which may point anywhere.
#[inline(always)]
pub(crate) fn prefetch_lines<const LINES: usize, T>(start: *const T) {
    for line in (0..LINES).map(|line| start.wrapping_byte_add(line * CACHE_LINE)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing that a program sees.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(line.cast());
        }
        let _ = line;
    }
}

/// Asks for the cache line at `line`, which may point anywhere, and takes it from any other core.
#[inline(always)]
pub(crate) fn prefetch_to_write<T>(line: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: it changes nothing that a program sees. The intrinsic would give a plain prefetch,
    // unless the whole program were built for newer processors.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) line, options(nostack, readonly, preserves_flags));
    }
    let _ = line;
}

/// Asks for huge pages wherever whole ones fit in these bytes, which should be untouched so far.
pub(super) fn use_huge_pages(start: *mut u8, len: usize) {
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let (start, len) =
        (start.wrapping_add(skipped), len.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE);
    #[cfg(all(target_os = "linux", not(miri)))]
    if len > 0 {
        // SAFETY: this advice changes no byte, wherever it points.
        unsafe { libc::madvise(start.cast(), len, libc::MADV_HUGEPAGE) };
    }
    let _ = (start, len);
}

/// Asks the kernel to put memory behind these bytes now, and not when they are first written.
pub(super) fn populate(start: *mut u8, len: usize) {
    #[cfg(all(target_os = "linux", not(miri)))]
    // SAFETY: this advice changes no byte, wherever it points.
    unsafe {
        libc::madvise(start.cast(), len, libc::MADV_POPULATE_WRITE);
    }
    let _ = (start, len);
}
