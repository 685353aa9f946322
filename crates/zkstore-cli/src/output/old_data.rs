//! Where a server's old data goes when it is replaced.

use std::path::PathBuf;

use anyhow::Result;
use zkstore::format::Printable;

use super::{Object, Output};

pub(crate) fn print(
    folders: &[(PathBuf, PathBuf)],
    is_applied: bool,
    out: &mut Output,
) -> Result<()> {
    folders.iter().try_for_each(|(folder, kept)| {
        let verb = if is_applied { "Kept" } else { "Will keep" };
        out.line(format_args!(
            "{verb} the old {} as {}",
            Printable::path(folder),
            Printable::path(kept)
        ))
    })
}

pub(crate) fn add_keys(folders: &[(PathBuf, PathBuf)], is_applied: bool, line: &mut Object<'_>) {
    line.boolean("applied", is_applied).objects("old", folders, |object, (folder, kept)| {
        object.file("folder", folder.as_path()).file("kept_as", kept.as_path());
    });
}
