//! The compressed form of a log, in each format.
//!
//! It begins with a label that standard tools pass over. The label has the start of the log's key, so
//! that a log under another name is found out. In the claim of a gap, it also says what follows.

use std::io::{self, Cursor, Read, Write};
use std::sync::Arc;

use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use zkstore_format::{FileName, Limits};

use crate::key::LogObject;
use crate::opening::Opening;
use crate::{Format, zstandard};

/// A gzip header's extra field begins with a name of two letters and a length.
const EXTRA_HEAD_LEN: usize = 4;

pub(crate) enum LogEncoder {
    Gzip(GzEncoder<Vec<u8>>),
    Zstd(zstd::Encoder<'static, Vec<u8>>),
}

impl LogEncoder {
    /// `len` is that of all the input, if it is known.
    pub(crate) fn new(
        log: &LogObject,
        claim: Option<Opening>,
        len: Option<usize>,
    ) -> io::Result<Self> {
        let (prefix, claim) = (prefix_of(log), claim.as_ref().map(Opening::sealed));
        if log.format != Format::Gzip {
            let label = [prefix.into_bytes(), claim.unwrap_or_default()].join(&b'\n');
            return zstandard::compressing(zstandard::skippable_frame(&label), len).map(Self::Zstd);
        }
        let extra =
            claim.map(|claim| [b"ZK", &(claim.len() as u16).to_le_bytes(), &claim[..]].concat());
        let builder = flate2::GzBuilder::new().filename(file_name_of(log)).comment(prefix);
        let builder = extra.into_iter().fold(builder, flate2::GzBuilder::extra);
        Ok(Self::Gzip(builder.write(Vec::new(), flate2::Compression::default())))
    }

    pub(crate) fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Gzip(encoder) => encoder.write_all(bytes),
            Self::Zstd(encoder) => encoder.write_all(bytes),
        }
    }

    /// How many bytes have come out so far.
    pub(crate) fn output_len(&self) -> usize {
        match self {
            Self::Gzip(encoder) => encoder.get_ref().len(),
            Self::Zstd(encoder) => encoder.get_ref().len(),
        }
    }

    pub(crate) fn finish(self) -> io::Result<Vec<u8>> {
        match self {
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
        }
    }
}

/// Checks that the label is this log's, and returns the claim in it.
pub(crate) fn read_label(log: &LogObject, bytes: &[u8]) -> Result<Option<Opening>, &'static str> {
    const MISNAMED: &str = "it was written under another name";
    let prefix = prefix_of(log);
    if log.format != Format::Gzip {
        let label = zstandard::first_skippable(bytes).ok_or("it has no label")?;
        let claim = label.strip_prefix(format!("{prefix}\n").as_bytes()).ok_or(MISNAMED)?;
        return Ok(Opening::in_claim(claim, log));
    }
    let (decoder, file) = (GzDecoder::new(bytes), file_name_of(log));
    let header = decoder.header().ok_or("it has no gzip header")?;
    if header.filename().zip(header.comment()) != Some((file.as_bytes(), prefix.as_bytes())) {
        return Err(MISNAMED);
    }
    Ok(header.extra().and_then(|extra| Opening::in_claim(extra.get(EXTRA_HEAD_LEN..)?, log)))
}

/// A stream that the log layer can read. That layer unpacks gzip by itself.
pub(crate) fn decoded(
    log: &LogObject,
    bytes: Arc<[u8]>,
    limits: Limits,
) -> io::Result<Box<dyn Read + Send>> {
    if log.format == Format::Gzip {
        return Ok(Box::new(Cursor::new(bytes)));
    }
    let decoder = InMemory(zstandard::decompressing(Cursor::new(bytes))?);
    Ok(Box::new(decoder.take(limits.decompressed_bytes.saturating_add(1))))
}

/// A decoder of bytes in memory, so that each of its errors means damage.
struct InMemory<R>(R);

impl<R: Read> Read for InMemory<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
    }
}

fn prefix_of(log: &LogObject) -> String {
    LogObject::prefix(log.timeline, log.after.zxid)
}

fn file_name_of(log: &LogObject) -> String {
    FileName::Log(log.after.zxid.next()).to_string()
}
