use std::ops::Range;
use std::sync::Arc;

use zkstore_format::snapshot::{NodeRecord, Trailer};
use zkstore_format::{FileHeader, Limits, Reader, Zxid, path, snapshot_zxid};
use zkstore_fs::{Chunk, ReadMode, Readable, look_ahead};

use crate::tables::Entries;
use crate::window::Window;
use crate::{Error, ErrorKind, Summary, Tables};

/// Consecutive nodes of a snapshot. It can go to another thread.
#[derive(Debug)]
pub struct NodeBlock {
    chunk: Arc<Chunk>,
    range: Range<usize>,
}

impl NodeBlock {
    /// The nodes, parents before their children.
    #[inline]
    pub fn nodes(&self) -> impl Iterator<Item = NodeRecord<'_>> {
        let mut input = Reader::new(self.as_bytes());
        std::iter::from_fn(move || {
            look_ahead(input.rest());
            NodeRecord::decode(&mut input).ok().flatten()
        })
    }

    /// The nodes as the snapshot has them.
    pub fn as_bytes(&self) -> &[u8] {
        &self.chunk[self.range.clone()]
    }

    /// Fails unless its bytes have stayed as they were, which those of a mapped file need not. Call
    /// it after using them.
    pub fn confirm(&self) -> Result<(), zkstore_fs::Error> {
        self.chunk.confirm(|| false)
    }
}

/// Reads one snapshot from start to end.
#[derive(Debug)]
pub struct SnapshotReader {
    window: Window,
    named: Option<Zxid>,
    nodes: u64,
    latest: Zxid,
    /// The zxid and the time of the latest create or new value.
    last_write: (Zxid, i64),
    past_nodes: bool,
}

impl SnapshotReader {
    /// Opens a snapshot, and reads up to its first node.
    pub fn open(
        file: &(impl Readable + ?Sized),
        limits: Limits,
    ) -> Result<(SnapshotReader, Tables), Error> {
        SnapshotReader::open_with(file, limits, ReadMode::Buffered)
    }

    /// Like [`SnapshotReader::open`], which never maps. Only an uncompressed snapshot can be mapped.
    pub fn open_with(
        file: &(impl Readable + ?Sized),
        limits: Limits,
        mode: ReadMode,
    ) -> Result<(SnapshotReader, Tables), Error> {
        let path = file.path();
        tracing::debug!(file = %path.display(), "reading a snapshot");
        let mut window = Window::open(file, mode, limits)?;
        let named = snapshot_zxid(path).or_else(|| file.remote().map(|remote| remote.last_zxid()));
        window.decode(|input| FileHeader::decode(input, FileHeader::SNAPSHOT))?;
        let tables = Tables::read(&mut window)?;
        Ok((
            SnapshotReader {
                window,
                named,
                nodes: 0,
                latest: Zxid::ZERO,
                last_write: (Zxid::ZERO, 0),
                past_nodes: false,
            },
            tables,
        ))
    }

    /// How many bytes of the file, as it is on disk, have been read.
    pub fn position(&self) -> u64 {
        self.window.feed.position(self.window.offset)
    }

    /// The next nodes, until there are none.
    pub fn next_block(&mut self) -> Result<Option<NodeBlock>, Error> {
        while !self.past_nodes {
            let more = self.window.fill()?;
            let (len, stop) = self.scan_nodes();
            if len > 0 {
                let (chunk, range) = self.window.share(len);
                return Ok(Some(NodeBlock { chunk, range }));
            }
            match stop {
                None => {
                    self.window.decode(|input| NodeRecord::decode(input).map(drop))?;
                    self.past_nodes = true;
                }
                Some(zkstore_format::Error::Truncated) if more => {}
                Some(cause) => return Err(self.window.error(cause)),
            }
        }
        Ok(None)
    }

    /// Counts the whole nodes in the window. Returns their size, and what stopped the count unless
    /// that was the end of the nodes.
    fn scan_nodes(&mut self) -> (usize, Option<zkstore_format::Error>) {
        let (bytes, limits) = (self.window.unread(), &self.window.limits);
        let mut input = Reader::new(bytes);
        loop {
            let len = bytes.len() - input.rest().len();
            look_ahead(input.rest());
            let node = match NodeRecord::decode(&mut input) {
                Ok(Some(node)) => node,
                stop => return (len, stop.err()),
            };
            if let Err(cause) = limits.check_node(node.path, node.data) {
                return (len, Some(cause));
            }
            self.nodes += 1;
            self.latest = reach_with(self.latest, &node);
            if node.stat.mzxid > self.last_write.0 && path::is_logged(node.path) {
                self.last_write = (node.stat.mzxid, node.stat.mtime);
            }
        }
    }

    /// Reads whatever is left and checks every seal.
    pub fn finish(mut self) -> Result<Summary, Error> {
        while self.next_block()?.is_some() {}
        let window = &mut self.window;
        while window.unread().len() <= Trailer::MAX_LEN && window.fill()? {}
        let trailer = Trailer::decode(window.unread(), &window.checksum)
            .map_err(|cause| window.error(cause))?;
        if window.unread().len() > Trailer::MAX_LEN {
            return Err(window.error(zkstore_format::Error::BadTrailer));
        }
        if self.nodes == 0 {
            return Err(window.error(ErrorKind::Inconsistent("it has no root node")));
        }
        if let Some(last) = trailer.last_zxid.filter(|&last| Some(last) < self.named) {
            return Err(window.error(ErrorKind::Misnamed(last)));
        }
        let marks =
            [self.named, trailer.last_zxid, trailer.digest.as_ref().map(|digest| digest.zxid)];
        let reach = marks.into_iter().flatten().fold(self.latest, Zxid::max);
        let zxid = self.named.unwrap_or(reach);
        Ok(Summary {
            zxid,
            reach,
            nodes: self.nodes,
            last_write: (self.last_write.0 > Zxid::ZERO).then_some(self.last_write.1),
            checksum: window.checksum.value(),
            compression: window.feed.compression,
            trailer,
        })
    }
}

/// Reads a snapshot only to check that it decodes and that its seals hold.
pub fn verify(file: &(impl Readable + ?Sized), limits: Limits) -> Result<Summary, Error> {
    SnapshotReader::open(file, limits)?.0.finish()
}

/// The latest transaction that a snapshot shows, given one more of its nodes.
#[inline(always)]
pub(crate) fn reach_with(reach: Zxid, node: &NodeRecord<'_>) -> Zxid {
    let touched = node.stat.mzxid.max(node.stat.pzxid);
    if touched > reach && path::is_logged(node.path) { touched } else { reach }
}
