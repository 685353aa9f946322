//! The stream format of snappy-java: a header, then raw snappy blocks, each after its length.

use std::io::{self, BufRead, Read, Write};

use zkstore_format::Compression;

const HEADER_LEN: usize = 16;
/// The size of the blocks that Java writes.
const BLOCK: usize = 32 << 10;
const LARGEST_BLOCK: usize = 16 << 20;

pub(crate) struct Decoder<R> {
    source: R,
    compressed: Vec<u8>,
    /// A block that did not fit the caller's buffer, and how much of it was given.
    block: Vec<u8>,
    given: usize,
}

impl<R: BufRead> Decoder<R> {
    pub(crate) fn new(source: R) -> Self {
        Decoder { source, compressed: Vec::new(), block: Vec::new(), given: 0 }
    }

    /// Reads the next block into `self.compressed`, and returns the size that it expands to.
    fn next_block(&mut self) -> io::Result<Option<usize>> {
        let len = loop {
            if self.source.fill_buf()?.is_empty() {
                return Ok(None);
            }
            let mut len = [0; 4];
            self.source.read_exact(&mut len)?;
            // Streams may be joined, so a header can stand in place of any block.
            if !Compression::SNAPPY_MAGIC.starts_with(&len) {
                break u32::from_be_bytes(len) as usize;
            }
            self.source.read_exact(&mut [0; HEADER_LEN - 4])?;
        };
        self.compressed.resize(block_size(len)?, 0);
        self.source.read_exact(&mut self.compressed)?;
        block_size(snap::raw::decompress_len(&self.compressed)?).map(Some)
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.given == self.block.len() {
            let Some(len) = self.next_block()? else { return Ok(0) };
            let mut snappy = snap::raw::Decoder::new();
            if (1..=buffer.len()).contains(&len) {
                return Ok(snappy.decompress(&self.compressed, buffer)?);
            }
            self.block.resize(len, 0);
            self.given = 0;
            snappy.decompress(&self.compressed, &mut self.block)?;
        }
        let count = (&self.block[self.given..]).read(buffer)?;
        self.given += count;
        Ok(count)
    }
}

fn block_size(len: usize) -> io::Result<usize> {
    if len > LARGEST_BLOCK {
        return Err(io::Error::other(format!("a snappy block claims {len} bytes")));
    }
    Ok(len)
}

/// Compresses each write as it comes, so writes should be large.
pub(crate) struct Encoder<W> {
    sink: W,
    snappy: Box<snap::raw::Encoder>,
    /// Starts out holding the header.
    pending: Vec<u8>,
}

impl<W: Write> Encoder<W> {
    pub(crate) fn new(sink: W) -> Self {
        let versions = [0, 0, 0, 1, 0, 0, 0, 1];
        Encoder {
            sink,
            snappy: Box::new(snap::raw::Encoder::new()),
            pending: [Compression::SNAPPY_MAGIC, versions].concat(),
        }
    }

    pub(crate) fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        for block in bytes.chunks(BLOCK) {
            let start = self.pending.len() + 4;
            self.pending.resize(start + snap::raw::max_compress_len(block.len()), 0);
            let len = self.snappy.compress(block, &mut self.pending[start..])?;
            self.pending[start - 4..start].copy_from_slice(&(len as u32).to_be_bytes());
            self.pending.truncate(start + len);
        }
        self.sink.write_all(&self.pending)?;
        self.pending.clear();
        Ok(())
    }

    pub(crate) fn into_inner(self) -> W {
        self.sink
    }
}
