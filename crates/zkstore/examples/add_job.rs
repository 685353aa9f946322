//! Adds a sequential node to a directory that a ZooKeeper can take over: `add_job DIR`.

use std::path::Path;

use zkstore::{NodeSpec, Options, Store};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = std::env::args_os().nth(1).ok_or("give a data directory, which may be new")?;
    let store = Store::open(Options::new(Path::new(&dir)))?;
    let job = store.create(NodeSpec::new("/job-", "resize").sequential())?;
    println!("{} is durable", job.path);
    Ok(store.close()?)
}
