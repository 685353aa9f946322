//! Gzip as a server reads it. The seals inside vouch for the content, so the stream may lack its
//! own checksum, or have padding after it.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

const FIRST_MAGIC_BYTE: u8 = 0x1f;

pub(crate) struct Decoder<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Decoder<R> {
    pub(crate) fn new(source: R) -> Self {
        Decoder(Some(GzDecoder::new(source)))
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.0.as_mut().filter(|_| !buffer.is_empty()) {
            match member.read(buffer) {
                Ok(0) => {}
                // Whoever parses the bytes notices if any are missing.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => break,
                read => return read,
            }
            // Streams may be joined.
            let has_more = member.get_mut().fill_buf()?.first() == Some(&FIRST_MAGIC_BYTE);
            let ended = self.0.take().filter(|_| has_more);
            self.0 = ended.map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}
