use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use zkstore_format::frame::{self, FrameHead};
use zkstore_format::{FileHeader, Txn, Zxid};
use zkstore_fs::Disk;

use crate::open_log::OpenLog;
use crate::{Error, ErrorKind};

/// A [`LogWriter`] never has more bytes of records than this written and not yet synced: 1 MiB.
/// So a power cut can damage nothing further than this from a log's end.
pub const MAX_UNSYNCED_BYTES: u64 = 1 << 20;

/// How logs are written. The defaults are ZooKeeper's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteOptions {
    /// The step by which a log's file grows, or 0 for no padding: `preAllocSize`, 64 MiB.
    pub preallocation: u64,
    /// Whether a commit syncs: `forceSync`. Without, a power cut can lose what was committed.
    pub force_sync: bool,
    /// A commit that takes longer is logged as a warning: `fsync.warningthresholdms`, 1 second.
    pub slow_sync: Duration,
    /// The size at which a commit also rolls the log: `txnLogSizeLimitInKb`, off.
    pub roll_at: Option<u64>,
    /// The largest payload accepted. The default is what every release of ZooKeeper reads with its
    /// default `jute.maxbuffer`.
    pub largest_record: usize,
}

impl Default for WriteOptions {
    fn default() -> Self {
        WriteOptions {
            preallocation: 64 << 20,
            force_sync: true,
            slow_sync: Duration::from_secs(1),
            roll_at: None,
            largest_record: 0xf_ffff + 1024,
        }
    }
}

/// Appends transactions to the logs in a folder. They are durable once [committed](Self::commit).
///
/// It always starts a new file, and never writes over an existing one. After a failed write or
/// sync it refuses everything, because a retried sync can report success for data that is gone.
///
/// ```
/// # use std::sync::Arc;
/// # use zkstore_format::{Op, Txn, TxnHeader, Zxid};
/// # use zkstore_log::{LogWriter, WriteOptions};
/// # let dir = tempfile::tempdir()?;
/// let mut log = LogWriter::new(Arc::new(zkstore_fs::RealDisk), dir.path(), Zxid::ZERO, WriteOptions::default());
/// let header = TxnHeader { zxid: Zxid(1), ..TxnHeader::default() };
/// log.append(&Txn::new(header, Op::CreateSession { timeout: 30_000 }))?;
/// assert_eq!(log.commit()?, Zxid(1));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct LogWriter {
    disk: Arc<dyn Disk>,
    dir: PathBuf,
    options: WriteOptions,
    log: Option<OpenLog>,
    /// Records not yet handed to the file, and the zxid of the first.
    buffer: Vec<u8>,
    first_buffered: Zxid,
    last: Zxid,
    poisoned: bool,
}

impl LogWriter {
    /// A writer for the transactions after `last`. It touches no file until it has one to write.
    pub fn new(disk: Arc<dyn Disk>, dir: &Path, last: Zxid, options: WriteOptions) -> LogWriter {
        LogWriter {
            disk,
            dir: dir.to_owned(),
            options,
            log: None,
            buffer: Vec::new(),
            first_buffered: last,
            last,
            poisoned: false,
        }
    }

    /// The last zxid appended.
    pub fn last_zxid(&self) -> Zxid {
        self.last
    }

    /// Adds a transaction, whose zxid must [follow](Zxid::follows) the last. Returns its record's size.
    pub fn append(&mut self, txn: &Txn<'_>) -> Result<usize, Error> {
        let zxid = txn.header.zxid;
        self.check_health()?;
        if !zxid.follows(self.last) {
            return Err(Error { last_good: Some(self.last), ..ErrorKind::NotNext(zxid).into() });
        }
        let before = self.buffer.len();
        if before == 0 {
            self.first_buffered = zxid;
            if self.log.is_none() {
                FileHeader::LOG.encode(&mut self.buffer);
            }
        }
        let start = self.buffer.len();
        frame::encode(txn, &mut self.buffer);
        let record_len = self.buffer.len() - start;
        let payload_len = record_len - FrameHead::LEN - 1;
        if payload_len > self.options.largest_record.min(i32::MAX as usize) {
            self.buffer.truncate(before);
            return Err(ErrorKind::TooLarge(payload_len).into());
        }
        self.last = zxid;
        if self.buffer.len() as u64 >= MAX_UNSYNCED_BYTES {
            self.write_out(false)?;
        }
        Ok(record_len)
    }

    /// Makes all that was appended durable, and returns the last zxid.
    pub fn commit(&mut self) -> Result<Zxid, Error> {
        let started = Instant::now();
        self.write_out(self.options.force_sync)?;
        let took = started.elapsed();
        if took > self.options.slow_sync {
            tracing::warn!(?took, dir = %self.dir.display(), "a slow sync of the log is delaying writes");
        }
        if self
            .log
            .as_ref()
            .zip(self.options.roll_at)
            .is_some_and(|(log, limit)| log.len() >= limit)
        {
            self.roll()?;
        }
        Ok(self.last)
    }

    /// Ends the current log, synced even without `force_sync`. The next transaction starts another.
    pub fn roll(&mut self) -> Result<(), Error> {
        self.write_out(true)?;
        self.log = None;
        Ok(())
    }

    fn check_health(&self) -> Result<(), Error> {
        if self.poisoned { Err(ErrorKind::Poisoned.into()) } else { Ok(()) }
    }

    fn write_out(&mut self, sync: bool) -> Result<(), Error> {
        self.check_health()?;
        // Only getting to the end clears it.
        self.poisoned = true;
        let disk = &*self.disk;
        if self.log.is_none() && !self.buffer.is_empty() {
            self.log = Some(OpenLog::create(
                disk,
                &self.dir,
                self.first_buffered,
                self.options.preallocation,
            )?);
        }
        if let Some(log) = &mut self.log {
            log.write(disk, &self.buffer)?;
            self.buffer.clear();
            if sync {
                log.sync(disk)?;
            }
        }
        self.poisoned = false;
        Ok(())
    }
}
