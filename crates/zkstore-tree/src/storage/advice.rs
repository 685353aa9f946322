//! Advice to the processor and the kernel, which changes only how quick memory is.
#![allow(unsafe_code)]

pub(super) const HUGE_PAGE: usize = 2 << 20;

/// Asks the processor to start loading `value`, where it has a way to.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing that a program sees.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

/// Asks for huge pages wherever whole ones fit in these bytes, which should be untouched so far.
pub(crate) fn use_huge_pages(start: *mut u8, len: usize) {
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
