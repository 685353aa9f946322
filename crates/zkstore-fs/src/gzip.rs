//! Gzip as files really have it: streams may be joined, and a pipe or a tape pads them with zeros.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

const FIRST_MAGIC_BYTE: u8 = 0x1f;

/// Reads all the members of a gzip stream.
#[derive(Debug)]
pub struct Gunzip<R> {
    member: Option<GzDecoder<R>>,
    is_lenient: bool,
}

impl<R: BufRead> Gunzip<R> {
    /// If it `is_lenient`, the stream may be cut short, or have other bytes after it. That is for
    /// content with seals of its own.
    pub fn new(source: R, is_lenient: bool) -> Self {
        Gunzip { member: Some(GzDecoder::new(source)), is_lenient }
    }
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.member.as_mut().filter(|_| !buffer.is_empty()) {
            match member.read(buffer) {
                Ok(0) => {}
                Err(error) if self.is_lenient && error.kind() == io::ErrorKind::UnexpectedEof => {
                    break;
                }
                read => return read,
            }
            let next = skip_zeros(member.get_mut())?;
            let has_more = next.is_some_and(|byte| !self.is_lenient || byte == FIRST_MAGIC_BYTE);
            let ended = self.member.take().filter(|_| has_more);
            self.member = ended.map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Returns the byte that follows them.
fn skip_zeros(input: &mut impl BufRead) -> io::Result<Option<u8>> {
    loop {
        let bytes = input.fill_buf()?;
        match bytes.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(bytes.first().copied()),
            zeros => input.consume(zeros),
        }
    }
}
