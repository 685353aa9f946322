use std::ops::RangeInclusive;

use zkstore_format::Zxid;
use zkstore_fs::Listing;
use zkstore_log::LogReader;
use zkstore_restore::{Options, Recovery, Source};

use crate::{Error, Mark};

/// The runs of logged transactions after each of which the state can be restored, oldest first.
///
/// A run starts where a sound snapshot stops being fuzzy, and ends where the logs break or end.
/// This builds no tree, so a digest mismatch within a run goes unseen.
pub fn restorable_ranges(
    source: &Source,
    options: &Options,
) -> Result<Vec<RangeInclusive<Mark>>, Error> {
    let listing = source.list()?;
    let mut ranges = Vec::new();
    if starts_history(&listing, options) {
        ranges.extend(run_from(&listing, Zxid::ZERO, Zxid::ZERO, options));
    }
    for snapshot in &listing.snapshots {
        if ranges.last().is_some_and(|range| snapshot.zxid <= range.end().zxid) {
            continue;
        }
        let limits = options.read_options().limits;
        if let Ok(summary) = zkstore_snapshot::verify(&snapshot.path, limits) {
            ranges.extend(run_from(&listing, summary.zxid, summary.reach, options));
        }
    }
    Ok(ranges)
}

/// Whether the first transaction can be restored with no snapshot.
fn starts_history(listing: &Listing, options: &Options) -> bool {
    listing.logs.first().is_some_and(|first| {
        let options = options.at(first.zxid).recovery(Recovery::TolerateTornTail);
        let alone = Listing::new(Vec::new(), vec![first.clone()]);
        zkstore_restore::restore(&alone, &options, &mut ()).is_ok()
    })
}

fn run_from(
    listing: &Listing,
    base: Zxid,
    reach: Zxid,
    options: &Options,
) -> Option<RangeInclusive<Mark>> {
    let (mut first, mut last) = (None, None);
    for block in LogReader::new(listing, base, options.read_options()).map_while(Result::ok) {
        for record in block.records().filter(|record| record.zxid() >= reach) {
            last = Some(Mark::from(&record.header));
            first = first.or(last);
        }
    }
    Some(first?..=last?)
}
