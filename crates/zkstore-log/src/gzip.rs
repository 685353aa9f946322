//! Logs that a backup tool has compressed.

use zkstore_format::Limits;
use zkstore_fs::{Error, Input};

/// What a log holds once it is unpacked, if it is in gzip. It ends just past the limit.
#[cfg(feature = "gzip")]
pub fn unpacked(input: Input, limits: Limits) -> Result<Input, Error> {
    use std::io::{BufReader, Read};
    use zkstore_format::Compression;

    if Compression::sniff(input.read_at(0, &mut [0; 8])?) != Compression::Gzip
        || input.damage().is_some()
    {
        return Ok(input);
    }
    let name = input.path().clone();
    let decoder =
        zkstore_fs::Gunzip::new(BufReader::with_capacity(128 << 10, input.into_stream()?), false);
    Ok(Input::of_stream(&name, decoder.take(limits.decompressed_bytes.saturating_add(1))))
}

/// The log as it is, since this build has no gzip.
#[cfg(not(feature = "gzip"))]
pub fn unpacked(input: Input, _: Limits) -> Result<Input, Error> {
    Ok(input)
}
