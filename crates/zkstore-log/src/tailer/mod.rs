//! Following the logs of a running server.

mod bookmark;
mod trail;

use std::collections::VecDeque;
use std::thread;
use std::time::{Duration, Instant};

use zkstore_format::Zxid;
use zkstore_fs::{DataFile, Layout, Listing, ReadMode};

pub use bookmark::Bookmark;
use trail::Trail;

use crate::{
    Block, EndKind, Error, ErrorKind, Event, ReadOptions, Record, Segment, logs_after,
    missing_between, stood_at,
};

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// What a [`Tailer`] finds next.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum TailEvent {
    /// The next transactions, in order.
    Records(Block),
    /// The logs lack transactions between these two, or may: they were purged, or a leader sent a
    /// snapshot in their place. Such a snapshot may also have replaced the last records before it.
    #[non_exhaustive]
    Gap {
        /// The last transaction that was given.
        after: Zxid,
        /// The transaction that comes next.
        resumes_at: Zxid,
    },
    /// History was taken back. All that was given after this zxid is void, and it goes on from there.
    Rewind(Zxid),
}

/// Follows the logs of a server that is running, across rolls, purges and restarts. It builds no
/// tree, and changes no file.
///
/// A log has no mark of what is committed, so an ensemble may still take its newest records back.
///
/// ```
/// use zkstore_format::Zxid;
/// use zkstore_fs::Layout;
/// use zkstore_log::{ReadOptions, TailEvent, Tailer};
///
/// # let data_dir = zkstore_testkit::fixture("tiny");
/// let layout = Layout::discover(&data_dir, None)?;
/// let mut tailer = Tailer::new(layout, Zxid(0x10), ReadOptions::default());
/// while let Some(event) = tailer.poll()? {
///     match event {
///         TailEvent::Records(block) => println!("{} more", block.records().count()),
///         other => println!("{other:?}"),
///     }
/// }
/// println!("resume from {}", tailer.bookmark());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Tailer {
    layout: Layout,
    options: ReadOptions,
    trail: Trail,
    pass: Option<Pass>,
}

/// One reading of the logs, from the last record that was given to their end.
///
/// The logs are listed first. So each is whole when it is read, unless it is the last.
#[derive(Debug)]
struct Pass {
    unread: VecDeque<DataFile>,
    segment: Option<Segment>,
    unjudged: Option<Block>,
    /// Damage that is harmless only if the next record shows that nothing is missing.
    damage: Option<Error>,
}

impl Tailer {
    /// Follows the transactions after a [`Zxid`], or resumes from a [`Bookmark`].
    pub fn new(layout: Layout, after: impl Into<Bookmark>, options: ReadOptions) -> Tailer {
        // A mapping would hold up the server.
        let options = options.mode(ReadMode::Buffered);
        Tailer { layout, options, trail: Trail::new(after.into()), pass: None }
    }

    /// Where it has come to, with the last event that it gave.
    pub fn bookmark(&self) -> Bookmark {
        self.trail.bookmark()
    }

    /// The next event, or `None` if there is nothing new. After an error it can be tried again.
    pub fn poll(&mut self) -> Result<Option<TailEvent>, Error> {
        if let Some(pass) = self.pass.take()
            && let Ok(Some(event)) = self.go_on(pass)
        {
            return Ok(Some(event));
        }
        let mut listing = self.layout.list()?;
        loop {
            let error = match self.start_pass(&listing) {
                Ok(event) => return Ok(event),
                Err(error) => error,
            };
            // A log may have been purged or cut off since it was listed.
            let before = std::mem::replace(&mut listing, self.layout.list()?);
            if !error.is_not_found() || before.logs == listing.logs {
                return Err(Error { last_good: Some(self.trail.last()), ..error });
            }
        }
    }

    /// Like [`Tailer::poll`], but it looks again every 10 milliseconds until `timeout` has passed.
    pub fn wait(&mut self, timeout: Duration) -> Result<Option<TailEvent>, Error> {
        let started = Instant::now();
        loop {
            let (event, left) = (self.poll()?, timeout.saturating_sub(started.elapsed()));
            if event.is_some() || left.is_zero() {
                return Ok(event);
            }
            thread::sleep(left.min(POLL_INTERVAL));
        }
    }

    fn start_pass(&mut self, listing: &Listing) -> Result<Option<TailEvent>, Error> {
        if let Some(zxid) = self.trail.check_for_rewind(listing, &self.options)? {
            self.trail.move_to(zxid);
            return Ok(Some(TailEvent::Rewind(zxid)));
        }
        let (segment, unread) = match &self.trail.place {
            Some(place) => {
                let from_place = listing.logs.iter().skip_while(|log| log.path != *place.file);
                let segment = Segment::open(&place.file, &self.options)?;
                (
                    Some(segment.within(place.offset..u64::MAX)),
                    from_place.skip(1).cloned().collect(),
                )
            }
            None => (None, logs_after(&listing.logs, self.trail.last()).iter().cloned().collect()),
        };
        self.go_on(Pass { unread, segment, unjudged: None, damage: None })
    }

    /// Keeps the pass only if it gives records.
    fn go_on(&mut self, mut pass: Pass) -> Result<Option<TailEvent>, Error> {
        while let Some(block) = pass.next_block(&self.options)? {
            let last = self.trail.last();
            let is_new = |record: &Record<'_>| record.zxid() > last;
            let first =
                block.records().find(|record| is_new(record) || self.trail.contradicts(record));
            let Some(first) = first else { continue };
            if !is_new(&first) {
                return Err(Error::at(first.location(), ErrorKind::Conflict(first.zxid())));
            }
            if first.zxid() != last.next() {
                pass.damage.take().map_or(Ok(()), Err)?;
                if !self.is_next_epoch(first.zxid())? {
                    self.trail.move_to(first.zxid().previous());
                    return Ok(Some(TailEvent::Gap { after: last, resumes_at: first.zxid() }));
                }
            }
            let rest = block.between(first.offset..block.end_offset());
            let end = self.take_consecutive(&rest);
            (pass.unjudged, pass.damage) = (Some(rest.between(end..rest.end_offset())), None);
            // History may be taken back before the next call, so a new pass must check before it enters a log.
            pass.unread.clear();
            self.pass = Some(pass);
            return Ok(Some(TailEvent::Records(rest.between(first.offset..end))));
        }
        pass.damage.map_or(Ok(None), Err)
    }

    /// Takes the first record and those that count up from it. Returns where they end.
    fn take_consecutive(&mut self, block: &Block) -> u64 {
        let mut taken = None;
        for record in block.records() {
            if taken.is_some() && record.zxid() != self.trail.last().next() {
                break;
            }
            self.trail.push(&record);
            taken = Some(record);
        }
        self.trail.place = taken.map(|record| record.location());
        taken.map_or(block.end_offset(), |record| record.end_offset())
    }

    /// Whether `found` opens an epoch, and the files show nothing between the last record and it.
    fn is_next_epoch(&self, found: Zxid) -> Result<bool, Error> {
        let (last, snapshots) = (self.trail.last(), self.layout.list()?.snapshots);
        let names = Vec::from_iter(snapshots.iter().map(|snapshot| snapshot.zxid));
        let is_shown = self.trail.place.is_some() || stood_at(last, found, &names);
        // It cannot tell what a snapshot that opens the epoch holds, and a leader may have sent that.
        Ok(is_shown
            && missing_between(last, found, &names).is_none()
            && !names.iter().any(|&name| last < name && name < found))
    }
}

impl Pass {
    fn next_block(&mut self, options: &ReadOptions) -> Result<Option<Block>, Error> {
        while self.unjudged.is_none() {
            match self.segment.as_mut().and_then(Iterator::next).transpose()? {
                Some(Event::Records(block)) => self.unjudged = Some(block),
                Some(Event::End(end)) => {
                    if let EndKind::Damaged(damage) = end.kind {
                        self.damage = Some(Error::at(end.location, ErrorKind::Damaged(damage)));
                    }
                }
                None => match self.unread.pop_front() {
                    Some(log) => self.segment = Some(Segment::open(&log.path, options)?),
                    None => break,
                },
            }
        }
        Ok(self.unjudged.take())
    }
}
