//! The names of objects. A listing of them is the archive's only index.

use std::fmt;

use zkstore_format::Zxid;

use crate::{Error, Format, Position};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ObjectKey {
    About(u32),
    /// This base is of its timeline's history.
    Accepted(Base),
    Alive(SignOfLife),
    Base(Base),
    /// Where an unmerged log ends, so that nobody must download it to know.
    End(LogObject, Zxid),
    /// The claim that begins this timeline.
    First(u32),
    /// All in this timeline before this zxid has expired.
    Floor(u32, Zxid),
    /// This base was sent before a claim, which may have been lost. It counts only if it is accepted.
    Offered(Base),
    Log(LogObject),
    /// The archive's period. The highest version holds.
    Period(u32),
    /// What S3 is asked to do with each new object.
    Sse,
    Start(RunStart),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Base {
    pub(crate) format: Format,
    pub(crate) timeline: u32,
    pub(crate) zxid: Zxid,
    pub(crate) checksum: u32,
    /// From the listing.
    pub(crate) size: u64,
}

/// A new log is named only by where it begins. So all who would add to a history try to create the
/// same key, and just one of them can.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct LogObject {
    pub(crate) format: Format,
    pub(crate) timeline: u32,
    pub(crate) after: Position,
    /// Only a merged one says where it ends.
    pub(crate) last: Option<Zxid>,
    /// How often its transactions have been merged.
    pub(crate) level: u8,
    /// From the listing.
    pub(crate) size: u64,
    /// From an [`ObjectKey::End`].
    pub(crate) noted_end: Option<Zxid>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct RunStart {
    pub(crate) timeline: u32,
    pub(crate) zxid: Zxid,
    /// Where history ended before it, if there was any.
    pub(crate) after: Option<Zxid>,
    /// Whether transactions may be missing between the two.
    pub(crate) is_gap: bool,
}

/// At this time, a writer's member had nothing after this zxid, and the archive had all up to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct SignOfLife {
    pub(crate) timeline: u32,
    pub(crate) zxid: Zxid,
    pub(crate) time: i64,
}

impl Base {
    /// The rest of its name is unknown.
    pub(crate) fn missing(timeline: u32, zxid: Zxid) -> Error {
        Error::Missing(format!("{timeline:08}/base/{:016x}-...", zxid.0))
    }

    pub(crate) fn is(&self, other: &Base) -> bool {
        Base { size: other.size, ..*self } == *other
    }

    fn write_key(&self, folder: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08}/{folder}/{:016x}-{:08x}", self.timeline, self.zxid.0, self.checksum)
    }
}

impl LogObject {
    pub(crate) fn new(format: Format, timeline: u32, after: Position) -> LogObject {
        LogObject { format, timeline, after, last: None, level: 0, size: 0, noted_end: None }
    }

    /// The rest of its name is unknown.
    pub(crate) fn missing(timeline: u32, after: Zxid) -> Error {
        Error::Missing(format!("{}-...", LogObject::prefix(timeline, after)))
    }

    /// The keys of the logs that come after `zxid` start like this.
    pub(crate) fn prefix(timeline: u32, zxid: Zxid) -> String {
        format!("{timeline:08}/log/{:016x}", zxid.0)
    }

    /// Where it ends, if a listing shows that.
    pub(crate) fn listed_end(&self) -> Option<Zxid> {
        self.last.or(self.noted_end)
    }

    /// What tells an unmerged one from another that was once stored under its key.
    pub(crate) fn identity(&self) -> (u32, Zxid, u64) {
        (self.timeline, self.after.zxid, self.size)
    }
}

impl ObjectKey {
    /// `None` for an object that no archive of this format has.
    pub(crate) fn parse(text: &str, size: u64, format: Format) -> Option<ObjectKey> {
        let hex = |digits: &str| u64::from_str_radix(digits, 16).ok().map(Zxid);
        let stem = text.strip_suffix(format.suffix()).unwrap_or(text);
        let words: Vec<&str> = stem.split(['/', '-', '.']).collect();
        let timeline: u32 = words.first()?.parse().ok()?;
        let log = |after: &str, time: &str| {
            let after = Position {
                zxid: hex(after)?,
                time: Some(time.parse().ok()?).filter(|&time| time > 0),
            };
            Some(LogObject { size, ..LogObject::new(format, timeline, after) })
        };
        let base = |zxid: &str, checksum: &str| {
            let checksum = u32::from_str_radix(checksum, 16).ok()?;
            Some(Base { format, timeline, zxid: hex(zxid)?, checksum, size })
        };
        let start = |zxid: &str, after: Option<Zxid>, is_gap: bool| {
            Some(ObjectKey::Start(RunStart { timeline, zxid: hex(zxid)?, after, is_gap }))
        };
        let key = match words[1..] {
            ["settings", version] => ObjectKey::Period(version.parse().ok()?),
            ["sse"] => ObjectKey::Sse,
            _ if timeline == 0 => return None,
            ["about"] => ObjectKey::About(timeline),
            ["accepted", zxid, checksum] => ObjectKey::Accepted(base(zxid, checksum)?),
            ["alive", zxid, time] => ObjectKey::Alive(SignOfLife {
                timeline,
                zxid: hex(zxid)?,
                time: time.parse().ok()?,
            }),
            ["base", zxid, checksum] => ObjectKey::Base(base(zxid, checksum)?),
            ["end", after, size, last] => ObjectKey::End(
                LogObject { size: size.parse().ok()?, ..log(after, "0")? },
                hex(last)?,
            ),
            ["expired", zxid] => ObjectKey::Floor(timeline, hex(zxid)?),
            ["first"] => ObjectKey::First(timeline),
            ["log", zxid, "start"] => start(zxid, None, false)?,
            ["log", zxid, "start", after] => start(zxid, Some(hex(after)?), false)?,
            ["log", zxid, "gap", after] => start(zxid, Some(hex(after)?), true)?,
            ["log", after, time] => ObjectKey::Log(log(after, time)?),
            ["log", after, time, last, level] => ObjectKey::Log(LogObject {
                last: Some(hex(last)?),
                level: level.parse().ok()?,
                ..log(after, time)?
            }),
            ["offered", zxid, checksum] => ObjectKey::Offered(base(zxid, checksum)?),
            _ => return None,
        };
        (key.to_string() == text).then_some(key)
    }

    /// Settings belong to none, and have the number 0.
    pub(crate) fn timeline(self) -> u32 {
        match self {
            ObjectKey::Period(_) | ObjectKey::Sse => 0,
            ObjectKey::About(timeline)
            | ObjectKey::First(timeline)
            | ObjectKey::Floor(timeline, _) => timeline,
            ObjectKey::Accepted(base) | ObjectKey::Base(base) | ObjectKey::Offered(base) => {
                base.timeline
            }
            ObjectKey::End(log, _) | ObjectKey::Log(log) => log.timeline,
            ObjectKey::Alive(sign) => sign.timeline,
            ObjectKey::Start(start) => start.timeline,
        }
    }
}

impl fmt::Display for ObjectKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let timeline = self.timeline();
        match self {
            ObjectKey::About(_) => write!(f, "{timeline:08}/about"),
            ObjectKey::Accepted(base) => base.write_key("accepted", f),
            ObjectKey::Alive(SignOfLife { zxid, time, .. }) => {
                write!(f, "{timeline:08}/alive/{:016x}-{time:013}", zxid.0)
            }
            ObjectKey::Base(base) => base.fmt(f),
            ObjectKey::End(LogObject { after, size, .. }, last) => {
                write!(f, "{timeline:08}/end/{:016x}-{size}-{:016x}", after.zxid.0, last.0)
            }
            ObjectKey::First(_) => write!(f, "{timeline:08}/first"),
            ObjectKey::Floor(_, zxid) => write!(f, "{timeline:08}/expired/{:016x}", zxid.0),
            ObjectKey::Offered(base) => base.write_key("offered", f),
            ObjectKey::Log(log) => log.fmt(f),
            ObjectKey::Period(version) => write!(f, "{timeline:08}/settings/{version:08}"),
            ObjectKey::Sse => write!(f, "{timeline:08}/sse"),
            ObjectKey::Start(start) => start.fmt(f),
        }
    }
}

impl fmt::Display for Base {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_key("base", f).and_then(|()| f.write_str(self.format.suffix()))
    }
}

impl fmt::Display for LogObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = self.after.time.unwrap_or(0);
        write!(f, "{}-{time:013}", LogObject::prefix(self.timeline, self.after.zxid))?;
        if let Some(last) = self.last {
            write!(f, "-{:016x}-{}", last.0, self.level)?;
        }
        f.write_str(self.format.suffix())
    }
}

impl fmt::Display for RunStart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_gap { "gap" } else { "start" };
        write!(f, "{}.{kind}", LogObject::prefix(self.timeline, self.zxid))?;
        self.after.map_or(Ok(()), |after| write!(f, "-{:016x}", after.0))
    }
}
