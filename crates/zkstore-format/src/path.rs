//! Node paths, as bytes.
//!
//! Clients call the root `/`. Snapshots and digests call it the empty string: its *stored* form.

/// The node that holds an ensemble's membership.
pub const CONFIG: &[u8] = b"/zookeeper/config";
/// The root of the quota settings.
pub const QUOTA: &[u8] = b"/zookeeper/quota";
/// The name of the node that holds a quota.
pub const QUOTA_LIMITS: &[u8] = b"zookeeper_limits";
/// The name of the node that says how much of a quota is used.
pub const QUOTA_STATS: &[u8] = b"zookeeper_stats";
/// The root of ZooKeeper's own nodes.
pub const SYSTEM: &[u8] = b"/zookeeper";

/// The path as snapshots and digests have it: the root is empty.
#[inline]
pub fn stored(path: &[u8]) -> &[u8] {
    // An empty literal points at no memory, and comparing with it can stall `memcmp` for 100 ns.
    if path == b"/" { &path[..0] } else { path }
}

/// The path as clients have it: the root is `/`.
#[inline]
pub fn shown(path: &[u8]) -> &[u8] {
    if path.is_empty() { b"/" } else { path }
}

/// Splits a path into its parent's stored path and its last name. The root has neither.
#[inline]
pub fn split(path: &[u8]) -> Option<(&[u8], &[u8])> {
    let slash = memchr::memrchr(b'/', stored(path))?;
    Some((&path[..slash], &path[slash + 1..]))
}

/// The stored paths of its ancestors, from its parent up to the root.
#[inline]
pub fn ancestors(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    let parent = |path| split(path).map(|(parent, _)| parent);
    std::iter::successors(parent(path), move |&path| parent(path))
}

/// Whether `path` is `root` or lies below it.
#[inline]
pub fn is_within(path: &[u8], root: &[u8]) -> bool {
    matches!(path.strip_prefix(stored(root)), Some([] | [b'/', ..]))
}

/// Whether it is the root or one of ZooKeeper's own three nodes, which cannot be deleted.
pub fn is_builtin(path: &[u8]) -> bool {
    [b"", SYSTEM, QUOTA, CONFIG].contains(&stored(path))
}

/// Whether only transactions change this node, so that its zxids and times are those of the history.
///
/// That holds for every node but [`CONFIG`]. Each member rewrites that one by itself, by its own clock,
/// whenever it joins a leader.
#[inline]
pub fn is_logged(path: &[u8]) -> bool {
    path != CONFIG
}

/// What comes before the ten digits that a server adds to a sequential node, if it ends in such.
#[inline]
pub fn before_sequence_number(path: &[u8]) -> Option<&[u8]> {
    let (stem, digits) = path.split_last_chunk::<10>()?;
    digits.iter().all(u8::is_ascii_digit).then_some(stem)
}

/// For a node below [`QUOTA`]: the subtree that its parent stands for, and its own name.
#[inline(always)]
pub fn split_quota(path: &[u8]) -> Option<(&[u8], &[u8])> {
    // Replay asks this of every change, and nearly none is such.
    #[cold]
    fn split_below(below: &[u8]) -> Option<(&[u8], &[u8])> {
        split(below).filter(|_| below.starts_with(b"/"))
    }
    path.strip_prefix(QUOTA).and_then(split_below)
}

/// Checks a path by ZooKeeper's rules for clients, and says which one it breaks.
pub fn validate(path: &[u8]) -> Result<(), &'static str> {
    if is_plain(path) { Ok(()) } else { check_each_rule(path) }
}

fn check_each_rule(path: &[u8]) -> Result<(), &'static str> {
    let text = str::from_utf8(path).map_err(|_| "a path must be UTF-8")?;
    let names = text.strip_prefix('/').ok_or("a path must start with /")?;
    if names.is_empty() {
        return Ok(());
    }
    if names.ends_with('/') {
        return Err("a path must not end with /");
    }
    for name in names.split('/') {
        match name {
            "" => return Err("a path must not have an empty name"),
            "." | ".." => return Err("a path must not be relative"),
            _ => {}
        }
    }
    // Java sees a character beyond U+FFFF as two surrogates, which it forbids.
    let forbidden = |c: char| c.is_control() || matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{fff0}'..);
    if names.contains(forbidden) {
        return Err("a path must not have control, private-use or supplementary characters");
    }
    Ok(())
}

/// Whether it is printable ASCII, and no name is empty or starts with a dot. Nearly every path is.
#[inline]
fn is_plain(path: &[u8]) -> bool {
    // Folding has no early exit, so it is vectorised.
    let is_odd = |&[before, byte]: &[u8; 2]| {
        !(b' '..=b'~').contains(&byte) | ((before == b'/') & ((byte == b'/') | (byte == b'.')))
    };
    path.starts_with(b"/")
        && !path.ends_with(b"/")
        && !path.array_windows().fold(false, |any, pair| any | is_odd(pair))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_plain_path_passes_the_full_rules() {
        const BYTES: &[u8] = b"/.a ~\x1f\x7f\xc3";
        for number in 0..BYTES.len().pow(5) {
            let byte = |place: u32| BYTES[number / BYTES.len().pow(place) % BYTES.len()];
            let path: Vec<u8> = (0..5).map(byte).collect();
            for path in (0..=5).map(|len| &path[..len]) {
                assert!(
                    !is_plain(path) || check_each_rule(path).is_ok(),
                    "{}",
                    path.escape_ascii()
                );
            }
        }
    }
}
