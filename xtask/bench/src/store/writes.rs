//! Durable writes of 100 bytes: a `Store`, beside fjall and beside a log writer on its own.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use fjall::{Database, KeyspaceCreateOptions, PersistMode};
use zkstore::format::{Op, SetData, Txn, TxnDigest, TxnHeader, Zxid};
use zkstore::fs::RealDisk;
use zkstore::log::{LogWriter, WriteOptions};
use zkstore::{Request, Store};

use super::{VALUE, key, store_with, submit_all};
use crate::{Bench, measure, table};

const IN_FLIGHT: usize = 1000;
const FEW: usize = 2000;
const MANY: usize = 500_000;
const ROUNDS: usize = 7;

/// Where to make how many writes, and to how many keys.
#[derive(Clone, Copy)]
struct Job<'d> {
    dir: &'d Path,
    count: usize,
    keys: usize,
}

/// Returns how long the writes took.
type Writer = fn(Job<'_>) -> Result<f64>;

/// The ratios are to the first three.
const WAYS: [(&str, usize, Writer); 9] = [
    ("Store, one at a time", FEW, |job| from_one_thread(job, 1, overwrite)),
    ("LogWriter, a sync every 1,000", MANY, |job| log_writer(job, IN_FLIGHT)),
    ("fjall, batches of 1,000", MANY, |job| fjall(job, IN_FLIGHT)),
    ("Store, 1,000 in flight from one thread", MANY, |job| {
        from_one_thread(job, IN_FLIGHT, overwrite)
    }),
    ("Store, 1,000 tokio tasks", MANY, from_tasks),
    ("Store, 1,000 creates in flight", MANY, |job| {
        from_one_thread(job, IN_FLIGHT, |index, _| Request::create(format!("/new-{index}"), VALUE))
    }),
    ("Store, 64 threads", 64 * 500, from_threads),
    ("LogWriter, a sync for each", FEW, |job| log_writer(job, 1)),
    ("fjall, one at a time", FEW, |job| fjall(job, 1)),
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    [10_000, 100_000].into_iter().try_for_each(|keys| compare(bench, keys))
}

fn compare(bench: &Bench, keys: usize) -> Result<()> {
    let mut rates = [const { Vec::new() }; WAYS.len()];
    // In turns, since a disk's speed drifts.
    for _ in 0..ROUNDS {
        for (&(_, count, write), rates) in WAYS.iter().zip(&mut rates) {
            rates.push(count as f64 / write(Job { dir: bench.scratch()?.path(), count, keys })?);
        }
    }
    let row = |((name, ..), own): (&(&str, usize, Writer), &Vec<f64>)| {
        let ratio = |other: &Vec<f64>| {
            format!("{:.2}", measure::middle(own.iter().zip(other).map(|(a, b)| a / b).collect()))
        };
        let rate = format!("{:.0} /s", measure::middle(own.clone()));
        [name.to_string(), rate, ratio(&rates[0]), ratio(&rates[1]), ratio(&rates[2])]
    };
    let rows: Vec<[String; 5]> = WAYS.iter().zip(&rates).map(row).collect();
    let title = format!("Durable writes, {keys} keys");
    table::print([&title, "Rate", "To one at a time", "To the LogWriter", "To fjall"], &rows);
    println!("Medians of {ROUNDS} rounds. Each ratio is taken within a round.");
    Ok(())
}

fn overwrite(index: usize, keys: usize) -> Request {
    Request::set_data(key(index, keys), VALUE)
}

fn time_store(job: Job<'_>, write: impl FnOnce(&Arc<Store>) -> Result<()>) -> Result<f64> {
    let store = Arc::new(store_with(job.dir, job.keys)?);
    let (before, start) = (store.freeze().zxid(), Instant::now());
    write(&store)?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(store.freeze().zxid() == Zxid(before.0 + job.count as u64), "not every write was made");
    Ok(seconds)
}

fn from_one_thread(
    job: Job<'_>,
    in_flight: usize,
    request: fn(usize, usize) -> Request,
) -> Result<f64> {
    time_store(job, |store| {
        submit_all(store, in_flight, (0..job.count).map(|index| request(index, job.keys)))
    })
}

fn from_tasks(job @ Job { count, keys, .. }: Job<'_>) -> Result<f64> {
    let runtime = tokio::runtime::Runtime::new()?;
    time_store(job, |store| {
        let task = |first: usize| {
            let store = Arc::clone(store);
            runtime.spawn(async move {
                for index in (first..count).step_by(IN_FLIGHT) {
                    store.submit_async(overwrite(index, keys)).await?;
                }
                anyhow::Ok(())
            })
        };
        let tasks: Vec<_> = (0..IN_FLIGHT).map(task).collect();
        tasks.into_iter().try_for_each(|task| runtime.block_on(task)?)
    })
}

fn from_threads(job: Job<'_>) -> Result<f64> {
    time_store(job, |store| {
        let write = |first: usize| {
            (first..job.count)
                .step_by(64)
                .try_for_each(|index| store.submit(overwrite(index, job.keys)).map(drop))
        };
        // A failure shows in the count of writes.
        std::thread::scope(|scope| {
            (0..64).for_each(|first| drop(scope.spawn(move || write(first))))
        });
        Ok(())
    })
}

/// The same records, with no checks, no tree and no answers.
fn log_writer(Job { dir, count, keys }: Job<'_>, sync_every: usize) -> Result<f64> {
    let keys: Vec<String> = (0..keys).map(|index| key(index, keys)).collect();
    let mut log = LogWriter::new(Arc::new(RealDisk), dir, Zxid::ZERO, WriteOptions::default());
    let start = Instant::now();
    for index in 1..=count {
        let header = TxnHeader { zxid: Zxid(index as u64), ..TxnHeader::default() };
        let set =
            SetData { path: keys[index % keys.len()].as_bytes(), data: Some(&VALUE), version: 1 };
        log.append(&Txn { digest: Some(TxnDigest::new(1)), ..Txn::new(header, Op::SetData(set)) })?;
        if index % sync_every == 0 {
            log.commit()?;
        }
    }
    Ok(start.elapsed().as_secs_f64())
}

/// Each batch ends in `fdatasync`, as a store's does.
fn fjall(Job { dir, count, keys }: Job<'_>, batch_len: usize) -> Result<f64> {
    let database = Database::builder(dir).open()?;
    let items = database.keyspace("items", KeyspaceCreateOptions::default)?;
    let start = Instant::now();
    for first in (0..count).step_by(batch_len) {
        let mut batch = database.batch().durability(Some(PersistMode::SyncData));
        (first..first + batch_len).for_each(|index| batch.insert(&items, key(index, keys), VALUE));
        batch.commit()?;
    }
    Ok(start.elapsed().as_secs_f64())
}
