//! Lengths of time as typed.

use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};

/// A twelfth of 365.25 days, as in systemd. A period must not depend on the day when it is given.
const MONTH: SignedDuration = SignedDuration::from_secs(2_629_800);

/// A length of time above zero. A bare number is refused: ZooKeeper would mean hours by it, and
/// `sleep` seconds.
pub(crate) fn parse(text: &str) -> Result<Duration, &'static str> {
    length(text)
        .or_else(|| fraction_of_a_unit(text))
        .filter(|duration| !duration.is_zero())
        .ok_or("a duration is above zero and has a unit, such as 90s, 30m, 1h30m, 1.5d, 6mo or 1y")
}

fn length(text: &str) -> Option<Duration> {
    let span: Span = text.parse().ok()?;
    let months = i32::from(span.get_years()) * 12 + span.get_months();
    let rest = span.years(0).months(0).to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    rest.checked_add(MONTH.checked_mul(months)?)?.try_into().ok()
}

/// Such as `1.5d`. Jiff takes a fraction only of an hour or less.
fn fraction_of_a_unit(text: &str) -> Option<Duration> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = text.strip_suffix(unit).filter(|number| number.contains('.'))?;
    let is_one_unit = unit.trim_start().chars().all(|c| c.is_ascii_alphabetic());
    let unit = length(&format!("1{unit}")).filter(|_| is_one_unit)?;
    Duration::try_from_secs_f64(unit.as_secs_f64() * number.parse::<f64>().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_duration_needs_a_unit() {
        let millis = |text| parse(text).map(|duration| duration.as_millis()).ok();
        assert_eq!(millis("250ms"), Some(250));
        assert_eq!(millis("1h30m"), Some(5_400_000));
        assert_eq!(millis("7d"), Some(604_800_000));
        for (text, same) in [
            ("2w", "14 days"),
            ("1.5d", "36h"),
            ("0.5 weeks", "84h"),
            ("1y", "365d 6h"),
            ("6mo", "0.5y"),
            ("1 year 2 months 1 day", "14mo 24h"),
        ] {
            assert_eq!(parse(text).unwrap(), parse(same).unwrap(), "{text}");
        }
        for text in ["", "7", "1.5", "0s", "0.0d", "-1h", "-1y", "6M", "1.5d2h", "99999999999d"] {
            assert_eq!(millis(text), None, "{text}");
        }
    }
}
