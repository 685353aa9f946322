//! Prints the paths in a snapshot, and then checks its seals: `list_nodes SNAPSHOT`.

use std::path::Path;

use zkstore_snapshot::SnapshotReader;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let snapshot = std::env::args_os().nth(1).ok_or("give a snapshot")?;
    let (mut reader, _) = SnapshotReader::open(Path::new(&snapshot), Default::default())?;
    while let Some(block) = reader.next_block()? {
        block.nodes().for_each(|node| println!("{}", node.path.escape_ascii()));
    }
    println!("{} nodes, and every seal holds", reader.finish()?.nodes);
    Ok(())
}
