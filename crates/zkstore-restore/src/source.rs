use std::path::{Path, PathBuf};

use zkstore_format::{Zxid, snapshot_zxid};
use zkstore_fs::{DataFile, Layout, Listing};
use zkstore_log::first_logged_zxid;
use zkstore_tree::Selection;

use crate::RemoteFiles;
use crate::digests::Digests;
use crate::load::load;
use crate::restore::{accept, restore};
use crate::{Error, ErrorKind, Listener, Note, Options, Restored, doubts, live};

/// Something that holds a state or a history.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::From)]
#[non_exhaustive]
pub enum Source {
    /// A data directory.
    #[from]
    Directory(Layout),
    /// One snapshot. If it is fuzzy, its state is [incomplete](crate::Certainty::Incomplete).
    Snapshot(PathBuf),
    /// One log.
    Log(DataFile),
    /// A history that is kept elsewhere, as in an archive.
    Remote(RemoteFiles),
}

impl Source {
    /// Finds out what `path` is: a directory as for [`Layout::discover`], or a snapshot, a log or a
    /// `zoo.cfg`, known by its content. `log_dir` does not matter for a snapshot or a log.
    pub fn open(path: &Path, log_dir: Option<&Path>) -> Result<Source, Error> {
        if !path.exists() || path.is_dir() {
            return Ok(Source::Directory(Layout::discover(path, log_dir)?));
        }
        if zkstore_snapshot::is_snapshot(path)? {
            return Ok(Source::Snapshot(path.to_owned()));
        }
        if zkstore_log::is_log(path)? {
            return Ok(Source::Log(DataFile::new(
                path,
                first_logged_zxid(path)?.unwrap_or(Zxid(1)),
            )));
        }
        let config = crate::zoo_cfg_at(path)?;
        let config = config.ok_or_else(|| zkstore_fs::Error::NotZooKeeper(path.to_owned()))?;
        Ok(Source::Directory(config.layout(log_dir)?))
    }

    /// Its folders, if it is a directory.
    pub fn layout(&self) -> Option<&Layout> {
        if let Source::Directory(layout) = self { Some(layout) } else { None }
    }

    /// Whether it is only one file, and so cannot tell how far history went.
    pub fn is_one_file(&self) -> bool {
        matches!(self, Source::Snapshot(_) | Source::Log(_))
    }

    /// Its data files as they are now. A lone snapshot has none to replay, and lists nothing.
    pub fn list(&self) -> Result<Listing, Error> {
        Ok(match self {
            Source::Directory(layout) => layout.list()?,
            Source::Remote(files) => Listing::clone(&files.listing),
            Source::Snapshot(_) => Listing::default(),
            Source::Log(log) => Listing::new(Vec::new(), vec![log.clone()]),
        })
    }

    /// Restores its state. It is safe beside a server that is writing, or a purge.
    pub fn restore(&self, options: &Options) -> Result<Restored, Error> {
        self.restore_with(options, &mut ())
    }

    /// Like [`Source::restore`], with the same checks, but the tree need hold no more than `selection` and
    /// what the logs touch. That is quicker, and its memory does not grow with the other nodes.
    pub fn restore_only(
        &self,
        mut selection: Selection,
        options: &Options,
    ) -> Result<Restored, Error> {
        self.restore_with(options, &mut selection)
    }

    /// Like [`Source::restore`], telling `listener` of each step.
    pub fn restore_with(
        &self,
        options: &Options,
        listener: &mut dyn Listener,
    ) -> Result<Restored, Error> {
        match self {
            Source::Directory(layout) => live::restore_directory(layout, options, listener),
            Source::Remote(files) => files.restore(options, listener),
            Source::Snapshot(path) => lone_snapshot(path, options, listener),
            Source::Log(_) => restore(&self.list()?, options, listener),
        }
    }
}

fn lone_snapshot(
    path: &Path,
    options: &Options,
    listener: &mut dyn Listener,
) -> Result<Restored, Error> {
    let Restored { mut tree, mut report } =
        load(&DataFile::new(path, Zxid::ZERO), listener.selection(), options, listener)?;
    let reach = report.reach();
    Digests::new(&report, true).check_trailer(&mut tree, &mut report);
    // With no name to say where it began, only its digest can show that it is not fuzzy.
    let is_named = snapshot_zxid(path).is_some();
    let is_exact =
        reach == tree.zxid() && (is_named || report.digests_verified > 0 || reach == Zxid::ZERO);
    if let Some(target) = options.target.filter(|&target| !is_exact || target != reach) {
        return Err(ErrorKind::NeedsLogs(target).into());
    }
    match is_exact {
        true => report.notes.extend(doubts::about_snapshot_alone(&tree, &report)),
        false => report.notes.push(Note::Fuzzy(reach)),
    }
    accept(Restored { tree, report }, options)
}
