//! The zone in which times are read and shown.

use std::ops::RangeInclusive;
use std::sync::Once;

use clap::Args;
use jiff::civil::{self, DateTime};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{Timestamp, ToSpan};
use zkstore::format::Printable;

use super::abbreviation;
use super::typed::{Reading, Time};
use crate::failure::Failure;
use crate::output::{Clock, say};

/// The zone of times.
#[derive(Debug, Args)]
pub(crate) struct ZoneArgs {
    /// Read and show times in this zone, such as UTC, Asia/Tokyo or +02:00 [default: local]
    #[arg(long, value_name = "ZONE", value_parser = zone, allow_hyphen_values = true)]
    tz: Option<TimeZone>,
}

fn zone(text: &str) -> Result<TimeZone, &'static str> {
    if ["UTC+", "UTC-", "GMT+", "GMT-"].iter().any(|start| text.to_uppercase().starts_with(start)) {
        return Err(
            "after UTC or GMT, + means east to people and west to POSIX, so give only the \
                    offset, such as +02:00",
        );
    }
    DateTimeParser::new()
        .parse_time_zone(text)
        .map_err(|_| "a zone is like UTC, Asia/Tokyo or +02:00")
}

impl ZoneArgs {
    pub(crate) fn clock(&self) -> Clock {
        Clock::new(self.zone().unwrap_or_else(|unknown| {
            say::warning(format_args!("{unknown}, so times are shown in UTC"));
            TimeZone::UTC
        }))
    }

    /// Milliseconds since 1970. A local time that came twice, or never, is refused.
    pub(crate) fn millis(&self, time: Time) -> Result<i64, Failure> {
        let (reading, zone) = match time {
            Time::Exact(timestamp) => return Ok(timestamp.as_millisecond()),
            Time::Local { reading, zone: None } => (reading, self.zone()?),
            Time::Local { reading, zone: Some(word) } => (reading, self.typed_zone(word, reading)?),
        };
        let local = on_the_clock(reading, &zone);
        let candidates = zone.to_ambiguous_timestamp(local);
        let (problem, before, after) = match candidates.offset() {
            // A day has a start even where the clocks change at midnight.
            _ if matches!(reading, Reading::Day(_)) => return in_range(candidates.compatible()),
            AmbiguousOffset::Unambiguous { .. } => return in_range(candidates.unambiguous()),
            AmbiguousOffset::Fold { before, after } => ("came twice", before, after),
            AmbiguousOffset::Gap { before, after } => ("was skipped", before, after),
        };
        let name = zone.iana_name().unwrap_or("the local zone");
        let message = format!("{local} is ambiguous: it {problem} in {name} as the clocks changed");
        Err(Failure::usage(message)
            .advise(format!("add the offset: {local}{before} or {local}{after}")))
    }

    /// The same, but a date stands for its last millisecond.
    fn last_millis(&self, time: Time) -> Result<i64, Failure> {
        let Time::Local { reading: Reading::Day(day), zone } = time else {
            return self.millis(time);
        };
        let next = Reading::Day(day.saturating_add(1.day()));
        Ok(self.millis(Time::Local { reading: next, zone })? - 1)
    }

    pub(crate) fn optional_millis(&self, time: Option<Time>) -> Result<Option<i64>, Failure> {
        time.map(|time| self.millis(time)).transpose()
    }

    /// From `--since` to `--until`, with both ends.
    pub(crate) fn period(
        &self,
        since: Option<Time>,
        until: Option<Time>,
    ) -> Result<RangeInclusive<i64>, Failure> {
        let since = self.optional_millis(since)?;
        let until = until.map(|time| self.last_millis(time)).transpose()?;
        let period = since.unwrap_or(i64::MIN)..=until.unwrap_or(i64::MAX);
        match period.is_empty() {
            true => Err(Failure::usage("--since is later than --until")),
            false => Ok(period),
        }
    }

    /// The zone that `word` names, when it is typed beside a time.
    fn typed_zone(&self, word: &str, reading: Reading) -> Result<TimeZone, Failure> {
        match word {
            "Z" | "UTC" | "GMT" => Ok(TimeZone::UTC),
            _ if word.chars().all(|c| c.is_ascii_uppercase()) => {
                let own = self.zone().ok();
                let local = on_the_clock(reading, own.as_ref().unwrap_or(&TimeZone::UTC));
                abbreviation::offset(word, local, own).map(TimeZone::fixed)
            }
            _ => {
                // Java prints a zone that has no name as GMT+08:00.
                let offset = word.strip_prefix("GMT").filter(|offset| offset.contains(':'));
                zone(offset.unwrap_or(word)).map_err(|why| {
                    Failure::usage(format!(
                        "cannot read the zone {}: {why}",
                        Printable(word.as_bytes())
                    ))
                })
            }
        }
    }

    /// A machine with no setting at all is in UTC. But to guess for one that cannot be understood would
    /// move a rollback by hours.
    fn zone(&self) -> Result<TimeZone, Failure> {
        let local = || TimeZone::try_system().ok();
        match (self.tz.clone().or_else(local), std::env::var_os("TZ")) {
            (None, Some(name)) => {
                let name = Printable(name.as_encoded_bytes());
                Err(Failure::usage(format!("TZ is {name}, which is not a known time zone"))
                    .advise("name the zone with --tz, or add an offset to the time"))
            }
            (zone, _) => Ok(zone.unwrap_or(TimeZone::UTC)),
        }
    }
}

fn on_the_clock(reading: Reading, zone: &TimeZone) -> DateTime {
    match reading {
        Reading::Day(day) => day.into(),
        Reading::DateTime(local) => local,
        Reading::OfDay { time, now } => last_showing(time, zone.to_datetime(now)),
    }
}

fn in_range(timestamp: Result<Timestamp, jiff::Error>) -> Result<i64, Failure> {
    timestamp
        .map(Timestamp::as_millisecond)
        .map_err(|_| Failure::usage("that time is out of range"))
}

/// Today at `time`, or yesterday if that is yet to come.
fn last_showing(time: civil::Time, now: DateTime) -> DateTime {
    static NOTE: Once = Once::new();
    match now.date().yesterday() {
        Ok(yesterday) if time > now.time() => {
            NOTE.call_once(|| {
                say::note(format_args!(
                    "{time} has not come yet today, so it means yesterday, {yesterday}"
                ));
            });
            yesterday.to_datetime(time)
        }
        _ => now.date().to_datetime(time),
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::{date, time};

    #[test]
    fn a_time_of_day_is_never_in_the_future() {
        let now = date(2026, 3, 1).at(0, 10, 0, 0);
        assert_eq!(super::last_showing(time(0, 5, 0, 0), now), date(2026, 3, 1).at(0, 5, 0, 0));
        assert_eq!(
            super::last_showing(time(23, 50, 0, 0), now),
            date(2026, 2, 28).at(23, 50, 0, 0)
        );
    }
}
