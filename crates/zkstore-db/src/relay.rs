//! Waking many callers at once.
//!
//! An executor wakes its own tasks far more cheaply than another thread can. So the store wakes one
//! caller, and the first to take an answer wakes the rest. If no one does so soon, the store does.

use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;
use std::time::Duration;

use parking_lot::Mutex;

/// This many are simply woken.
const FEW: usize = 16;
pub(crate) const PATIENCE: Duration = Duration::from_micros(500);

#[derive(Debug, Default)]
pub(crate) struct Relay {
    waiting: Mutex<Vec<Waker>>,
    /// Spares most callers the lock.
    has_waiting: AtomicBool,
}

impl Relay {
    /// Keeps most of `wakers`, and returns those to wake now.
    pub(crate) fn start(&self, mut wakers: Vec<Waker>) -> Vec<Waker> {
        if wakers.len() > FEW {
            let mut waiting = self.waiting.lock();
            waiting.extend(wakers.drain(1..));
            self.has_waiting.store(true, Ordering::Release);
        }
        wakers
    }

    /// Those that are still to be woken.
    pub(crate) fn take(&self) -> Vec<Waker> {
        if !self.has_waiting() {
            return Vec::new();
        }
        let mut waiting = self.waiting.lock();
        self.has_waiting.store(false, Ordering::Release);
        mem::take(&mut waiting)
    }

    pub(crate) fn has_waiting(&self) -> bool {
        self.has_waiting.load(Ordering::Acquire)
    }
}
