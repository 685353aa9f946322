use std::fmt;
use std::time::Duration;

/// A count and its noun, such as `1 node` or `2 nodes`.
#[doc(hidden)]
pub fn counted(count: impl fmt::Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// A duration in the largest unit that fits twice or exactly, such as `3 days` or `36 hours`.
#[doc(hidden)]
pub fn roughly(duration: Duration) -> String {
    let units = [(86_400_000, "day"), (3_600_000, "hour"), (60_000, "minute"), (1000, "second")];
    let millis = duration.as_millis();
    let (size, unit) = units
        .into_iter()
        .find(|&(size, _)| millis >= 2 * size || millis == size)
        .unwrap_or((1, "millisecond"));
    counted(millis / size, unit)
}
