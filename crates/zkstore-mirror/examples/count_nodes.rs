//! Brings a mirror up to date, and prints the size of its tree.

use std::time::Duration;

use zkstore_mirror::{Ensemble, Mirror, Options};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [dir, hosts] = &arguments[..] else {
        return Err("give a directory and quorum addresses".into());
    };
    let mirror = Mirror::start(Options::new(dir, Ensemble::at(hosts)?))?;
    if mirror.wait_until_following(Duration::from_secs(2))? {
        println!("{} nodes", mirror.read(|tree| tree.node_count())?);
    } else {
        println!("not up to date yet: {}", mirror.status().trouble.unwrap_or_default());
    }
    Ok(mirror.close()?)
}
