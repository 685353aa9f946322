//! Whether the server's user may use its folders and files, going by their owners and modes.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use zkstore_format::Printable;
use zkstore_fs::{EpochFile, Layout};

use crate::{Code, Error, Finding, Severity};

const ROOT: u32 = 0;
const READ: u32 = 0o4;
const WRITE: u32 = 0o2;
const ENTER: u32 = 0o1;

struct User {
    id: u32,
    name: String,
    groups: Vec<u32>,
}

/// What the packages of ZooKeeper call its user.
const USUAL_USER: &str = "zookeeper";

/// What the server's user, who may be `named`, is not allowed to do.
pub(crate) fn of_server(layout: &Layout, named: Option<&str>) -> Result<Vec<Finding>, Error> {
    let user = User::find(named, &things_in(layout))?;
    let mut found =
        Vec::from_iter(layout.folders().filter_map(|folder| judge_folder(folder, &user)));
    if found.is_empty() {
        found.extend(judge_entry(layout, &user));
    }
    // One stands for all, since the cure is the same.
    let unreadable = files_of(layout).into_iter().find(|file| !user.may(READ, file));
    found.extend(unreadable.map(|file| user.is_denied("read it", &file, "(Permission denied)")));
    Ok(found)
}

/// What would keep that user from new data too.
pub(crate) fn beside_the_data(
    layout: &Layout,
    named: Option<&str>,
) -> Result<Option<Finding>, Error> {
    let user = User::find(named, &things_in(layout))?;
    let myid = layout.myid().filter(|file| !user.may(READ, file));
    let myid = myid.map(|file| user.is_denied("read it", &file, "(Permission denied)"));
    Ok(judge_entry(layout, &user).or(myid))
}

/// Nothing says who the server is, but people often ask as its user.
pub(crate) fn of_this_user(layout: &Layout) -> Option<Finding> {
    let user = User::with_id(
        uzers::get_effective_uid(),
        &things_in(layout),
        Some(uzers::get_effective_gid()),
    );
    let finding = layout.folders().find_map(|folder| judge_folder(folder, &user))?;
    let message = format!(
        "this user, {}, may not write in it, so a server that runs as this user does not start",
        user.name
    );
    Some(Finding { severity: Severity::Warning, message, ..finding })
}

/// The user and the group that new data in `layout` should have, if anything says.
pub(crate) fn future_owner(
    layout: &Layout,
    named: Option<&str>,
) -> Result<Option<(u32, u32)>, Error> {
    let things = things_in(layout);
    let user = User::find(named, &things)?;
    let has_run = layout.list().is_ok_and(|files| !files.is_empty());
    if named.is_none() && user.id == ROOT && !has_run {
        return Ok(
            uzers::get_user_by_name(USUAL_USER).map(|user| (user.uid(), user.primary_group_id()))
        );
    }
    let seen = things.iter().rfind(|thing| thing.uid() == user.id).map(Metadata::gid);
    let listed = || uzers::get_user_by_uid(user.id).map(|user| user.primary_group_id());
    Ok(Some((user.id, seen.or_else(listed).unwrap_or(user.id))))
}

fn files_of(layout: &Layout) -> Vec<PathBuf> {
    let listing = layout.list().unwrap_or_default();
    let data = listing.snapshots.into_iter().chain(listing.logs).map(|file| file.path);
    let epochs = EpochFile::BOTH.map(|file| file.path(layout));
    layout.myid().into_iter().chain(data).chain(epochs).collect()
}

/// The server's folders and files, the outermost first.
fn things_in(layout: &Layout) -> Vec<Metadata> {
    let folders = layout.folders().filter_map(Path::parent).chain(layout.folders());
    let paths = folders.map(Path::to_owned).chain(files_of(layout));
    paths.filter_map(|path| path.metadata().ok()).collect()
}

/// The folders further up are not judged, since a server in a container has others there.
fn judge_entry(layout: &Layout, user: &User) -> Option<Finding> {
    let shut = layout.folders().filter_map(Path::parent).find(|dir| !user.may(ENTER, dir))?;
    Some(user.is_denied("enter it", shut, "Unable to create data directory"))
}

fn judge_folder(folder: &Path, user: &User) -> Option<Finding> {
    if folder.exists() {
        let says = "Cannot write to data directory";
        return (!user.may(READ | WRITE | ENTER, folder))
            .then(|| user.is_denied("write in it", folder, says));
    }
    let above = folder.ancestors().find(|dir| dir.exists())?;
    let what = format!("create {} in it", Printable::path(folder.strip_prefix(above).ok()?));
    (!user.may(WRITE | ENTER, above))
        .then(|| user.is_denied(&what, above, "Unable to create data directory"))
}

impl User {
    fn find(named: Option<&str>, things: &[Metadata]) -> Result<User, Error> {
        let id = match named {
            Some(name) => (name.parse().ok())
                .or_else(|| uzers::get_user_by_name(name).map(|user| user.uid()))
                .ok_or_else(|| Error::NoSuchUser { name: name.to_owned() })?,
            None => things.iter().map(Metadata::uid).find(|&id| id != ROOT).unwrap_or(ROOT),
        };
        Ok(User::with_id(id, things, None))
    }

    fn with_id(id: u32, things: &[Metadata], group: Option<u32>) -> User {
        let known = uzers::get_user_by_uid(id);
        let listed =
            known.iter().filter_map(uzers::User::groups).flatten().map(|group| group.gid());
        // A container's user is in no list, but its own files show its group.
        let seen = things.iter().filter(|thing| thing.uid() == id).map(Metadata::gid);
        let name = known.as_ref().map(|user| Printable(user.name().as_encoded_bytes()).to_string());
        User {
            id,
            name: name.unwrap_or(id.to_string()),
            groups: listed.chain(seen).chain(group).collect(),
        }
    }

    /// What is not there, or cannot be looked at, is not judged.
    fn may(&self, wanted: u32, path: &Path) -> bool {
        let Ok(thing) = path.metadata() else { return true };
        let granted = match (thing.uid() == self.id, self.groups.contains(&thing.gid())) {
            (true, _) => thing.mode() >> 6,
            (_, true) => thing.mode() >> 3,
            _ => thing.mode(),
        };
        self.id == ROOT || granted & wanted == wanted
    }

    fn is_denied(&self, what: &str, path: &Path, server_says: &str) -> Finding {
        let message = format!("the server's user, {}, may not {what}", self.name);
        Finding::new(Severity::Error, Code::AccessDenied, message)
            .at(path, None)
            .server_says(server_says)
    }
}
