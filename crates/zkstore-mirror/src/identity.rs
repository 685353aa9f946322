//! The id by which leaders know a mirror. They keep metrics for each id until they stop.

use std::io;
use std::path::Path;
use std::time::SystemTime;

/// Never a member's id, since a leader counts votes by id.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ObserverId(u64);

impl ObserverId {
    /// It follows from which file the directory's marker is. So a copy of the directory has another,
    /// a full disk does not change it, and there is nothing that an edit could set.
    pub(crate) fn of_marker(path: &Path) -> Result<ObserverId, zkstore_fs::Error> {
        let marker = path.metadata().map_err(zkstore_fs::Error::io("read", path))?;
        let nanos = |time: io::Result<SystemTime>| {
            let age = time.ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
            age.unwrap_or_default().as_nanos() as u64
        };
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(&marker);
        #[cfg(not(unix))]
        let inode = 0;
        let mix = |sum: u64, part: u64| fastrand::Rng::with_seed(sum ^ part).u64(..);
        Ok(ObserverId(
            [inode, nanos(marker.created()), nanos(marker.modified())].into_iter().fold(0, mix),
        ))
    }

    /// Far below the small negative ids that a leader gives to observers that have none.
    pub(crate) fn number(self) -> i64 {
        i64::MIN + (self.0 >> 2) as i64
    }
}
