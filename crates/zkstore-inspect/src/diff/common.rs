use zkstore_format::Zxid;
use zkstore_log::{Event, Segment};
use zkstore_restore::{Options, Source};

use crate::Error;

/// Each round steps back over one place where histories part. Real ones have very few.
const MOST_ROUNDS: usize = 64;

/// The latest zxid that every source has been at, if there is one.
///
/// That need not be where the shortest ends: a member may have logged proposals that the others
/// never saw. Zxid 0, which any two histories share, counts only if none has more.
pub fn latest_common_zxid(sources: &[Source], options: &Options) -> Result<Option<Zxid>, Error> {
    let mut limit = Zxid(u64::MAX);
    for round in 0..MOST_ROUNDS {
        let latest = sources.iter().map(|source| latest_up_to(source, limit, options));
        let latest: Vec<Option<Zxid>> = latest.collect::<Result<_, _>>()?;
        let Some(&Some(least)) = latest.iter().min() else { break };
        if latest.iter().all(|&zxid| zxid == Some(least)) {
            return Ok(Some(least).filter(|&zxid| zxid > Zxid::ZERO || round == 0));
        }
        limit = least;
    }
    Ok(None)
}

/// The greatest zxid up to `limit` that a transaction or a snapshot of `source` has.
fn latest_up_to(source: &Source, limit: Zxid, options: &Options) -> Result<Option<Zxid>, Error> {
    let read = options.read_options();
    let within = |zxid: &Zxid| *zxid <= limit;
    if let Source::Snapshot(file) = source {
        return Ok(Some(zkstore_snapshot::verify(file, read.limits)?.zxid).filter(within));
    }
    let listing = source.list()?;
    let mut logged = None;
    for log in listing.logs.iter().rev().filter(|log| within(&log.zxid)) {
        for event in Segment::open(&log.path, &read)? {
            if let Event::Records(block) = event? {
                logged = logged.max(block.records().map(|r| r.zxid()).filter(within).max());
            }
        }
        if logged.is_some() {
            break;
        }
    }
    Ok(logged.max(listing.snapshots.iter().map(|snapshot| snapshot.zxid).rfind(within)))
}
