//! The forms in which a time is typed.

use jiff::Timestamp;
use jiff::civil::{self, Date, DateTime};
use jiff::fmt::temporal::Pieces;

use crate::args::duration;

pub(crate) const FORMS: &str = "a time is like '2026-03-01 14:05', '2026-03-01 14:05:30 UTC', \
    2026-03-01T14:05:30.250+01:00, 14:05, @1772373900 in seconds, or 10m for ten minutes ago";

/// What `date`, `date -R`, Git and Java print in English, less the zone and any comma.
const WITH_NAMES: [&str; 5] = [
    "%a %b %d %T %Y",
    "%a %b %d %I:%M:%S %p %Y",
    "%a %d %b %T %Y",
    "%a %d %b %Y %T",
    "%a %d %b %Y %I:%M:%S %p",
];

/// A time as typed.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Time {
    Exact(Timestamp),
    /// It means nothing until a zone is known. `zone` is the word that was typed for one.
    Local {
        reading: Reading,
        zone: Option<&'static str>,
    },
}

/// What a calendar and a clock show.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Reading {
    Day(Date),
    DateTime(DateTime),
    /// The last time that the clock showed this, as of `now`.
    OfDay {
        time: civil::Time,
        now: Timestamp,
    },
}

impl std::str::FromStr for Time {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Time, Self::Err> {
        let (text, now) = (text.trim(), Timestamp::now());
        exact(text, now).map(Time::Exact).or_else(|| local(text, now)).ok_or(FORMS)
    }
}

fn exact(text: &str, now: Timestamp) -> Option<Timestamp> {
    // Without this, 25:00:00 would be taken for a duration.
    let is_clock = text.contains(':');
    match text {
        "now" => Some(now),
        _ if text.starts_with('@') => Timestamp::strptime("@%s%.f", text).ok(),
        _ if is_clock => text.parse().ok(),
        _ => {
            let age = duration::parse(text.strip_suffix("ago").unwrap_or(text).trim_end());
            age.map_or_else(|_| text.parse().ok(), |age| now.checked_sub(age).ok())
        }
    }
}

fn local(text: &str, now: Timestamp) -> Option<Time> {
    let (zones, words): (Vec<_>, Vec<_>) = text.split_whitespace().partition(|word| is_zone(word));
    let zone = match zones[..] {
        [] => None,
        [zone] => Some(zone),
        // As Go prints it: +0100 CET.
        [offset, name] if is_offset(offset) && (name == offset || !is_offset(name)) => Some(offset),
        _ => return None,
    };
    let reading = reading(&words.join(" "), now)?;
    // An argument lasts as long as the program.
    Some(Time::Local { reading, zone: zone.map(|zone| &*zone.to_owned().leak()) })
}

fn is_offset(word: &str) -> bool {
    word.starts_with(['+', '-'])
}

fn is_zone(word: &str) -> bool {
    let is_name = word.starts_with(char::is_alphabetic) && word.contains(['/', '+', '-']);
    let is_abbreviation =
        word.chars().all(|c| c.is_ascii_uppercase()) && !["AM", "PM"].contains(&word);
    is_offset(word) || is_name || is_abbreviation || word == "utc"
}

fn reading(text: &str, now: Timestamp) -> Option<Reading> {
    // A zone in brackets must not be accepted, and then ignored.
    let iso = || {
        let pieces = Pieces::parse(text).ok()?;
        let has_zone = pieces.offset().is_some() || pieces.time_zone_annotation().is_some();
        let with_time = |time| Reading::DateTime(pieces.date().to_datetime(time));
        (!has_zone).then(|| pieces.time().map_or(Reading::Day(pieces.date()), with_time))
    };
    let with_names = || {
        let text = text.replace(',', "");
        WITH_NAMES.iter().find_map(|form| DateTime::strptime(form, &text).ok())
    };
    iso()
        .or_else(|| with_names().map(Reading::DateTime))
        .or_else(|| time_of_day(text).map(|time| Reading::OfDay { time, now }))
}

/// Such as `9:05` or `14:05:30.250`, with no offset.
fn time_of_day(text: &str) -> Option<civil::Time> {
    let padding = if text.find(':')? == 1 { "0" } else { "" };
    let is_plain = text.chars().all(|c| c.is_ascii_digit() || ":.".contains(c));
    format!("{padding}{text}").parse().ok().filter(|_| is_plain)
}
