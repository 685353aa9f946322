//! Lengths of time as typed.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// A length of time above zero. A bare number is refused: ZooKeeper would mean hours by it, and
/// `sleep` seconds.
pub(crate) fn parse(text: &str) -> Result<Duration, &'static str> {
    let duration = || {
        let span: Span = text.parse().ok()?;
        Duration::try_from(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?).ok()
    };
    duration()
        .filter(|duration| !duration.is_zero())
        .ok_or("a duration is above zero and has a unit, such as 90s, 30m, 12h, 7d, 2w or 1h30m")
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_duration_needs_a_fixed_unit() {
        let millis = |text| parse(text).map(|duration| duration.as_millis()).ok();
        assert_eq!(millis("250ms"), Some(250));
        assert_eq!(millis("1h30m"), Some(5_400_000));
        assert_eq!(millis("2w"), millis("14 days"));
        assert_eq!(millis("7d"), Some(604_800_000));
        for text in ["", "7", "0s", "-1h", "1mo", "1y", "99999999999999999999d"] {
            assert_eq!(millis(text), None, "{text}");
        }
    }
}
