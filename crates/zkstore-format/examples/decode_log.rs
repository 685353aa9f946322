//! Prints each transaction of a log that fits in memory: `decode_log LOG`.

use zkstore_format::frame::Frame;
use zkstore_format::{FileHeader, Reader, Txn};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bytes = std::fs::read(std::env::args_os().nth(1).ok_or("give a log")?)?;
    let mut input = Reader::new(&bytes);
    FileHeader::decode(&mut input, FileHeader::LOG)?;

    let mut rest = input.rest();
    // ZooKeeper pads its logs with zeros.
    while rest.iter().any(|&byte| byte != 0) {
        let frame = Frame::decode(rest)?;
        let txn = Txn::decode(frame.payload)?;
        println!("{} {}", txn.header.zxid, txn.op.code());
        rest = &rest[frame.record_len()..];
    }
    Ok(())
}
