//! Results go to stdout through [`Output`]. All else goes to stderr through [`say`].

mod clock;
pub(crate) mod human;

pub(crate) mod old_data;
mod progress;

pub(crate) mod say;
pub(crate) mod shapes;
pub(crate) mod shell;
mod table;
pub(crate) mod text;
pub(crate) mod txn;
mod value_style;

use std::fmt;
use std::io::{self, IsTerminal, StdoutLock, Write};

use anyhow::{Context, Result};

pub(crate) use clock::Clock;

pub(crate) use progress::ProgressBar;
pub(crate) use table::{Align, Table};
pub(crate) use value_style::ValueStyle;
pub(crate) use zkstore::format::text::{Object, Push};

const FLUSH_AT: usize = 64 << 10;
pub(crate) const CANNOT_WRITE: &str = "cannot write the output";

/// Buffered standard output.
pub(crate) struct Output {
    /// Whether `--json` was given.
    pub(crate) json: bool,
    buffer: Vec<u8>,
    stdout: StdoutLock<'static>,
    outlives_reader: bool,
    is_closed: bool,
}

impl Output {
    pub(crate) fn new(json: bool) -> Output {
        let stdout = io::stdout().lock();
        Output { json, buffer: Vec::new(), stdout, outlives_reader: false, is_closed: false }
    }

    /// From now on a closed pipe is no error, so that the command goes on to its true exit code.
    pub(crate) fn outlive_reader(&mut self) -> &mut Output {
        self.outlives_reader = true;
        self
    }

    /// Whether the reader of the pipe has gone.
    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub(crate) fn drop_unflushed(&mut self) {
        self.buffer.clear();
    }

    /// Prints a line for people. Bytes from the data must come through `Printable`.
    pub(crate) fn line(&mut self, text: impl fmt::Display) -> Result<()> {
        write!(self.buffer, "{text}")?;
        self.raw(b"\n")
    }

    /// Prints the line that `fill` appends to the buffer.
    fn line_with(&mut self, fill: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        fill(&mut self.buffer);
        self.raw(b"\n")
    }

    /// Prints a JSON line: its `kind`, then what `fill` adds.
    pub(crate) fn object(&mut self, kind: &str, fill: impl FnOnce(&mut Object<'_>)) -> Result<()> {
        Object::write_line(&mut self.buffer, kind, fill);
        self.flush_if_full()
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.stdout.is_terminal()
    }

    /// Whether it goes to `/dev/null`.
    pub(crate) fn is_discarded(&self) -> bool {
        std::fs::canonicalize("/dev/stdout").is_ok_and(|target| target.as_os_str() == "/dev/null")
    }

    /// Prints bytes as they are, with no newline.
    pub(crate) fn raw(&mut self, bytes: &[u8]) -> Result<()> {
        self.buffer.extend_from_slice(bytes);
        self.flush_if_full()
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        let written = self.stdout.write_all(&self.buffer).and_then(|()| self.stdout.flush());
        self.buffer.clear();

        match written {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe && self.outlives_reader => {
                self.is_closed = true;
                Ok(())
            }
            written => written.context(CANNOT_WRITE),
        }
    }

    fn flush_if_full(&mut self) -> Result<()> {
        if self.buffer.len() >= FLUSH_AT { self.flush() } else { Ok(()) }
    }
}
