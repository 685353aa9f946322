//! Reading and writing logs.
#![allow(clippy::unwrap_used)]

mod ends;
mod history;
mod tailing;
mod time;
mod writing;

use std::fs;

use zkstore_format::{Op, SetData, Txn, TxnHeader, Zxid};
use zkstore_fs::Layout;
use zkstore_log::{Error, LogReader, Note, ReadOptions};
use zkstore_testkit::{Scratch, log_bytes};

/// The size of a record made by [`plain`].
const RECORD: u64 = 64;

fn set(zxid: u64, data: &[u8]) -> Txn<'_> {
    let header = TxnHeader { zxid: Zxid(zxid), ..TxnHeader::default() };
    Txn::new(header, Op::SetData(SetData { path: b"/a", data: Some(data), version: -7 }))
}

fn plain(zxid: u64) -> Txn<'static> {
    set(zxid, b"hello")
}

fn write_log(scratch: &Scratch, zxids: impl IntoIterator<Item = u64> + Clone) {
    let name = format!("log.{:x}", zxids.clone().into_iter().next().unwrap());
    fs::write(scratch.file(&name), log_bytes(zxids.into_iter().map(plain))).unwrap();
}

fn read_after(scratch: &Scratch, zxid: u64) -> Result<(Vec<u64>, Vec<Note>), Error> {
    let listing = Layout::new(scratch.path(), None).list().unwrap();
    let (mut reader, mut zxids) =
        (LogReader::new(&listing, Zxid(zxid), ReadOptions::default()), Vec::new());
    for block in &mut reader {
        zxids.extend(block?.records().map(|record| record.zxid().0));
    }
    assert_eq!(reader.mapped_logs(), 0, "a caller who dawdles would hold up a writer");
    Ok((zxids, reader.notes().to_vec()))
}
