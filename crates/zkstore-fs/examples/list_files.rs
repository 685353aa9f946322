//! Lists the snapshots and logs of a data directory: `list_files DIR`.

use std::path::Path;

use zkstore_fs::Layout;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dir = std::env::args_os().nth(1).ok_or("give a data directory")?;
    let listing = Layout::discover(Path::new(&dir), None)?.list()?;
    for file in listing.snapshots.iter().chain(&listing.logs) {
        println!("{:>12} {}", file.size(), file.path.display());
    }
    Ok(())
}
