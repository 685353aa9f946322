//! Writes gzip on several cores.
//!
//! Each block of the input is deflated alone, and all but the last end with a sync flush. Together
//! they are one deflate stream in one member, since Java may miss a member after the first.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::{mem, panic};

use flate2::{Compress, Compression, Crc, FlushCompress, Status};

/// Deflate, with no name, no time and no system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
/// The blocks do not depend on the cores or on the sizes of the writes, so neither does the output.
const BLOCK: usize = 256 << 10;
/// It takes less than half the time of the usual level 6, and the file is about 4% larger.
const LEVEL: Compression = Compression::new(3);
/// The one thread that encodes the nodes cannot feed more.
const MOST_THREADS: usize = 8;

pub(crate) struct Encoder<W> {
    sink: W,
    /// Whether the sink has the header.
    is_started: bool,
    block: Vec<u8>,
    crc: Crc,
    /// A thread for each block, the oldest first. To start one takes far less time than its work.
    running: VecDeque<JoinHandle<io::Result<Vec<u8>>>>,
    cores: usize,
}

impl<W: Write> Encoder<W> {
    pub(crate) fn new(sink: W, cores: usize) -> Self {
        let (block, crc, running) = Default::default();
        Encoder { sink, is_started: false, block, crc, running, cores }
    }

    pub(crate) fn write_all(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        self.crc.update(bytes);
        while let Some((end, rest)) = bytes.split_at_checked(BLOCK - self.block.len()) {
            self.block.extend_from_slice(end);
            self.pass_block_on()?;
            bytes = rest;
        }
        self.block.extend_from_slice(bytes);
        Ok(())
    }

    pub(crate) fn finish(mut self) -> io::Result<W> {
        let mut end = deflate(&self.block, FlushCompress::Finish)?;
        end.extend([self.crc.sum(), self.crc.amount()].map(u32::to_le_bytes).as_flattened());
        self.wait_until_running(0)?;
        self.emit(&end)?;
        Ok(self.sink)
    }

    fn pass_block_on(&mut self) -> io::Result<()> {
        let block = Arc::new(mem::replace(&mut self.block, Vec::with_capacity(BLOCK)));
        let work = move || deflate(&block, FlushCompress::Sync);
        if self.cores > 1
            && let Ok(thread) = thread::Builder::new().spawn(work.clone())
        {
            self.running.push_back(thread);
            // As many as the cores stay at work while the next block is filled.
            return self.wait_until_running(self.cores.min(MOST_THREADS));
        }
        self.wait_until_running(0)?;
        self.emit(&work()?)
    }

    fn wait_until_running(&mut self, most: usize) -> io::Result<()> {
        while self.running.len() > most
            && let Some(oldest) = self.running.pop_front()
        {
            self.emit(&oldest.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?)?;
        }
        Ok(())
    }

    fn emit(&mut self, deflated: &[u8]) -> io::Result<()> {
        if mem::replace(&mut self.is_started, true) {
            self.sink.write_all(deflated)
        } else {
            self.sink.write_all(&[&HEADER, deflated].concat())
        }
    }
}

fn deflate(block: &[u8], end: FlushCompress) -> io::Result<Vec<u8>> {
    let (mut compress, mut deflated) = (Compress::new(LEVEL, false), Vec::new());
    loop {
        deflated.reserve(BLOCK / 4);
        let rest = &block[compress.total_in() as usize..];
        let status = compress.compress_vec(rest, &mut deflated, end)?;
        // A flush is complete once it leaves room unused.
        if status == Status::StreamEnd || deflated.len() < deflated.capacity() {
            return Ok(deflated);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    /// Its first half does not compress at all, and the other half does so well.
    fn input(len: usize) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(1);
        (0..len).map(|at| if at < len / 2 { random.u8(..) } else { random.u8(..2) }).collect()
    }

    fn gzip(input: &[u8], write_len: usize, cores: usize) -> io::Result<Vec<u8>> {
        let mut encoder = Encoder::new(Vec::new(), cores);
        input.chunks(write_len).try_for_each(|part| encoder.write_all(part))?;
        encoder.finish()
    }

    #[test]
    fn one_member_holds_all_whatever_the_cores_and_the_writes() -> io::Result<()> {
        for len in [0, 1, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK, 11 * BLOCK + 5] {
            let input = input(len);
            let file = gzip(&input, usize::MAX, 1)?;
            let (mut member, mut output) = (flate2::bufread::GzDecoder::new(&file[..]), Vec::new());
            member.read_to_end(&mut output)?;
            assert!(output == input && member.into_inner().is_empty(), "{len} bytes");
            for (write_len, cores) in [(1000, 2), (BLOCK + 1, 3), (usize::MAX, 64)] {
                assert!(gzip(&input, write_len, cores)? == file, "{len} bytes on {cores} cores");
            }
        }
        Ok(())
    }

    #[test]
    fn threads_start_only_for_whole_blocks_and_are_few() -> io::Result<()> {
        let mut encoder = Encoder::new(Vec::new(), 64);
        encoder.write_all(&vec![0; BLOCK - 1])?;
        assert!(encoder.running.is_empty());
        encoder.write_all(&vec![0; 3 * MOST_THREADS * BLOCK])?;
        assert_eq!(encoder.running.len(), MOST_THREADS);
        Ok(())
    }

    #[test]
    fn a_sink_that_fills_up_fails_the_file() -> io::Result<()> {
        let input = input(6 * BLOCK);
        let len = gzip(&input, BLOCK, 1)?.len();
        for (room, cores) in [(0, 1), (0, 2), (len / 2, 1), (len / 2, 2), (len - 1, 2)] {
            let mut disk = vec![0; room];
            let mut encoder = Encoder::new(&mut disk[..], cores);
            let outcome = encoder.write_all(&input).and_then(|()| encoder.finish());
            assert_eq!(outcome.err().map(|error| error.kind()), Some(io::ErrorKind::WriteZero));
        }
        Ok(())
    }
}
