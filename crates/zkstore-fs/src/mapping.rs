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
        // Each release interrupts the other cores, and one fault may map a whole huge page. So only
        // whole ones are released, by the range that passes their end.
        const STEP: usize = 2 << 20;
        let range = range.start / STEP * STEP..range.end / STEP * STEP;
        if range.is_empty() {
            return;
        }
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
