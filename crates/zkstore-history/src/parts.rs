//! The order in which to show the logs as they are, with their repeats and their damage.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use zkstore_format::Zxid;
use zkstore_fs::DataFile;
use zkstore_log::{Block, Event, Segment};

use crate::{Exclusion, History, LeftOut};

/// Some bytes of a log: valid records, and any damage that follows them.
#[derive(Debug, Clone)]
#[doc(hidden)]
pub struct Part {
    /// The log, with the zxid at which this part starts.
    pub file: DataFile,
    pub bytes: Range<u64>,
    /// The zxid at which it ends.
    pub last: Zxid,
    /// Why it is no part of the history, if it is not.
    pub left_out: Option<LeftOut>,
}

impl Part {
    /// Those of the sorted `parts` that can hold `zxid` or a later transaction. That includes the last
    /// one to start before it, since damage at its end may hide more.
    pub fn from_zxid_on(parts: &[Part], zxid: Zxid) -> impl Iterator<Item = &Part> {
        let nearest =
            parts.iter().rposition(|part| part.file.zxid <= zxid && part.left_out.is_none());
        let is_wanted =
            move |(index, part): &(usize, &Part)| Some(*index) >= nearest || part.last >= zxid;
        parts.iter().enumerate().filter(is_wanted).map(|(_, part)| part)
    }

    /// All of a log, going by its name.
    pub fn whole(log: &DataFile) -> Part {
        Part { file: log.clone(), bytes: 0..u64::MAX, last: log.zxid, left_out: None }
    }
}

impl History {
    /// The logs that may hold something after `zxid`, oldest first, each with the zxid that it starts at.
    #[doc(hidden)]
    pub fn logs_that_may_pass(&self, zxid: Zxid) -> Vec<DataFile> {
        let mut seen = BTreeSet::new();
        let mut all = self.parts();
        let wanted =
            BTreeSet::from_iter(Part::from_zxid_on(&all, zxid).map(|part| part.file.path.clone()));
        all.retain(|part| wanted.contains(&part.file.path) && seen.insert(part.file.path.clone()));
        all.into_iter().map(|part| part.file).collect()
    }

    /// The valid records of the logs that may hold these `zxids`, past any gap or damage and with their
    /// repeats. Where a log cannot be read, it gives the zxid at which that part starts, and goes on.
    pub fn blocks_around(
        &self,
        zxids: RangeInclusive<Zxid>,
    ) -> impl Iterator<Item = Result<Block, Zxid>> + use<> {
        let (parts, options) = (self.parts(), self.buffered());
        let wanted = Part::from_zxid_on(&parts, *zxids.start())
            .filter(|part| part.left_out.is_none() && part.file.zxid <= *zxids.end());
        Vec::from_iter(wanted.cloned()).into_iter().flat_map(move |Part { file, bytes, .. }| {
            let mut segment =
                Some(Segment::open(&file.path, &options).map(|log| log.within(bytes)));
            std::iter::from_fn(move || {
                loop {
                    let Ok(mut log) = segment.take()? else { return Some(Err(file.zxid)) };
                    let Ok(event) = log.next()? else { return Some(Err(file.zxid)) };
                    segment = Some(Ok(log));
                    if let Event::Records(block) = event {
                        return Some(Ok(block));
                    }
                }
            })
        })
    }

    /// Every byte of every log once, by the zxids that it holds.
    #[doc(hidden)]
    pub fn parts(&self) -> Vec<Part> {
        let (timeline, logs) = (self.timeline(), &self.listing().logs);
        let mut parts: Vec<Part> = Vec::new();
        for span in timeline.spans() {
            let runs = span.run.map(|run| self.log(span.log).runs.split_at(run + 1));
            let is_first = runs.is_none_or(|(up_to, _)| up_to.len() == 1);
            let end =
                runs.and_then(|(_, later)| later.first()).map_or(u64::MAX, |next| next.bytes.start);
            let (path, start) =
                (self.log_path(span.log), if is_first { 0 } else { span.bytes.start });
            let file = DataFile::new(path, span.first);
            parts.push(Part { file, bytes: start..end, last: span.last, left_out: None });
        }
        let mut listed = BTreeSet::from_iter(timeline.spans().iter().map(|span| span.log));
        for records in
            timeline.left_out.iter().filter(|records| records.reason != Exclusion::Unreadable)
        {
            listed.insert(records.log);
            parts.push(Part { left_out: Some(records.clone()), ..Part::whole(&logs[records.log]) });
        }
        let without_records = logs.iter().enumerate().filter(|(index, _)| !listed.contains(index));
        parts.extend(without_records.map(|(_, log)| Part::whole(log)));
        parts.sort_by_key(|part| part.file.zxid);
        parts
    }
}
