//! Prints the records of one log, and goes on past damage: `read_log LOG`.

use std::path::Path;

use zkstore_log::{Event, ReadOptions, Segment};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let log = std::env::args_os().nth(1).ok_or("give a log")?;
    for event in Segment::open(Path::new(&log), &ReadOptions::default())? {
        match event? {
            Event::Records(block) => {
                block.records().for_each(|record| println!("{} {}", record.zxid(), record.code));
            }
            Event::End(end) => println!("{end}"),
        }
    }
    Ok(())
}
