//! Users' paths, values and ACLs, shown safely to people.

use std::fmt;

use zkstore::format::{Acl, AclEntry, Lifetime};

use super::human::{Size, TimeSpan};
use zkstore::format::text::{Push, all_bytes, to_string};

/// Longer values are cut to this many bytes.
const SHORT_TEXT: usize = 60;
const SHORT_BINARY: usize = 8;

/// A path or a name.
pub(crate) fn safe(bytes: &[u8]) -> impl fmt::Display {
    to_string(|line| _ = line.safe(bytes))
}

/// A node's data in single quotes, which spare JSON any escapes. Unless it is wanted in `full`, a
/// long one is cut and a binary one shows its first bytes in hex.
pub(super) fn push_value(line: &mut Vec<u8>, data: Option<&[u8]>, full: bool) {
    let Some(data) = data else {
        line.text("null");
        return;
    };
    let shown = match full {
        true => Some(data.len()),
        false if all_bytes(data, |byte| matches!(byte, 1..=127)) => {
            Some(data.len().min(SHORT_TEXT))
        }
        false if data.contains(&0) => None,
        false => str::from_utf8(data).ok().map(|text| text.floor_char_boundary(SHORT_TEXT)),
    };
    let size = Size(data.len() as u64);
    let Some(shown) = shown else {
        line.text("<binary ");
        data.iter().take(SHORT_BINARY).for_each(|b| _ = line.display(format_args!("{b:02x}")));
        line.text(if data.len() > SHORT_BINARY { "..., " } else { ", " }).display(size).text(">");
        return;
    };
    if all_bytes(&data[..shown], |byte| byte != b'\'') {
        line.text("'").safe(&data[..shown]);
    } else {
        for (index, piece) in data[..shown].split(|&byte| byte == b'\'').enumerate() {
            line.text(if index == 0 { "'" } else { "\\'" }).safe(piece);
        }
    }
    line.text("'");
    if shown < data.len() {
        match data.len() {
            // `Size` would take longer than all the rest of the line.
            len @ ..1024 => line.text("... (").number(len).text(" B)"),
            _ => line.text("... (").display(size).text(")"),
        };
    }
}

/// An ACL as `setAcl` takes it in `zkCli`, such as `world:anyone:cdrwa`.
pub(crate) fn acl(acl: Option<Acl<'_>>) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let Some(acl) = acl else { return f.write_str("unknown") };
        if acl.iter().len() == 0 {
            return f.write_str(if acl.is_null() { "null" } else { "none" });
        }
        for (index, entry) in acl.iter().enumerate() {
            let [scheme, id] = [entry.scheme, entry.id].map(|part| safe(part.unwrap_or_default()));
            write!(f, "{}{scheme}:{id}:", if index == 0 { "" } else { "," })?;
            let mut granted = AclEntry::LETTERS.iter().filter(|(bit, _)| entry.perms & bit != 0);
            granted.try_for_each(|(_, letter)| write!(f, "{letter}"))?;
        }
        Ok(())
    })
}

pub(crate) fn lifetime_name(lifetime: Lifetime) -> &'static str {
    match lifetime {
        Lifetime::Ephemeral(_) => "ephemeral",
        Lifetime::Container => "container",
        Lifetime::Ttl { .. } => "ttl",
        _ => "persistent",
    }
}

/// Its name, with the time to live if it has one.
pub(crate) fn lifetime(lifetime: Lifetime) -> impl fmt::Display {
    fmt::from_fn(move |f| match lifetime {
        Lifetime::Ttl { millis } => write!(f, "ttl {}", TimeSpan(millis)),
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
