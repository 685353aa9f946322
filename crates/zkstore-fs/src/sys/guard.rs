//! Surviving the `SIGBUS` that comes when a mapped file is cut short or its disk fails.
#![allow(unsafe_code)]

use std::ptr;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// A file that finds no free place is not mapped.
const MOST_MAPPINGS: usize = 64;

static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
/// A signal handler can take no lock, so this is a plain table.
static PLACES: [WatchedRange; MOST_MAPPINGS] = [const {
    WatchedRange {
        start: AtomicUsize::new(0),
        len: AtomicUsize::new(0),
        has_faulted: AtomicBool::new(false),
    }
}; MOST_MAPPINGS];

#[derive(Debug)]
struct WatchedRange {
    /// Zero while it is vacant.
    start: AtomicUsize,
    /// Set last and cleared first.
    len: AtomicUsize,
    has_faulted: AtomicBool,
}

/// While it lives, a fault in a mapping turns all its bytes into zeros, and is remembered.
#[derive(Debug)]
pub(crate) struct Guard(&'static WatchedRange);

impl Guard {
    pub(crate) fn install() {
        let handler: extern "C" fn(libc::c_int, *mut libc::siginfo_t, *mut libc::c_void) = on_fault;
        // SAFETY: all zeros is a valid action, and the handler has the type that the flag asks for.
        let outcome = unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (handler as usize, libc::SA_SIGINFO);
            libc::sigaction(libc::SIGBUS, &action, ptr::null_mut())
        };
        IS_INSTALLED.store(outcome == 0, SeqCst);
    }

    pub(crate) fn is_installed() -> bool {
        IS_INSTALLED.load(SeqCst)
    }

    /// Guards a whole mapping, which must outlive the guard.
    pub(crate) fn over(mapping: &[u8]) -> Option<Guard> {
        let start = mapping.as_ptr().expose_provenance();
        let claim =
            |place: &&WatchedRange| place.start.compare_exchange(0, start, SeqCst, SeqCst).is_ok();
        let place = Guard::is_installed().then(|| PLACES.iter().find(claim))??;
        place.has_faulted.store(false, SeqCst);
        place.len.store(mapping.len(), SeqCst);
        Some(Guard(place))
    }

    pub(crate) fn has_faulted(&self) -> bool {
        self.0.has_faulted.load(SeqCst)
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.len.store(0, SeqCst);
        self.0.start.store(0, SeqCst);
    }
}

extern "C" fn on_fault(signal: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes a valid record.
    let address = unsafe { (*info).si_addr() }.addr();
    for place in &PLACES {
        let (start, len) = (place.start.load(SeqCst), place.len.load(SeqCst));
        // Reading the start again rules out a place that changed hands between the two.
        if start != 0 && address.wrapping_sub(start) < len && place.start.load(SeqCst) == start {
            place.has_faulted.store(true, SeqCst);
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let start = ptr::with_exposed_provenance_mut(start);
            // SAFETY: these addresses are a mapping of ours, which this thread is reading.
            if unsafe { libc::mmap(start, len, libc::PROT_READ, flags, -1, 0) } != libc::MAP_FAILED
            {
                return;
            }
        }
    }
    // SAFETY: both may be called in a handler. The fault is not ours, so it kills as usual.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
