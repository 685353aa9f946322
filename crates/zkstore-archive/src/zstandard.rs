//! How format 2 uses zstd.

use std::io::{self, BufRead, Write};

use zstd::stream::raw::CParameter;
use zstd::{Decoder, Encoder};

/// It takes 40% less time than the usual level 3, and a snapshot is 4% larger.
const LEVEL: i32 = 1;
/// Each worker takes this much at a time. Its memory is a few times that.
const JOB_BYTES: u32 = 2 << 20;
/// The one thread that encodes nodes or transactions cannot feed more.
const MOST_WORKERS: usize = 8;
/// Our frames need at most 2 MiB. A damaged one must not ask for far more.
const LARGEST_WINDOW_LOG: u32 = 23;
/// It begins a frame that `zstd` passes over.
const SKIPPABLE: [u8; 4] = 0x184d_2a5a_u32.to_le_bytes();

/// Input of a known length is taken to be small. Any other is compressed on all cores, and the
/// result does not depend on their number.
pub(crate) fn compressing<W: Write>(
    output: W,
    len: Option<usize>,
) -> io::Result<Encoder<'static, W>> {
    let mut encoder = Encoder::new(output, LEVEL)?;
    encoder.include_checksum(true)?;
    encoder.set_pledged_src_size(len.map(|len| len as u64))?;
    if len.is_none() {
        encoder.multithread(zkstore_fs::cores_for(u64::MAX).min(MOST_WORKERS) as u32)?;
        encoder.set_parameter(CParameter::JobSize(JOB_BYTES))?;
    }
    Ok(encoder)
}

pub(crate) fn decompressing<R: BufRead>(input: R) -> io::Result<Decoder<'static, R>> {
    let mut decoder = Decoder::with_buffer(input)?;
    decoder.window_log_max(LARGEST_WINDOW_LOG)?;
    Ok(decoder)
}

pub(crate) fn skippable_frame(content: &[u8]) -> Vec<u8> {
    [&SKIPPABLE, &(content.len() as u32).to_le_bytes(), content].concat()
}

/// The content of the skippable frame that `bytes` begin with.
pub(crate) fn first_skippable(bytes: &[u8]) -> Option<&[u8]> {
    let (len, rest) = bytes.strip_prefix(&SKIPPABLE)?.split_first_chunk()?;
    rest.get(..u32::from_le_bytes(*len) as usize)
}
