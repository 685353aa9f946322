use std::path::{Path, PathBuf};

use zkstore_format::{Limits, Zxid};
use zkstore_fs::{DataFile, Layout};

use crate::{LogFile, Release, SnapshotFile};

/// A file that is no data, though its name starts with `log.` or `snapshot.`.
#[derive(Debug, Clone)]
pub(crate) struct Stray {
    pub(crate) path: PathBuf,
    pub(crate) posing: Posing,
    has_suffix: bool,
}

/// What a server takes a stray for.
#[derive(Debug, Clone)]
pub(crate) enum Posing {
    Log(LogFile),
    Snapshot(SnapshotFile),
    /// A file in the wrong one of two folders.
    Misplaced,
    /// A file with no zxid, which only its purge cares about.
    Nothing,
}

impl Stray {
    pub(super) fn read(path: &Path, layout: &Layout, limits: Limits) -> Option<Stray> {
        let name = path.file_name()?.to_string_lossy();
        let mut parts = name.split('.');
        let (is_log, home) = match parts.next()? {
            "log" => (true, layout.log_dir()),
            "snapshot" => (false, layout.snapshot_dir()),
            _ => return None,
        };
        let zxid = i64::from_str_radix(parts.next()?, 16).ok().and_then(|n| n.try_into().ok());
        let posing = match zxid.map(|zxid| DataFile::new(path, Zxid(zxid))) {
            _ if layout.is_split() && path.parent() != Some(home) => Posing::Misplaced,
            Some(file) if is_log => Posing::Log(LogFile::read(&file, limits)),
            Some(file) => Posing::Snapshot(SnapshotFile::read(&file, limits)),
            None => Posing::Nothing,
        };
        Some(Stray { path: path.to_owned(), posing, has_suffix: parts.next().is_some() })
    }

    pub(crate) fn is_seen_by(&self, release: Release) -> bool {
        !self.has_suffix || release.reads_suffixed_names()
    }

    /// The latest transaction that it shows.
    pub(crate) fn last_zxid(&self) -> Option<Zxid> {
        match &self.posing {
            Posing::Log(log) => log.runs.iter().map(|run| run.last).max(),
            Posing::Snapshot(snapshot) => snapshot.summary().map(|summary| summary.reach),
            Posing::Misplaced | Posing::Nothing => None,
        }
    }
}
