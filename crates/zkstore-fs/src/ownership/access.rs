//! Who can read a file on Unix, and giving a new one its owner and mode.

use std::fs::{self, Metadata};
use std::path::Path;

pub(crate) const OWNER: u32 = 0o7700;
const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;

/// An owner, a group and a mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Access {
    pub(crate) user: u32,
    pub(crate) group: u32,
    pub(crate) mode: u32,
}

impl Access {
    pub(crate) fn of(path: &Path) -> Option<Access> {
        let mut access = describe(&fs::metadata(path).ok()?)?;
        // With an access control list, these bits say only what the most favoured user may do.
        if crate::sys::has_access_list(path) {
            access.mode = access.without_group_rights();
        }
        Some(access)
    }

    /// The bits of a mode that may stay, so that only those of `group`, and those others, get at a
    /// copy who can read the file at `path`. Each folder on the way to it counts.
    pub(crate) fn allowed_by(path: &Path, group: u32) -> u32 {
        let Ok(path) = path.canonicalize() else { return OWNER };
        let needs = [0o4].into_iter().chain(std::iter::repeat(0o1));
        let admits = |(step, needed): (&Path, u32)| match Access::of(step) {
            Some(step) if step.mode & needed << 3 == 0 => OWNER,
            Some(step) if step.mode & needed != 0 => OWNER | GROUP | OTHERS,
            Some(step) if step.group == group => OWNER | GROUP,
            _ => OWNER,
        };
        path.ancestors().zip(needs).map(admits).fold(!0, |allowed, step| allowed & step)
    }

    pub(crate) fn masked(self, allowed: u32) -> Access {
        Access { mode: self.mode & allowed, ..self }
    }

    /// Its mode, in which the group may do only what the others may.
    pub(crate) fn without_group_rights(self) -> u32 {
        self.mode & (!GROUP | (self.mode & OTHERS) << 3)
    }

    pub(crate) fn is_public(self) -> bool {
        self.mode & 0o004 != 0
    }

    /// Does what this process may. The mode comes last, so that no other group ever has its rights.
    #[cfg(unix)]
    pub(crate) fn give(self, path: &Path) -> Option<()> {
        use std::os::unix::fs::{PermissionsExt, fchown};

        use crate::identity::identity_of;
        // The folder may be another user's already, so a link in it must not be followed.
        let wanted = identity_of(&path.symlink_metadata().ok().filter(|it| !it.is_symlink())?)?;
        let file = fs::File::open(path).ok()?;
        identity_of(&file.metadata().ok()?).filter(|&found| found == wanted)?;

        let has_group = fchown(&file, Some(self.user), Some(self.group))
            .or_else(|_| fchown(&file, None, Some(self.group)))
            .is_ok();
        // The group that it has instead were only others to the source.
        let mode = if has_group { self.mode } else { self.without_group_rights() };
        file.set_permissions(fs::Permissions::from_mode(mode)).ok()
    }

    #[cfg(not(unix))]
    pub(crate) fn give(self, _: &Path) -> Option<()> {
        None
    }
}

#[cfg(unix)]
fn describe(metadata: &Metadata) -> Option<Access> {
    use std::os::unix::fs::MetadataExt;
    Some(Access { user: metadata.uid(), group: metadata.gid(), mode: metadata.mode() & 0o3777 })
}

#[cfg(not(unix))]
fn describe(_: &Metadata) -> Option<Access> {
    None
}
