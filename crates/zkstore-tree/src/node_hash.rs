//! What one node adds to a [`Fingerprint`](crate::Fingerprint).

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use zkstore_format::digest::stat_bytes;
use zkstore_format::{Acl, Stat};

/// Its CRC stands for its stored path, its value and its stat, but those below
/// `/zookeeper` have none.
#[inline(always)]
pub(crate) fn of_node(
    crc: u32,
    path: impl FnOnce() -> Vec<u8>,
    data: Option<&[u8]>,
    stat: &Stat,
    of_acl: u64,
) -> u64 {
    match crc {
        0 => FixedState::default().hash_one((path(), data, stat_bytes(stat), of_acl)),
        _ => of_crc(crc, data.map(<[u8]>::len), of_acl),
    }
}

/// What a node adds whose CRC is not 0.
#[inline(always)]
pub(crate) fn of_crc(crc: u32, data_len: Option<usize>, of_acl: u64) -> u64 {
    FixedState::default().hash_one((crc, data_len.map_or(-1, |len| len as i32), of_acl))
}

pub(crate) fn of_acl(acl: Option<Acl<'_>>) -> u64 {
    FixedState::default().hash_one(acl)
}
