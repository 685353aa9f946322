//! The export format of `ncdu`: a node with children is an array that starts with the node itself.

use anyhow::Result;
use jiff::Timestamp;
use zkstore::format::{Printable, path};

use crate::output::Output;

/// Writes nodes that come depth first. Each waits for the next, which shows if it has children.
pub(super) struct Ncdu<'a> {
    out: &'a mut Output,
    waiting: Option<Waiting>,
    /// The path length of each node whose array is open.
    open: Vec<usize>,
    written: u64,
}

struct Waiting {
    name: String,
    path_len: usize,
    size: usize,
}

impl<'a> Ncdu<'a> {
    pub(super) fn start(out: &'a mut Output) -> Result<Self> {
        out.raw(b"[1,0,")?;
        out.bare_object(|about| {
            about.text("progname", "zkstore").text("progver", env!("CARGO_PKG_VERSION"));
            about.number("timestamp", Timestamp::now().as_second());
        })?;
        Ok(Ncdu { out, waiting: None, open: Vec::new(), written: 0 })
    }

    pub(super) fn add(&mut self, path: &[u8], size: usize) -> Result<()> {
        let (parent, name) = match path::split(path) {
            Some((parent, name)) if self.waiting.is_some() => (Some(parent.len()), name),
            _ => (None, path::shown(path)),
        };
        self.write_waiting(parent)?;
        // The format has no way to carry other bytes.
        let name = str::from_utf8(name).map_or_else(|_| Printable(name).to_string(), str::to_owned);
        self.waiting = Some(Waiting { name, path_len: path::stored(path).len(), size });
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<()> {
        self.write_waiting(None)?;
        self.out.line("]")
    }

    /// Writes the node that waits, given the path length of the next one's parent.
    fn write_waiting(&mut self, next_parent: Option<usize>) -> Result<()> {
        let Some(Waiting { name, path_len, size }) = self.waiting.take() else { return Ok(()) };
        self.out.raw(b",\n")?;
        // The top must be a directory, even an empty one.
        if next_parent == Some(path_len) || self.written == 0 {
            self.out.raw(b"[")?;
            self.open.push(path_len);
        }
        self.written += 1;
        self.out.bare_object(|node| {
            node.text("name", &name).number("asize", size).number("dsize", size);
            node.number("dev", 0).number("ino", self.written);
        })?;
        while self.open.pop_if(|len| Some(*len) > next_parent).is_some() {
            self.out.raw(b"]")?;
        }
        Ok(())
    }
}
