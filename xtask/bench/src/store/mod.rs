//! A `Store` as a service uses it. Each table has a small size, and ten times that.

mod calls;
mod company;
mod writes;

use std::collections::VecDeque;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use zkstore::{Options, Request, Store, Ticket};

use crate::Bench;

const VALUE: [u8; 100] = [7; _];

pub(crate) fn run(bench: &Bench) -> Result<()> {
    writes::run(bench)?;
    company::run(bench)?;
    calls::run(bench)
}

/// Visits the children of `/` in a scattered order.
fn key(index: usize, keys: usize) -> String {
    format!("/key-{:06}", index * 7919 % keys)
}

/// A store with the default options, so with digests and snapshots. It has saved all of its keys.
fn store_with(dir: &Path, keys: usize) -> Result<Store> {
    let store = Store::open(Options::new(dir))?;
    for first in (0..keys).step_by(5000) {
        store.multi((first..first + 5000).map(|index| Request::create(key(index, keys), "")))?;
    }
    store.save()?;
    Ok(store)
}

fn submit_all(
    store: &Store,
    in_flight: usize,
    requests: impl Iterator<Item = Request>,
) -> Result<()> {
    let mut tickets: VecDeque<Ticket> = VecDeque::new();
    for request in requests {
        if tickets.len() == in_flight {
            tickets.pop_front().map(Ticket::wait).transpose()?;
        }
        tickets.push_back(store.submit_async(request));
    }
    Ok(tickets.into_iter().try_for_each(|ticket| ticket.wait().map(drop))?)
}

/// The seconds that each of `count` calls takes.
fn time_each(count: usize, call: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    (0..count).try_for_each(call)?;
    Ok(start.elapsed().as_secs_f64() / count as f64)
}

fn microseconds(seconds: f64) -> String {
    format!("{:.2} us", seconds * 1e6)
}
