//! Times as people read them.

use std::cell::RefCell;
use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use zkstore::format::text::{Push, to_string};
use zkstore::inspect::Mark;

/// Shows times in one zone, in a form that `--at` takes back. Get one from `ZoneArgs::clock`.
#[derive(Debug)]
pub(crate) struct Clock {
    zone: TimeZone,
    /// A log has many transactions a second, and working out a date is slow.
    last: RefCell<Option<Second>>,
}

#[derive(Debug)]
struct Second {
    since_1970: i64,
    civil: String,
    offset: String,
}

impl Clock {
    pub(crate) fn new(zone: TimeZone) -> Clock {
        Clock { zone, last: RefCell::new(None) }
    }

    /// Milliseconds since 1970 as RFC 3339, such as `2026-03-01T14:05:00.250+01:00`.
    pub(crate) fn time(&self, millis: i64) -> impl fmt::Display {
        to_string(|line| self.push(millis, line))
    }

    /// A zxid with its time.
    pub(crate) fn mark(&self, mark: Mark) -> impl fmt::Display {
        fmt::from_fn(move |f| write!(f, "{} ({})", mark.zxid, self.time(mark.time)))
    }

    /// Appends what [`Clock::time`] shows, with no allocation.
    pub(crate) fn push(&self, millis: i64, out: &mut Vec<u8>) {
        let (since_1970, fraction) = (millis.div_euclid(1000), millis.rem_euclid(1000));
        let mut last = self.last.borrow_mut();
        if last.as_ref().is_none_or(|second| second.since_1970 != since_1970) {
            *last = self.second(since_1970);
        }
        let mut digits = itoa::Buffer::new();
        match &*last {
            Some(Second { civil, offset, .. }) => {
                out.text(civil).text(".").text(&digits.format(1000 + fraction)[1..]).text(offset)
            }
            // It is beyond the year 9999.
            None => out.number(millis).text("ms"),
        };
    }

    fn second(&self, since_1970: i64) -> Option<Second> {
        let zoned = Timestamp::from_second(since_1970).ok()?.to_zoned(self.zone.clone());
        let offset = match zoned.offset().is_zero() {
            true => "Z".to_owned(),
            false => zoned.strftime("%:z").to_string(),
        };
        Some(Second { since_1970, civil: zoned.datetime().to_string(), offset })
    }
}
