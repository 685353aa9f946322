use std::path::{Path, PathBuf};

use zkstore_format::{Limits, Zxid};
use zkstore_fs::{DataFile, Layout};

use crate::{Inventory, LogFile, Release, SnapshotFile};

/// A file that is no data, though its name starts with `log.` or `snapshot.`.
#[derive(Debug, Clone)]
pub(crate) struct Stray {
    pub(crate) path: PathBuf,
    pub(crate) posing: Posing,
    /// The latest transaction that it shows, whatever a server takes it for.
    pub(crate) last_zxid: Option<Zxid>,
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
        let file = DataFile::new(path, zxid.map_or(Zxid::ZERO, Zxid));
        let (last_zxid, content) = if is_log {
            let log = LogFile::read(&file, limits);
            (log.last_zxid(), Posing::Log(log))
        } else {
            let snapshot = SnapshotFile::read(&file, limits);
            (snapshot.summary().map(|summary| summary.reach), Posing::Snapshot(snapshot))
        };
        let posing = match zxid {
            _ if layout.is_split() && path.parent() != Some(home) => Posing::Misplaced,
            Some(_) => content,
            None => Posing::Nothing,
        };
        Some(Stray { path: path.to_owned(), posing, last_zxid, has_suffix: parts.next().is_some() })
    }

    pub(crate) fn is_seen_by(&self, release: Release) -> bool {
        !self.has_suffix || release.reads_suffixed_names()
    }
}

impl Inventory {
    /// The strays that show a later transaction than the data files hold, each with its latest.
    pub(crate) fn newer_strays(&self) -> impl Iterator<Item = (&Path, Zxid)> {
        let known = self.logs.iter().filter_map(LogFile::last_zxid).fold(self.covered(), Zxid::max);
        let dated = self.strays.iter().filter_map(|stray| Some((&*stray.path, stray.last_zxid?)));
        dated.filter(move |&(_, zxid)| zxid > known)
    }
}
