//! Users' paths, values and ACLs, shown safely to people.

use std::fmt;

use zkstore::format::{Acl, Lifetime, Printable};

use super::human::{Size, Span};

/// Longer values are cut to this many bytes.
const SHORT_TEXT: usize = 60;
const SHORT_BINARY: usize = 8;

/// The same as [`Printable`], but much quicker for the plain ASCII that nearly all paths are.
pub(crate) fn safe(bytes: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |f| match str::from_utf8(bytes) {
        Ok(text) if is_plain(bytes) => f.write_str(text),
        _ => write!(f, "{}", Printable(bytes)),
    })
}

fn is_plain(bytes: &[u8]) -> bool {
    // Folding has no early exit, so it is vectorised.
    bytes.iter().fold(true, |plain, &byte| plain & matches!(byte, b' '..=b'~') & (byte != b'\\'))
}

/// A node's data in single quotes, which spare JSON any escapes. Unless it is wanted in `full`, a
/// long one is cut and a binary one shows its first bytes in hex.
pub(crate) fn value(data: Option<&[u8]>, full: bool) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let Some(data) = data else { return f.write_str("null") };
        if full {
            return quoted(data, f);
        }
        let size = Size(data.len() as u64);
        let Some(text) = str::from_utf8(data).ok().filter(|_| !data.contains(&0)) else {
            f.write_str("<binary ")?;
            data.iter().take(SHORT_BINARY).try_for_each(|byte| write!(f, "{byte:02x}"))?;
            return write!(f, "{}, {size}>", if data.len() > SHORT_BINARY { "..." } else { "" });
        };
        let shown = text.floor_char_boundary(SHORT_TEXT);
        quoted(&data[..shown], f)?;
        if shown < data.len() { write!(f, "... ({size})") } else { Ok(()) }
    })
}

fn quoted(bytes: &[u8], f: &mut fmt::Formatter<'_>) -> fmt::Result {
    for (index, piece) in bytes.split(|&byte| byte == b'\'').enumerate() {
        f.write_str(if index == 0 { "'" } else { "\\'" })?;
        fmt::Display::fmt(&safe(piece), f)?;
    }
    f.write_str("'")
}

/// An ACL as `setAcl` takes it in `zkCli`, such as `world:anyone:cdrwa`.
pub(crate) fn acl(acl: Option<Acl<'_>>) -> impl fmt::Display {
    const PERMS: [(i32, &str); 5] = [(4, "c"), (8, "d"), (1, "r"), (2, "w"), (16, "a")];
    fmt::from_fn(move |f| {
        let Some(acl) = acl else { return f.write_str("unknown") };
        if acl.iter().len() == 0 {
            return f.write_str(if acl.is_null() { "null" } else { "none" });
        }
        for (index, entry) in acl.iter().enumerate() {
            let [scheme, id] = [entry.scheme, entry.id].map(|part| safe(part.unwrap_or_default()));
            write!(f, "{}{scheme}:{id}:", if index == 0 { "" } else { "," })?;
            let mut granted = PERMS.iter().filter(|(bit, _)| entry.perms & bit != 0);
            granted.try_for_each(|(_, letter)| f.write_str(letter))?;
        }
        Ok(())
    })
}

pub(crate) fn lifetime_name(lifetime: Lifetime) -> &'static str {
    match lifetime {
        Lifetime::Ephemeral(_) => "ephemeral",
        Lifetime::Container => "container",
        Lifetime::Ttl(_) => "ttl",
        _ => "persistent",
    }
}

/// Its name, with the time to live if it has one.
pub(crate) fn lifetime(lifetime: Lifetime) -> impl fmt::Display {
    fmt::from_fn(move |f| match lifetime {
        Lifetime::Ttl(millis) => write!(f, "ttl {}", Span(millis)),
        _ => f.write_str(lifetime_name(lifetime)),
    })
}

/// What sets a new node apart from the usual, persistent and open to all, each after a space.
pub(crate) fn traits(life: Option<Lifetime>, grants: Option<Acl<'_>>) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        if let Some(life) = life.filter(|&life| life != Lifetime::Persistent) {
            write!(f, " {}", lifetime(life))?;
        }
        match grants {
            Some(grants) if grants != Acl::OPEN => write!(f, " acl {}", acl(Some(grants))),
            _ => Ok(()),
        }
    })
}
