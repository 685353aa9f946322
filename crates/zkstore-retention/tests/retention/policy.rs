use std::time::Duration;

use zkstore_retention::{Error, Policy, parse_purge_interval};

#[test]
fn a_low_count_is_refused_when_asked_for_and_raised_when_configured() {
    assert!(matches!(Policy::keep(2), Err(Error::CountTooLow(2))));
    let counts = [i64::MIN, 0, 2, 3, 9].map(|count| Policy::from_retain_count(count).count());
    assert_eq!(counts, [3, 3, 3, 3, 9]);
}

#[test]
fn an_interval_is_in_hours_unless_it_says_otherwise() {
    let cases = [(" 1 ", 3_600_000), ("5MS", 5), ("2s", 2000), ("3m", 180_000), ("1d", 86_400_000)];
    for (text, millis) in cases.into_iter().chain([("0", 0), ("-4h", 0)]) {
        assert_eq!(parse_purge_interval(text).unwrap(), Duration::from_millis(millis), "{text}");
    }
    for text in ["", "h", "1.5", "1w", "1 # daily", "é", "9223372036854775807d"] {
        assert!(matches!(parse_purge_interval(text), Err(Error::BadInterval)), "{text}");
    }
}
