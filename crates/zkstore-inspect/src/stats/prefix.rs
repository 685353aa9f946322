/// The digits that a server appends to the name of a sequential node.
const SEQUENCE_DIGITS: usize = 10;

/// Puts the first `depth` levels of `path` in `out`, with `*` for a sequence number at their end.
pub(super) fn cut(path: &[u8], depth: usize, out: &mut Vec<u8>) {
    let mut slashes = (0..path.len()).filter(|&at| path[at] == b'/');
    let prefix = &path[..slashes.nth(depth).unwrap_or(path.len())];
    out.clear();
    match prefix.split_last_chunk::<SEQUENCE_DIGITS>() {
        Some((stem, digits)) if digits.iter().all(u8::is_ascii_digit) => {
            out.extend_from_slice(stem);
            out.push(b'*');
        }
        _ => out.extend_from_slice(zkstore_format::path::shown(prefix)),
    }
}
