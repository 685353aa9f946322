//! Telling a misspelt key from one that is merely another.

/// What `key` should be, if it is a slip for `known`. That may be a prefix for numbered keys.
pub(crate) fn correction(key: &str, known: &str) -> Option<String> {
    if !known.ends_with('.') {
        return is_near_miss(key, known).then(|| known.to_owned());
    }
    let word = key.trim_end_matches(|c: char| c.is_ascii_digit());
    let number = &key[word.len()..];
    (!number.is_empty() && is_near_miss(word, known)).then(|| format!("{known}{number}"))
}

/// Whether `key` is not `wanted`, but was probably meant to be.
fn is_near_miss(key: &str, wanted: &str) -> bool {
    let last_part = |key: &str| letters(key.rsplit('.').next().unwrap_or(key));
    // Many keys end in a plain word, such as "enabled". Only a compound is likely to be unique.
    let has_unique_end =
        wanted.rsplit('.').next().is_some_and(|end| end.contains(char::is_uppercase));
    let (typed, meant) = (letters(key), letters(wanted));
    key != wanted
        && (sorted(&typed) == sorted(&meant)
            || is_one_edit(&typed, &meant)
            || key.strip_prefix("zookeeper.") == Some(wanted)
            || (has_unique_end && last_part(key) == last_part(wanted)))
}

/// Without case, punctuation and invisible characters.
fn letters(key: &str) -> Vec<u8> {
    key.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase()).collect()
}

fn sorted(letters: &[u8]) -> Vec<u8> {
    let mut letters = letters.to_vec();
    letters.sort_unstable();
    letters
}

fn is_one_edit(a: &[u8], b: &[u8]) -> bool {
    let start = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[start..], &b[start..]);
    let end = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
    a.len().max(b.len()) - end <= 1
}

#[cfg(test)]
mod tests {
    use super::{correction, is_near_miss};

    #[test]
    fn a_numbered_key_keeps_its_number() {
        for key in ["sever.12", "Server.12", "server12", "server_12"] {
            assert_eq!(correction(key, "server.").as_deref(), Some("server.12"));
        }
        assert_eq!(correction("servers", "server."), None);
    }

    #[test]
    fn slips_are_told_from_other_keys() {
        for key in
            ["dataDirLog", "datalogdir", "data_log_dir", "dataLogsDir", "zookeeper.dataLogDir"]
        {
            assert!(is_near_miss(key, "dataLogDir"), "{key}");
        }
        assert!(is_near_miss("snapRetainCount", "autopurge.snapRetainCount"));
        assert!(is_near_miss("zookeeper.digest.enabled", "digest.enabled"));
        assert!(!is_near_miss("audit.enabled", "digest.enabled"));
        for key in ["dataLogDir", "dataDir", "clientPort", "server.1", ""] {
            assert!(!is_near_miss(key, "dataLogDir"), "{key}");
        }
    }
}
