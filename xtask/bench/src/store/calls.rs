//! The other calls, each beside its nearest equal.

use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fjall::{Database, Keyspace, KeyspaceCreateOptions, PersistMode};
use zkstore::{NodeSpec, Options, Request, Store, Zxid};

use super::{VALUE, key, microseconds, store_with, submit_all, time_each};
use crate::measure::Timed;
use crate::{Bench, table};

const ROUNDS: usize = 7;
const READS: usize = 50_000;
const WRITES: usize = 200;
const LARGE: usize = 512 << 10;

/// The same keys in a store and in fjall.
struct Twins {
    store: Store,
    database: Database,
    items: Keyspace,
    keys: Vec<String>,
}

/// Returns the seconds for each call.
type Call = fn(&Twins) -> Result<f64>;

const CALLS: [(&str, Call, &str, Call); 10] = [
    ("get", get, "fjall's get", |twins| twins.each_key(|key| Ok(twins.items.get(key)?.is_some()))),
    (
        "get on a new view",
        |twins| twins.each_key(|key| Ok(twins.store.freeze().get(key).is_some())),
        "get",
        get,
    ),
    ("children", children, "fjall's scan", scan),
    ("children in pages of 1,000", pages, "children", children),
    ("A multi of 100", multi, "fjall's batch", |twins| twins.commit(100, &VALUE)),
    ("A value of 512 KiB", large_value, "fjall's insert", |twins| twins.commit(1, &noise())),
    ("Each step of a session with an ephemeral", session, "fjall's insert", |twins| {
        twins.commit(1, &VALUE)
    }),
    (
        "catch_up, for each record",
        |twins| follow(twins, catch_up),
        "a subscriber",
        |twins| follow(twins, subscribe),
    ),
    ("A subscriber, for each record", |twins| follow(twins, subscribe), "get", get),
    ("save", |twins| time_each(1, |_| Ok(twins.store.save().map(drop)?)), "fjall's scan", scan),
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    [(20_000, 100), (200_000, 1000)].into_iter().try_for_each(|(keys, restarts)| {
        let dirs = [bench.scratch()?, bench.scratch()?];
        let twins = Twins::new(dirs[0].path(), dirs[1].path(), keys)?;
        let mut rows = Vec::new();
        for (name, call, equal, other) in CALLS {
            rows.push(compare((name, &|| call(&twins)), (equal, &|| other(&twins)))?);
        }
        drop(twins);
        for (purges, interval) in [("", Duration::ZERO), (", with purges", Duration::from_hours(1))]
        {
            let dirs = [bench.scratch()?, bench.scratch()?];
            let [old, young] =
                dirs.each_ref().map(|dir| Options::new(dir.path()).purge_interval(interval));
            (0..restarts).try_for_each(|_| restart(&old).map(drop))?;
            (0..10).try_for_each(|_| restart(&young).map(drop))?;
            let name = format!("open after {restarts} restarts{purges}");
            rows.push(compare((&name, &|| restart(&old)), ("after 10", &|| restart(&young)))?);
        }
        table::print(
            [&format!("Calls, {keys} keys"), "Time", "Beside", "Its time", "Ratio"],
            &rows,
        );
        Ok(())
    })
}

type Named<'c> = (&'c str, &'c dyn Fn() -> Result<f64>);

fn compare((name, call): Named<'_>, (equal, other): Named<'_>) -> Result<[String; 5]> {
    let (mut ours, mut theirs) = (Timed::default(), Timed::default());
    for _ in 0..ROUNDS {
        ours.seconds.push(call()?);
        theirs.seconds.push(other()?);
    }
    let ratio = format!("{:.2}", ours.ratio_to(&theirs));
    Ok([
        name.into(),
        microseconds(ours.median()),
        equal.into(),
        microseconds(theirs.median()),
        ratio,
    ])
}

impl Twins {
    fn new(ours: &Path, theirs: &Path, count: usize) -> Result<Twins> {
        let (store, database) = (store_with(ours, count)?, Database::builder(theirs).open()?);
        let items = database.keyspace("items", KeyspaceCreateOptions::default)?;
        let keys = Vec::from_iter((0..count).map(|index| key(index, count)));
        keys.iter().try_for_each(|key| items.insert(key, VALUE))?;
        submit_all(&store, 1000, keys.iter().map(|key| Request::set_data(key, VALUE)))?;
        store.save()?;
        Ok(Twins { store, database, items, keys })
    }

    fn each_key(&self, find: impl Fn(&str) -> Result<bool>) -> Result<f64> {
        time_each(READS, |index| {
            find(&self.keys[index % self.keys.len()])?.then_some(()).context("a key is missing")
        })
    }

    fn commit(&self, count: usize, value: &[u8]) -> Result<f64> {
        time_each(WRITES, |round| {
            let mut batch = self.database.batch().durability(Some(PersistMode::SyncData));
            self.keys[round * count..][..count]
                .iter()
                .for_each(|key| batch.insert(&self.items, key, value));
            Ok(batch.commit()?)
        })
    }
}

fn get(twins: &Twins) -> Result<f64> {
    twins.each_key(|key| Ok(black_box(twins.store.get(key)).is_some()))
}

fn children(twins: &Twins) -> Result<f64> {
    time_each(1, |_| black_box(twins.store.children("/")).map(drop).context("no root"))
}

fn pages(twins: &Twins) -> Result<f64> {
    time_each(1, |_| {
        let pages = twins.store.child_pages("/", 1000).context("no root")?;
        ensure!(
            pages.map(|page| page.len()).sum::<usize>() > twins.keys.len(),
            "a child is missing"
        );
        Ok(())
    })
}

fn scan(twins: &Twins) -> Result<f64> {
    time_each(1, |_| {
        let keys: Result<Vec<_>, _> = twins.items.iter().map(|item| item.key()).collect();
        Ok(black_box(keys).map(drop)?)
    })
}

fn multi(twins: &Twins) -> Result<f64> {
    time_each(WRITES, |round| {
        let parts =
            twins.keys[round * 100..][..100].iter().map(|key| Request::set_data(key, VALUE));
        Ok(twins.store.multi(parts).map(drop)?)
    })
}

/// fjall compresses its journal.
fn noise() -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    Vec::from_iter((0..LARGE).map(|_| random.u8(..)))
}

fn large_value(twins: &Twins) -> Result<f64> {
    let value = noise();
    time_each(WRITES, |round| {
        Ok(twins.store.set_data(&twins.keys[round], &value[..], None).map(drop)?)
    })
}

fn session(Twins { store, .. }: &Twins) -> Result<f64> {
    let three_steps = time_each(WRITES, |_| {
        let session = store.open_session(Duration::from_secs(30))?;
        store.create(NodeSpec::new("/lock", VALUE).ephemeral(session))?;
        Ok(store.close_session(session)?)
    });
    Ok(three_steps? / 3.0)
}

/// Writes each key once, and times how long `read` then takes for each of those records.
fn follow(twins: &Twins, read: fn(&Store, Zxid, usize) -> Result<usize>) -> Result<f64> {
    let (store, count) = (&twins.store, twins.keys.len());
    let after = store.freeze().zxid();
    submit_all(store, 1000, twins.keys.iter().map(|key| Request::set_data(key, VALUE)))?;
    store.save()?;
    let all = time_each(1, |_| {
        (read(store, after, count)? == count).then_some(()).context("a record is missing")
    });
    Ok(all? / count as f64)
}

fn catch_up(store: &Store, after: Zxid, _: usize) -> Result<usize> {
    store.catch_up(after)?.records.map(|block| Ok(block?.records().count())).sum()
}

fn subscribe(store: &Store, after: Zxid, count: usize) -> Result<usize> {
    Ok(store.subscribe(after)?.take(count).filter(Result::is_ok).count())
}

/// Returns how long the opening took. The write gives the next one something to replay.
fn restart(options: &Options) -> Result<f64> {
    let start = Instant::now();
    let store = Store::open(options.clone())?;
    let seconds = start.elapsed().as_secs_f64();
    store.set_data("/", VALUE, None)?;
    Ok(seconds)
}
