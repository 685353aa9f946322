//! Waiting on a thread for what a task would await.

use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Instant;

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Polls until there is a result.
pub(crate) fn block_on<T>(mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>) -> T {
    loop {
        if let Poll::Ready(result) = block_until(None, &mut poll) {
            return result;
        }
    }
}

/// Polls until there is a result, or the deadline has passed.
pub(crate) fn block_until<T>(
    deadline: Option<Instant>,
    mut poll: impl FnMut(&mut Context<'_>) -> Poll<T>,
) -> Poll<T> {
    // The result is often there already, and then no waker needs to be made.
    let mut polled = poll(&mut Context::from_waker(Waker::noop()));
    if polled.is_ready() {
        return polled;
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        polled = poll(&mut Context::from_waker(&waker));
        match deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
            left if polled.is_ready() || left.is_some_and(|left| left.is_zero()) => return polled,
            Some(left) => thread::park_timeout(left),
            None => thread::park(),
        }
    }
}
