//! A peer's logs tell the same history, so adding them must change nothing.

use anyhow::{Result, ensure};

use super::cluster::Cluster;
use super::outcome::restore;

/// Adds each log of each peer to each member, and then all of that peer's logs, and all of everyone's.
/// A log replaces one of the same name only if it is the longer. Gives the number of directories.
pub(super) fn add_each_log(cluster: &Cluster) -> Result<usize> {
    let mut count = 0;
    for member in &cluster.members {
        let before = restore(&member.files.write()?, None).map_err(anyhow::Error::msg)?;
        let peers = cluster.members.iter().filter(|peer| peer.name != member.name);
        let of_each = Vec::from_iter(peers.map(|peer| Vec::from_iter(peer.files.logs())));
        let singles = of_each.iter().flatten().map(|log| vec![*log]);
        let everyones = (of_each.len() > 1).then(|| of_each.concat());
        for logs in singles.chain(of_each.clone()).chain(everyones) {
            let mut files = member.files.clone();
            for (name, log) in &logs {
                let kept = files.by_name.entry(name.to_string()).or_insert_with(|| (*log).clone());
                if length_of(&log.bytes) > length_of(&kept.bytes) {
                    *kept = (*log).clone();
                }
            }
            let after = restore(&files.write()?, None);
            let is_same = after.as_ref().is_ok_and(|after| {
                after.state == before.state && after.warnings.len() <= before.warnings.len()
            });
            let names = Vec::from_iter(logs.iter().map(|(name, _)| name.to_string()));
            ensure!(is_same, "{} with a peer's {names:?} gives {after:?}", member.name);
            count += 1;
        }
    }
    Ok(count)
}

fn length_of(log: &[u8]) -> usize {
    super::files::leading_records(log).count()
}
