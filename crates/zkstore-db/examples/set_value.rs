//! Counts its own runs in a directory that a ZooKeeper can take over: `set_value DIR`.

use std::time::Duration;

use zkstore_db::{NodeSpec, Options, Reason, Store};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = std::env::args_os().nth(1).ok_or("give a data directory, which may be new")?;
    let store = Store::open(Options::new(dir).purge_interval(Duration::from_hours(1)))?;
    let outcome = match store.set_data("/runs", "again", None) {
        Err(error) if error.reason() == Some(Reason::NoNode) => {
            store.create(NodeSpec::new("/runs", "once"))?
        }
        outcome => outcome?,
    };
    println!("/runs has version {}", outcome.stat.version);
    Ok(store.close()?)
}
