//! How much subscribers and readers slow a writer down.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use anyhow::{Result, ensure};
use zkstore::{Request, Store, Subscription};

use super::{VALUE, key, microseconds, store_with, submit_all, time_each};
use crate::measure::Timed;
use crate::{Bench, table};

const ROUNDS: usize = 15;
const SERIAL_WRITES: usize = 2000;
const WRITES_IN_FLIGHT: usize = 50_000;
const THREADS: usize = 4;

/// Returns the seconds for each write.
type Writer<'w> = &'w (dyn Fn() -> Result<f64> + Sync);
/// Runs the writer beside something, in a store with this many keys.
type Company = fn(&Store, usize, Writer<'_>) -> Result<f64>;

/// Each is compared with the one whose place is given.
const COMPANIES: [(&str, usize, Company); 9] = [
    ("Alone", 0, |_, _, write| write()),
    ("200 subscribers of quiet subtrees", 0, |store, _, write| beside_quiet(store, 200, write)),
    ("10,000 subscribers of quiet subtrees", 0, |store, _, write| {
        beside_quiet(store, 10_000, write)
    }),
    ("200 subscribers that never read", 0, |store, _, write| beside_stalled(store, 200, write)),
    ("10,000 subscribers that never read", 0, |store, _, write| {
        beside_stalled(store, 10_000, write)
    }),
    ("200 subscribers that take every change", 0, |store, _, write| beside_busy(store, 200, write)),
    ("Four threads that spin", 6, |_, _, write| {
        beside_threads(write, |index| _ = black_box(index))
    }),
    ("Four threads in get", 6, |store, keys, write| {
        // Threads that format them would fight the writer for the allocator's locks.
        let keys = Vec::from_iter((0..keys).map(|index| key(index, keys)));
        beside_threads(write, |index| _ = black_box(store.get(&keys[index % keys.len()])))
    }),
    ("Four threads in children", 6, |store, _, write| {
        beside_threads(write, |_| _ = black_box(store.children("/")))
    }),
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    [20_000, 200_000].into_iter().try_for_each(|keys| compare(bench, keys))
}

fn compare(bench: &Bench, keys: usize) -> Result<()> {
    let dir = bench.scratch()?;
    let store = store_with(dir.path(), keys)?;
    let request = |index: usize| Request::set_data(key(index, keys), VALUE);
    let serial = || time_each(SERIAL_WRITES, |index| Ok(store.submit(request(index)).map(drop)?));
    let in_flight = || {
        let all = time_each(1, |_| submit_all(&store, 1000, (0..WRITES_IN_FLIGHT).map(request)))?;
        Ok(all / WRITES_IN_FLIGHT as f64)
    };
    let writers: [Writer<'_>; 2] = [&serial, &in_flight];
    let mut times: [[Timed; COMPANIES.len()]; 2] = Default::default();
    for _ in 0..ROUNDS {
        for (write, times) in writers.into_iter().zip(&mut times) {
            for ((.., company), timed) in COMPANIES.iter().zip(times) {
                timed.seconds.push(company(&store, keys, write)?);
                // So that no snapshot falls into a measurement.
                store.save()?;
            }
        }
    }
    let row = |(index, &(name, base, _)): (usize, &(&str, usize, Company))| {
        let time = |times: &[Timed]| microseconds(times[index].median());
        let ratio = |times: &[Timed]| format!("{:.2}", times[index].ratio_to(&times[base]));
        [name.to_owned(), time(&times[0]), ratio(&times[0]), time(&times[1]), ratio(&times[1])]
    };
    let title = format!("A writer's company, {keys} keys");
    let headings = [&title, "A serial write", "Slowdown", "With 1,000 in flight", "Slowdown"];
    table::print(headings, &Vec::from_iter(COMPANIES.iter().enumerate().map(row)));
    let before = store.metrics();
    beside_busy(&store, 200, &in_flight)?;
    let after = store.metrics();
    let readings = (after.feed_records - before.feed_records) as f64
        / (after.transactions - before.transactions) as f64;
    println!(
        "For 200 subscribers that take every change, each record was read {readings:.2} times."
    );
    println!("Subscribers are compared with the writer alone, and readers with threads that spin.");
    Ok(())
}

/// Each is awaited by a task, as it would be in a service.
fn beside_quiet(store: &Store, count: usize, write: Writer<'_>) -> Result<f64> {
    let (runtime, after) = (tokio::runtime::Runtime::new()?, store.freeze().zxid());
    for index in 0..count {
        let mut feed = store.subscribe_subtree(&format!("/quiet-{index}"), after)?;
        runtime.spawn(async move { feed.recv().await });
    }
    write()
}

fn beside_stalled(store: &Store, count: usize, write: Writer<'_>) -> Result<f64> {
    let _feeds = subscribe(store, count)?;
    write()
}

fn beside_busy(store: &Store, count: usize, write: Writer<'_>) -> Result<f64> {
    let runtime = tokio::runtime::Runtime::new()?;
    let follow = async |mut feed: Subscription| {
        while let Some(event) = feed.recv().await {
            if matches!(event?, zkstore::Event::Committed(commit) if commit.changes[0].path() == Some("/"))
            {
                return Ok(true);
            }
        }
        anyhow::Ok(false)
    };
    let tasks = Vec::from_iter(
        subscribe(store, count)?.into_iter().map(|feed| runtime.spawn(follow(feed))),
    );
    let seconds = write()?;
    store.set_data("/", "the end", None)?;
    for task in tasks {
        ensure!(runtime.block_on(task)??, "a subscriber did not get every change");
    }
    Ok(seconds)
}

fn subscribe(store: &Store, count: usize) -> Result<Vec<Subscription>> {
    let after = store.freeze().zxid();
    (0..count).map(|_| Ok(store.subscribe(after)?)).collect()
}

fn beside_threads(write: Writer<'_>, work: impl Fn(usize) + Sync) -> Result<f64> {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| (0..).take_while(|_| !is_done.load(Ordering::Relaxed)).for_each(&work));
        }
        let seconds = write();
        is_done.store(true, Ordering::Relaxed);
        seconds
    })
}
