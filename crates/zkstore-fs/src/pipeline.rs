//! Reading and preparing on other threads, while this one uses the results in order.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::{iter, thread};

/// The one thread that consumes cannot keep up with more.
const MOST_WORKERS: usize = 4;
/// How many items may be queued for it. It takes as many at once, so twice that may be in flight.
const BACKLOG: usize = 8;
/// With no more than this many waiting, it is about to run dry.
const LOW_BACKLOG: usize = 2;

enum Work<T, U> {
    Raw(T),
    Prepared(U),
}

/// How many cores are worth using for this many bytes of input.
pub fn cores_for(input_bytes: u64) -> usize {
    const WORTH_A_THREAD: u64 = 1 << 20;
    let available = (input_bytes > WORTH_A_THREAD).then(thread::available_parallelism);
    available.and_then(Result::ok).map_or(1, usize::from)
}

/// Passes each item of `source` through `prepare`, on any thread, and then in order to `consume`,
/// on this one. It stops at the first error.
///
/// Pad whatever `source` and `prepare` borrow from the stack. If it shares a cache line with what
/// `consume` uses, the threads can be slower than one alone.
pub fn pipeline<T: Send, U: Send, E>(
    cores: usize,
    source: impl Iterator<Item = T> + Send,
    prepare: impl Fn(T) -> U + Sync,
    mut consume: impl FnMut(U) -> Result<(), E>,
) -> Result<(), E> {
    let (source, waiting) = (Mutex::new(source.fuse()), AtomicUsize::new(0));
    let workers = cores.saturating_sub(1).min(MOST_WORKERS);
    // A lone worker that falls behind leaves some preparing to this thread, so that neither idles.
    let share_out = |item| match waiting.fetch_add(1, Relaxed) {
        ..=LOW_BACKLOG if workers == 1 => Work::Raw(item),
        _ => Work::Prepared(prepare(item)),
    };
    thread::scope(|scope| {
        let (queue, promises) = sync_channel(BACKLOG);
        for _ in 0..workers {
            let (queue, source, share_out) = (queue.clone(), &source, &share_out);
            // Whatever no worker could be started for is done below.
            let _ =
                thread::Builder::new().spawn_scoped(scope, move || work(source, share_out, &queue));
        }
        drop(queue);
        // Taking all that are queued at once wakes a waiting worker once, not for each of them.
        let round = || {
            Some(
                iter::once(promises.recv().ok()?)
                    .chain(promises.try_iter().take(BACKLOG - 1))
                    .collect::<Vec<_>>(),
            )
        };
        iter::from_fn(round).flatten().map_while(|promise| promise.recv().ok()).try_for_each(
            |item| {
                waiting.fetch_sub(1, Relaxed);
                consume(match item {
                    Work::Raw(raw) => prepare(raw),
                    Work::Prepared(prepared) => prepared,
                })
            },
        )
    })?;
    source.into_inner().into_iter().flatten().map(prepare).try_for_each(consume)
}

fn work<T, U>(
    source: &Mutex<impl Iterator<Item = T>>,
    prepare: impl Fn(T) -> U,
    queue: &SyncSender<Receiver<U>>,
) -> Option<()> {
    loop {
        let (result, promise) = sync_channel(1);
        let item = {
            // Queueing the promise under the same lock keeps the results in order.
            let mut source = source.lock().ok()?;
            queue.send(promise).ok()?;
            source.next()?
        };
        result.send(prepare(item)).ok()?;
    }
}
