//! The one place that maps a file.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use memmap2::Mmap;

use crate::Error;
use crate::sys::{self, Guard, Lease};

/// Some file systems keep times this coarsely, and so would hide a second write.
const SETTLING_TIME: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(crate) struct Mapping {
    /// Declared first, so that it never stands for addresses that have been given back.
    guard: Option<Guard>,
    bytes: Mmap,
    /// Declared after the bytes, so that it is given up only once they are unmapped.
    lease: Option<Lease>,
    file: File,
    path: Arc<Path>,
    modified: SystemTime,
}

impl Mapping {
    /// Maps the file if that is safe: under a guard where the process has them, or else a lease.
    pub(crate) fn if_safe(file: &File, path: &Arc<Path>) -> Option<Mapping> {
        if !sys::suits_mapping(file) {
            return None;
        }
        if !Guard::is_installed() {
            return Mapping::new(file, path, Some(Lease::take(file)?)).ok();
        }
        let mapping = Mapping::new(file, path, None).ok()?;
        let is_in_use = mapping.modified.elapsed().is_ok_and(|age| age < SETTLING_TIME);
        (mapping.guard.is_some() && !is_in_use).then_some(mapping)
    }

    pub(crate) fn new(file: &File, path: &Arc<Path>, lease: Option<Lease>) -> io::Result<Mapping> {
        let (file, modified) = (file.try_clone()?, file.metadata()?.modified()?);
        // SAFETY: the bytes should not change while they are mapped. Under a lease the kernel holds
        // back whoever would write or truncate. With none they may: readers take them as plain
        // bytes, check every bound, and ask `is_untouched` before they trust what they made of them.
        let bytes = unsafe { Mmap::map(&file) }?;
        let guard = Guard::over(&bytes);
        Ok(Mapping { guard, bytes, lease, file, path: Arc::clone(path), modified })
    }

    /// Whether nobody has written to the file. It fails if some of the bytes are lost.
    pub(crate) fn is_untouched(&self) -> Result<bool, Error> {
        let now = self.file.metadata().map_err(Error::io("read", &self.path))?;
        if now.len() < self.bytes.len() as u64 {
            return Err(self.failure("it was cut short while it was read"));
        }
        if self.guard.as_ref().is_some_and(Guard::has_faulted) {
            return Err(self.failure("the disk failed to read it, or it was replaced meanwhile"));
        }
        Ok(now.len() == self.bytes.len() as u64 && now.modified().ok() == Some(self.modified))
    }

    pub(crate) fn failure(&self, why: &'static str) -> Error {
        Error::io("read", &self.path)(io::Error::other(why))
    }

    /// Has the kernel read these bytes now, when it can refuse with an error and not with a signal.
    /// Returns whether they can be touched.
    pub(crate) fn populate(&self, range: Range<usize>) -> bool {
        #[cfg(target_os = "linux")]
        if !range.is_empty() {
            let advice = memmap2::Advice::PopulateRead;
            let outcome = self.bytes.advise_range(advice, range.start, range.len());
            // Linux before 5.14 does not know the advice.
            return outcome.err().is_none_or(|error| error.kind() == io::ErrorKind::InvalidInput);
        }
        let _ = range;
        true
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
    }
}
