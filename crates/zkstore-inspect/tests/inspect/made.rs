//! Directories made for one test.

use std::fs;

use zkstore_format::{FileName, Txn, Zxid};
use zkstore_restore::{Options, Source};
use zkstore_testkit::{History, Scratch, Style, log_bytes};
use zkstore_tree::Tree;

pub(crate) const ENSEMBLE: Style = Style { digests: true, epochs: true };

pub(crate) fn open(scratch: &Scratch) -> Source {
    Source::open(scratch.path(), None).unwrap()
}

pub(crate) fn tree_at(scratch: &Scratch, at: impl Into<Option<Zxid>>) -> Tree {
    open(scratch).restore(&Options::default().at(at)).unwrap().tree
}

/// Sixty transactions in `log.1`, `log.15` and `log.29`, after `snapshot.0`.
pub(crate) fn three_logs() -> (History, Scratch) {
    let (history, scratch) = (History::random(7, 60, Style::STANDALONE), Scratch::empty());
    history.write_snapshot(&scratch, 0, 0);
    [0..20, 20..40, 40..60].into_iter().for_each(|txns| history.write_log(&scratch, txns));
    (history, scratch)
}

pub(crate) fn write_log<'a>(scratch: &Scratch, txns: impl IntoIterator<Item = Txn<'a>>) {
    let txns: Vec<Txn<'_>> = txns.into_iter().collect();
    let name = FileName::Log(txns[0].header.zxid).to_string();
    fs::write(scratch.file(&name), log_bytes(txns)).unwrap();
}

/// An offset inside the payload of transaction `index`, in a log that starts with `first`.
pub(crate) fn inside(history: &History, first: usize, index: usize) -> u64 {
    log_bytes((first..index).map(|index| history.txn(index))).len() as u64 + 20
}

/// Two epochs after `snapshot.0`, with the first's last five transactions in no log. Also gives
/// the index of the second epoch's first transaction.
pub(crate) fn epoch_without_its_end(digests: bool) -> (History, Scratch, usize) {
    let (history, scratch) =
        (History::random(3, 120, Style { digests, ..ENSEMBLE }), Scratch::empty());
    let second = history.txns().position(|txn| txn.header.zxid.epoch() == 2).unwrap();
    history.write_snapshot(&scratch, 0, 0);
    history.write_log(&scratch, 0..second - 5);
    history.write_log(&scratch, second..second + 5);
    (history, scratch, second)
}
