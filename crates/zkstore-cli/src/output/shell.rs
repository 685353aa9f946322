//! Words in a hint that a person will paste into a shell.

use zkstore::format::Printable;

/// One word that a shell reads back as these bytes.
pub(crate) fn quoted(word: impl AsRef<[u8]>) -> String {
    let word = word.as_ref();
    // Inside plain quotes, a control character would reach the terminal.
    let text = str::from_utf8(word).ok().filter(|text| !text.contains(Printable::is_unsafe));
    match text.and_then(|text| shlex::try_quote(text).ok()) {
        Some(quoted) => quoted.into_owned(),
        None => format!("$'{}'", word.escape_ascii()),
    }
}

#[cfg(all(test, unix))]
mod tests {
    #[test]
    fn a_shell_reads_back_the_same_bytes() {
        for word in [&b"ann's zk"[..], b"a#b $HOME `id` \\ !", b"\x1b[2J'\n\\", b"\xff\xc2\x9b"] {
            let quoted = super::quoted(word);
            assert!(!quoted.contains(char::is_control), "{quoted:?}");
            let mut bash = std::process::Command::new("bash");
            assert_eq!(
                bash.arg("-c").arg(format!("printf %s {quoted}")).output().unwrap().stdout,
                word
            );
        }
    }
}
