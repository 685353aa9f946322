//! The one place that maps a file.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::Range;

use memmap2::Mmap;

use crate::sys::Lease;

#[derive(Debug)]
pub(crate) struct Mapping {
    bytes: Mmap,
    /// Declared last, so that it is given up only once the bytes are unmapped.
    lease: Option<Lease>,
}

impl Mapping {
    pub(crate) fn new(file: &File, lease: Option<Lease>) -> io::Result<Mapping> {
        // SAFETY: the bytes must not change while they are mapped. Under a lease the kernel holds
        // back whoever would write or truncate; with none, the caller has vouched for that by
        // choosing `ReadMode::Mapped`.
        let bytes = unsafe { Mmap::map(file) }?;
        Ok(Mapping { bytes, lease })
    }

    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Whether a writer is waiting for the mapping to go away.
    pub(crate) fn is_wanted_back(&self) -> bool {
        self.lease.as_ref().is_some_and(Lease::is_breaking)
    }

    /// Stops counting these bytes against the process's memory. They stay readable.
    pub(crate) fn release(&self, range: Range<usize>) {
        // One fault maps up to a huge page, which may bring back what was released just before.
        let range = range.start.saturating_sub(2 << 20)..range.end;
        #[cfg(target_os = "linux")]
        // SAFETY: on a read-only file mapping, dropped pages come back with the same bytes.
        let _ = unsafe {
            self.bytes.unchecked_advise_range(
                memmap2::UncheckedAdvice::DontNeed,
                range.start,
                range.len(),
            )
        };
        #[cfg(not(target_os = "linux"))]
        let _ = range;
    }
}
