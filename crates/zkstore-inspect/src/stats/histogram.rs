use std::collections::BTreeMap;

use crate::Tally;

const MOST_BUCKETS: i64 = 16;
/// Each width is a whole multiple of the one before, so that buckets merge exactly. From 100 ms
/// these lead through 1 s, 1 min and 1 h to a day, after which widths double.
const FACTORS: [i64; 14] = [5, 2, 5, 2, 3, 2, 5, 2, 3, 2, 3, 2, 2, 2];

/// Transactions in a few equal spans of time, which widen as more come.
#[derive(Debug)]
pub struct Histogram {
    width: i64,
    widenings: usize,
    buckets: BTreeMap<i64, Tally>,
}

impl Default for Histogram {
    fn default() -> Histogram {
        Histogram { width: 100, widenings: 0, buckets: BTreeMap::new() }
    }
}

impl Histogram {
    /// The length of each span, in milliseconds.
    pub fn width(&self) -> i64 {
        self.width
    }

    /// The start of each span in milliseconds since 1970, and what fell in it, empty ones included.
    pub fn buckets(&self) -> impl Iterator<Item = (i64, Tally)> {
        self.ends().into_iter().flat_map(|(first, last)| first..=last).map(|index| {
            (
                index.saturating_mul(self.width),
                self.buckets.get(&index).copied().unwrap_or_default(),
            )
        })
    }

    pub(super) fn add(&mut self, time: i64, tally: Tally) {
        *self.buckets.entry(time.div_euclid(self.width)).or_default() += tally;
        while self.ends().is_some_and(|(first, last)| last - first >= MOST_BUCKETS) {
            let factor = FACTORS.get(self.widenings).copied().unwrap_or(2);
            (self.width, self.widenings) = (self.width * factor, self.widenings + 1);
            for (index, tally) in std::mem::take(&mut self.buckets) {
                *self.buckets.entry(index.div_euclid(factor)).or_default() += tally;
            }
        }
    }

    fn ends(&self) -> Option<(i64, i64)> {
        Some((*self.buckets.first_key_value()?.0, *self.buckets.last_key_value()?.0))
    }
}
