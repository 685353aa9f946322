//! The mirror's directory: claiming it, finding where it ends, and making way for another history.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use zkstore_db::Store;
use zkstore_format::{Zxid, path};
use zkstore_fs::{
    AtomicFile, Destination, Layout, NewDataDir, Origin, Ownership, SetAside, Takeover,
};
use zkstore_log::{LogReader, ReadOptions};
use zkstore_restore::{restore, save};
use zkstore_tree::View;

use crate::follow::ReceivedEnd;
use crate::{Error, Options};

/// It keeps a mirror out of a server's own directory.
pub(crate) const MARKER: &str = "zkstore-mirror";
const MARKER_TEXT: &str =
    "zkstore mirror writes this directory. It is an ordinary dataDir of ZooKeeper.\n";
const BEFORE_GAP: &str = "before-gap";

/// Marks the directory as a mirror's, unless it has other data.
pub(crate) fn claim(options: &Options) -> Result<(), Error> {
    let (disk, dir) = (&*options.store.disk, &options.store.data_dir);
    if dir.join(MARKER).is_file() {
        return Ok(());
    }
    match Destination::new(dir).log_dir(options.store.data_log_dir.clone()).check_vacant() {
        Err(zkstore_fs::Error::NotEmpty(path)) => return Err(Error::NotAMirror(path)),
        other => other?,
    }
    Ownership::default().create_dirs(disk, dir)?;
    Ok(AtomicFile::put(disk, &dir.join(MARKER), Ownership::of_owner(dir), MARKER_TEXT.as_bytes())?)
}

pub(crate) fn position(store: &Store, options: &Options) -> ReceivedEnd {
    let zxid = store.last_logged_zxid();
    let config = store.get(path::CONFIG).and_then(|node| node.data).unwrap_or_default();
    let mut end = ReceivedEnd { config, ..ReceivedEnd::default() };
    end.move_to(zxid, zxid.and_then(|zxid| logged(zxid, options)));
    end
}

/// Without it the mirror asks for the leader's tree, so a failure here loses nothing.
fn logged(zxid: Zxid, options: &Options) -> Option<Vec<u8>> {
    let reading = ReadOptions::default().limits(options.store.limits);
    let mut blocks = LogReader::new(&options.store.layout().list().ok()?, zxid.previous(), reading)
        .map_while(Result::ok);
    blocks.find_map(|block| {
        Some(block.records().find(|record| record.zxid() == zxid)?.frame.payload.to_vec())
    })
}

/// Moves all data of a stopped mirror to a folder under `set-aside`, so that its next start takes whatever
/// history the ensemble has. Returns that folder, which is a `dataDir` of its own and is never purged.
pub fn set_history_aside(options: &Options) -> Result<PathBuf, Error> {
    let (disk, layout) = (&*options.store.disk, options.store.layout());
    claim(options)?;
    let _takeover = Takeover::begin(&layout, options.store.server_stopped)?;
    let folder = unused_folder(options, "history");
    // The snapshots go last, so that what a crash leaves can still be opened.
    for dir in options
        .store
        .data_log_dir
        .iter()
        .filter(|_| layout.is_split())
        .chain([&options.store.data_dir])
    {
        Ownership::of_owner(dir).create_dirs(disk, &dir.join(&folder))?;
        disk.move_durably(
            &dir.join(Layout::VERSION_DIR),
            &dir.join(&folder).join(Layout::VERSION_DIR),
        )?;
    }
    Ok(options.store.data_dir.join(folder))
}

/// Writes `view` as a `dataDir` under `set-aside`, where no purge reaches it, unless it is there.
pub(crate) fn keep_state(view: &View, options: &Options) -> Result<PathBuf, Error> {
    if let Some(folder) = kept_already(view, options) {
        return Ok(folder);
    }
    let (disk, store) = (&*options.store.disk, &options.store);
    let folder = store.data_dir.join(unused_folder(options, BEFORE_GAP));
    let mut format = store.snapshot;
    format.ownership = Ownership::of_owner(&store.data_dir);
    let new = NewDataDir::create(disk, &Destination::new(&folder), format.ownership)?;
    save(disk, new.layout().snapshot_dir(), view, &format)?;
    Origin::record_written(disk, &new.layout())?;
    new.publish()?;
    Ok(folder)
}

/// An earlier try may have kept the state, and then failed to write the leader's tree.
fn kept_already(view: &View, options: &Options) -> Option<PathBuf> {
    let holds_view = |folder: &PathBuf| {
        let Ok(files) = Layout::new(folder, None).list() else { return false };
        let restoring = zkstore_restore::Options::default().limits(options.store.limits);
        matches!(&files.snapshots[..], [only] if only.zxid == view.zxid())
            && restore(&files, &restoring, &mut ())
                .is_ok_and(|kept| kept.tree.fingerprint() == view.fingerprint())
    };
    let entries = options.store.data_dir.join(SetAside::FOLDER).read_dir().ok()?.flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(BEFORE_GAP))
        .map(|entry| entry.path())
        .find(holds_view)
}

/// An open log takes writes even after it was deleted, so no write would ever fail.
pub(crate) fn check_still_there(options: &Options) -> Result<(), Error> {
    let layout = options.store.layout();
    match [layout.snapshot_dir(), layout.log_dir()].into_iter().find(|dir| !dir.is_dir()) {
        Some(missing) => Err(Error::DirectoryLost(missing.to_owned())),
        None => Ok(()),
    }
}

/// Its path starts in the data directory.
fn unused_folder(options: &Options, purpose: &str) -> PathBuf {
    let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let mut folders =
        (seconds..).map(|time| Path::new(SetAside::FOLDER).join(format!("{purpose}-{time}")));
    folders.find(|folder| !options.store.data_dir.join(folder).exists()).unwrap_or_default()
}
