//! The input is all that a leader sends to an observer.
#![no_main]

use libfuzzer_sys::fuzz_target;
use zkstore_format::Limits;

/// A packet with the header of a transaction, and nothing more.
const SMALLEST_PACKET: usize = 20 + 20;

fuzz_target!(|sent: &[u8]| {
    let transactions = zkstore_mirror::read_as_observer(sent, Limits::default());
    assert!(transactions <= sent.len() / SMALLEST_PACKET);
});
