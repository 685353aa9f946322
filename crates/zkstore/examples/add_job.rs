//! Adds a sequential node to a directory that a ZooKeeper can take over: `add_job DIR`.

use std::time::Duration;

use zkstore::{NodeSpec, Options, Store};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = std::env::args_os().nth(1).ok_or("give a data directory, which may be new")?;
    let store = Store::open(Options::new(dir).purge_interval(Duration::from_hours(1)))?;
    let job = store.create(NodeSpec::new("/job-", "resize").sequential())?;
    println!("{} is durable", job.path);
    Ok(store.close()?)
}
