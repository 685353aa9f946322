//! Prints where a server keeps its data: `find_data_dir ZOO_CFG`.

use std::path::Path;

use zkstore_config::ZooCfg;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("give a zoo.cfg")?;
    let config = ZooCfg::read(Path::new(&path), &["dataDir"])?;
    config.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    println!("{}", config.get("dataDir").ok_or("it does not set dataDir")?.value);
    Ok(())
}
