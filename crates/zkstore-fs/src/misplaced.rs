use std::path::{Path, PathBuf};

use crate::{EpochFile, Error, Layout, Listing};

impl Layout {
    /// Each data file and epoch file that is in the wrong one of two folders, and the path that it should have.
    pub fn misplaced(&self) -> Result<Vec<(PathBuf, PathBuf)>, Error> {
        if !self.is_split() {
            return Ok(Vec::new());
        }
        let moved = |path: PathBuf, folder: &Path| {
            let target = folder.join(path.file_name().unwrap_or_default());
            (path, target)
        };
        let Listing { snapshots, strays, .. } = self.list_one(&self.log_dir)?;
        let is_epoch_file =
            |path: &PathBuf| EpochFile::BOTH.iter().any(|file| path.ends_with(file.name()));
        // Alone, they are no obstacle to a server.
        let epochs = Vec::from_iter(
            strays.into_iter().filter(|path| is_epoch_file(path) && !snapshots.is_empty()),
        );
        let among_logs = epochs.into_iter().chain(snapshots.into_iter().map(|file| file.path));
        let logs = self
            .list_one(&self.snapshot_dir)?
            .logs
            .into_iter()
            .map(|log| moved(log.path, &self.log_dir));
        Ok(among_logs.map(|path| moved(path, &self.snapshot_dir)).chain(logs).collect())
    }
}
