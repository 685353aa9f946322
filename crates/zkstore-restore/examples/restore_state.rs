//! Restores a data directory, a snapshot or a log, and sums up the state: `restore_state SOURCE`.

use std::path::Path;

use zkstore_restore::{Options, Source};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let source = std::env::args_os().nth(1).ok_or("give a data directory")?;
    let restored = Source::open(Path::new(&source), None)?.restore(&Options::default())?;
    restored.report.notes.iter().for_each(|note| eprintln!("note: {note}"));
    println!("{} nodes at {}", restored.tree.node_count(), restored.tree.zxid());
    Ok(())
}
