//! A node's CRC-32, which covers its path, its value and its stat.
//!
//! A CRC is linear: which of its bits flip depends only on which bits of the message did. So each
//! field of the stat has a share of its own, which is looked up, and changing a stat never reads a
//! path or a value again.

use crc32fast::Hasher;
use zkstore_format::Stat;
use zkstore_format::digest::stat_bytes;

const STAT_LEN: usize = 60;
const SHORT_NODE: usize = 384;
const POLYNOMIAL: u32 = 0xedb8_8320;

/// For each place in the [stat](stat_bytes) and each byte there, the bits that it flips.
static FLIPS: [[u32; 256]; STAT_LEN] = {
    let mut flips = [[0; 256]; STAT_LEN];
    let mut byte = 0;
    while byte < 256 {
        let (mut state, mut bit) = (byte as u32, 0);
        while bit < 8 * STAT_LEN {
            state = (state >> 1) ^ (POLYNOMIAL * (state & 1));
            flips[STAT_LEN - 1 - bit / 8][byte] = state;
            bit += 1;
        }
        byte += 1;
    }
    flips
};

/// The CRC of the node at a stored path, which is in the charset that the server hashes.
#[inline(always)]
pub(crate) fn of_node(path: &[u8], data: Option<&[u8]>, stat: &Stat) -> u32 {
    let mut hasher = Hasher::new();
    hasher.update(path);
    hasher.update(data.unwrap_or_default());
    // The state so far acts as the first four bytes of the stat do.
    !flips_at(0, (!hasher.finalize()).to_le_bytes()) ^ flips_between(&Stat::default(), stat)
}

/// Like [`of_node`], but in one pass. That is quicker for a node from a snapshot, whose whole stat is known.
#[inline(always)]
pub(crate) fn of_loaded_node(path: &[u8], data: Option<&[u8]>, stat: &Stat) -> u32 {
    let (data, mut buffer) = (data.unwrap_or_default(), [0; SHORT_NODE]);
    let Some(node) = buffer.get_mut(..path.len() + data.len() + STAT_LEN) else {
        return of_node(path, Some(data), stat);
    };
    let (front, rest) = node.split_at_mut(path.len());
    let (middle, back) = rest.split_at_mut(data.len());
    front.copy_from_slice(path);
    middle.copy_from_slice(data);
    back.copy_from_slice(&stat_bytes(stat));
    crc32fast::hash(node)
}

/// The bits that differ between the CRCs of one node with these two stats.
#[inline(always)]
pub(crate) fn flips_between(old: &Stat, new: &Stat) -> u32 {
    let long = |at: usize, old: u64, new: u64| flips_at(at, (old ^ new).to_be_bytes());
    let signed = |at: usize, old: i64, new: i64| flips_at(at, (old ^ new).to_be_bytes());
    let short = |at: usize, old: i32, new: i32| flips_at(at, (old ^ new).to_be_bytes());
    let common = long(0, old.czxid.0, new.czxid.0)
        ^ long(8, old.mzxid.0, new.mzxid.0)
        ^ long(16, old.pzxid.0, new.pzxid.0)
        ^ signed(24, old.ctime, new.ctime)
        ^ signed(32, old.mtime, new.mtime)
        ^ short(40, old.version, new.version);
    let rare = |stat: &Stat| (stat.cversion, stat.aversion, stat.ephemeral_owner);
    if rare(old) == rare(new) {
        return common;
    }
    common
        ^ short(44, old.cversion, new.cversion)
        ^ short(48, old.aversion, new.aversion)
        ^ signed(52, old.ephemeral_owner, new.ephemeral_owner)
}

/// The standard function takes a path's ragged end one byte at a time.
#[inline]
pub(crate) fn is_ascii(path: &[u8]) -> bool {
    let Some(last) = path.last_chunk::<16>() else { return path.is_ascii() };
    let any = path
        .as_chunks::<16>()
        .0
        .iter()
        .fold(u128::from_ne_bytes(*last), |any, block| any | u128::from_ne_bytes(*block));
    any & u128::from_ne_bytes([0x80; 16]) == 0
}

#[inline(always)]
fn flips_at<const N: usize>(at: usize, bytes: [u8; N]) -> u32 {
    (0..N).fold(0, |flips, index| flips ^ FLIPS[at + index][usize::from(bytes[index])])
}
