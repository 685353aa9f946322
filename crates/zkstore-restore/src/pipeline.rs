//! Reading and hashing on other threads while this one builds the tree.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

/// The one thread that builds the tree cannot keep up with more.
const MOST_WORKERS: usize = 4;
/// How many items may be waiting for it, which bounds the memory in flight.
const BACKLOG: usize = 8;

/// Passes each item of `source` through `prepare`, on any thread, and then in order to `consume`,
/// on this one. It stops at the first error.
pub(crate) fn run<T, U: Send, E>(
    cores: usize,
    source: impl Iterator<Item = T> + Send,
    prepare: impl Fn(T) -> U + Sync,
    mut consume: impl FnMut(U) -> Result<(), E>,
) -> Result<(), E> {
    let source = Mutex::new(source.fuse());
    let workers = if cores > 1 { cores.min(MOST_WORKERS) } else { 0 };
    thread::scope(|scope| {
        let (queue, promises) = sync_channel(BACKLOG);
        for _ in 0..workers {
            let (queue, source, prepare) = (queue.clone(), &source, &prepare);
            // Whatever no worker could be started for is done below.
            let _ =
                thread::Builder::new().spawn_scoped(scope, move || work(source, prepare, &queue));
        }
        drop(queue);
        promises.into_iter().map_while(|promise| promise.recv().ok()).try_for_each(&mut consume)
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
