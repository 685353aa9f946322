use crate::Format;
use crate::checksummed::{seal, unseal};
use crate::key::{Base, LogObject, ObjectKey, RunStart};

/// A start, and the base that was offered for it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Opening {
    pub(crate) start: RunStart,
    pub(crate) base: Base,
}

impl Opening {
    pub(crate) fn line(&self) -> String {
        format!("{} {}", self.start, self.base)
    }

    pub(crate) fn parse(line: &str, format: Format) -> Option<Opening> {
        let (start, base) = line.split_once(' ')?;
        match (ObjectKey::parse(start, 0, format)?, ObjectKey::parse(base, 0, format)?) {
            (ObjectKey::Start(start), ObjectKey::Base(base)) if start.zxid == base.zxid => {
                Some(Opening { start, base })
            }
            _ => None,
        }
    }

    /// As the claim of a gap holds it.
    pub(crate) fn sealed(&self) -> Vec<u8> {
        seal(self.line().as_bytes())
    }

    /// The one in this claim of a gap.
    pub(crate) fn in_claim(sealed: &[u8], log: &LogObject) -> Option<Opening> {
        Opening::parse(str::from_utf8(unseal(sealed)?).ok()?, log.format).filter(
            |Opening { start, .. }| {
                (start.timeline, start.after) == (log.timeline, Some(log.after.zxid))
            },
        )
    }
}
