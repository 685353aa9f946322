//! Settings from the environment. Where several names are usual, the first that is set holds.

use std::fs::File;

use reqwest::Url;
use zkstore_format::Printable;

use crate::Error;

/// The values go into headers, where the client takes no control character.
pub(super) fn variable(names: &[&str]) -> Result<Option<String>, Error> {
    for name in names {
        let value = std::env::var_os(name).unwrap_or_default();
        match value.to_str().map(str::trim) {
            Some("") => {}
            Some(text) if text.chars().all(|letter| letter.is_ascii_graphic() || letter == ' ') => {
                return Ok(Some(text.to_owned()));
            }
            _ => {
                return Err(Error::BadSetting(format!(
                    "{name} has a character that is not plain ASCII"
                )));
            }
        }
    }
    Ok(None)
}

/// One that must be set, since the `other` is.
#[cfg(any(feature = "s3", feature = "azure"))]
pub(super) fn required(names: &[&str], other: &str) -> Result<String, Error> {
    let message = || format!("{other} is set, but {} is not set", names[0]);
    variable(names)?
        .ok_or_else(|| Error::Refused { why: crate::Refusal::NoCredentials, message: message() })
}

/// The path of a file that can be read.
pub(super) fn file(names: &[&str]) -> Result<Option<String>, Error> {
    let set = |name: &&str| {
        Some((name.to_string(), std::env::var(name).ok().filter(|it| !it.is_empty())?))
    };
    let Some((name, path)) = names.iter().find_map(set) else { return Ok(None) };
    // People put the secret itself where its file belongs.
    let shown = if path.starts_with('/') { &path } else { "the file" };
    let unreadable = |cause| {
        Error::BadSetting(format!(
            "cannot read {}, which {name} names: {cause}",
            Printable(shown.as_bytes())
        ))
    };
    File::open(&path).map_err(unreadable)?;
    Ok(Some(path))
}

pub(super) fn endpoint(names: &[&str]) -> Result<Option<String>, Error> {
    for name in names {
        if let Some(text) = variable(&[name])? {
            return parse_endpoint(&text, name).map(Some);
        }
    }
    Ok(None)
}

/// It has no slash at its end. `name` is that of the setting.
pub(super) fn parse_endpoint(text: &str, name: &str) -> Result<String, Error> {
    let is_usable = |url: &Url| {
        ["http", "https"].contains(&url.scheme())
            && url.username().is_empty()
            && url.password().is_none()
            && url.as_str().parse::<::http::Uri>().is_ok()
    };
    let why = || format!("{name} must be like https://host:9000, with no user or password");
    let url = text.parse().ok().filter(is_usable).ok_or_else(|| Error::BadSetting(why()))?;
    Ok(url.as_str().trim_end_matches('/').to_owned())
}
