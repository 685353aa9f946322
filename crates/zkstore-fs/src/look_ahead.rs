//! Keeping a parser from waiting for memory.
#![allow(unsafe_code)]

const CACHE_LINE: usize = 64;
const DISTANCE: usize = 128 * CACHE_LINE;

/// Asks the processor to start loading what comes some records after the start of `unread`.
///
/// A parser learns where each record is from the one before, and so would wait for memory one cache
/// line at a time. It calls this for each record.
#[inline(always)]
pub fn look_ahead(unread: &[u8]) {
    for line in (0..5).map(|line| unread.as_ptr().wrapping_add(DISTANCE + line * CACHE_LINE)) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing that a program sees.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line.cast());
        }
        let _ = line;
    }
}
