//! The directory as a repair will leave it: the real files, overlaid with temporary ones.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use zkstore_check::{Directory, Epochs, Options, may_differ_from_best_effort};
use zkstore_format::{Compression, FileHeader, FileName, Limits, Zxid};
use zkstore_fs::{
    DataFile, EpochFile, Input, Layout, NoLogs, ReadMode, Readable, RealDisk, TempFolder,
    open_regular,
};
use zkstore_history::{Condition, Files, LogFile, SnapshotFile, Survey};
use zkstore_log::unpacked;
use zkstore_restore::{Note, Recovery, Restored, SaveOptions, Selection, Source, save};
use zkstore_tree::View;

use crate::{Action, Error, Step};

type FsError = zkstore_fs::Error;

/// Some bytes of a file.
pub(crate) type Extent = (PathBuf, Range<u64>);

/// Reads every file. One that cannot be read may be sound, so nothing may be planned without it.
pub(crate) fn read_all(layout: &Layout, limits: Limits) -> Result<Directory, Error> {
    let directory = Directory::read(layout, limits)?;

    // These errors say which limit it is.
    let is_over = |file: &&SnapshotFile| matches!(file.condition, Condition::OverLimit { .. });
    if let Some(file) = directory.survey.snapshots().iter().find(is_over) {
        Source::Snapshot(file.path.clone()).restore(&directory.restore_options())?;
    }
    let mut failures = directory.survey.logs().iter().filter_map(|log| log.failure.as_ref());
    if let Some(failure) = failures.find(|failure| failure.is_over_limit()) {
        return Err(Error::Restore(failure.clone().into()));
    }
    let unreadable = directory.unreadable().next();
    unreadable.map_or(Ok(directory), |finding| Err(Error::Unreadable { finding: finding.into() }))
}

/// The signs that history went further than even a successful restore comes, each with the zxid that it shows.
pub(crate) fn shortfalls(
    Restored { tree, report, .. }: &Restored,
) -> impl Iterator<Item = (String, Zxid)> {
    let failure = report.loss.iter().map(|loss| (loss.cause.kind.to_string(), loss.last_known));
    failure.chain(report.notes.iter().filter_map(|note| match note {
        Note::LaterInSnapshot { zxid, .. } => Some((note.to_string(), *zxid)),
        Note::LostEpochStart(path) => {
            let snapshot = report.listing.snapshots.iter().find(|file| file.path == *path)?;
            Some((note.to_string(), snapshot.zxid.max(tree.zxid())))
        }
        _ => None,
    }))
}

/// One atomic change to the real directory.
#[derive(Debug, Clone)]
pub(crate) struct FileChange {
    pub(crate) path: PathBuf,
    /// The temporary file to put there, or `None` to remove what is there.
    pub(crate) content: Option<PathBuf>,
}

/// A clone can try something out, as long as it [patches](Self::patch) nothing.
#[derive(Debug, Clone)]
pub(crate) struct Rehearsal {
    pub(crate) layout: Layout,
    files: Files,
    epochs: Epochs,
    /// The survey of those files, which is made again after each change.
    surveyed: OnceLock<Directory>,
    /// The one that must read the new snapshots.
    server: Options,
    pub(crate) steps: Vec<Step>,
    /// In an order in which a crash after any of them leaves no false state.
    pub(crate) changes: Vec<FileChange>,
    /// Made on first use, so that a healthy directory needs nowhere to write.
    staging: Option<Arc<TempFolder>>,
}

impl Rehearsal {
    pub(crate) fn new(directory: Directory, server: Options) -> Rehearsal {
        Rehearsal {
            layout: directory.layout.clone(),
            files: Files { listing: directory.listing(), ..directory.survey.files().clone() },
            epochs: directory.epochs.clone(),
            surveyed: directory.into(),
            server,
            steps: vec![],
            changes: vec![],
            staging: None,
        }
    }

    /// The directory as it will be after the steps so far.
    pub(crate) fn directory(&self) -> &Directory {
        self.surveyed.get_or_init(|| Directory {
            layout: self.layout.clone(),
            survey: Survey::of_files(self.files.clone()),
            epochs: self.epochs.clone(),
        })
    }

    pub(crate) fn survey(&self) -> &Survey {
        &self.directory().survey
    }

    fn files_mut(&mut self) -> &mut Files {
        self.surveyed.take();
        &mut self.files
    }

    pub(crate) fn restore(&self) -> Result<Restored, zkstore_restore::Error> {
        self.directory().restore(Recovery::default(), &mut Selection::default())
    }

    pub(crate) fn best_effort(&self) -> Result<Restored, zkstore_restore::Error> {
        self.directory().restore(Recovery::BestEffort, &mut Selection::default())
    }

    /// Takes the directory to have no logs for a good reason.
    pub(crate) fn expect_no_logs(&mut self) {
        self.files_mut().listing.no_logs = NoLogs::Expected;
    }

    /// The snapshots and logs, by where their bytes are. Two restores of the same ones give the same.
    pub(crate) fn data_files(&self) -> Vec<PathBuf> {
        let files = self.files.snapshots.iter().map(|snapshot| &snapshot.file);
        files
            .chain(self.files.logs.iter().map(|log| &log.file))
            .map(|file| file.content().into())
            .collect()
    }

    /// Whether the directory is an ensemble member's.
    pub(crate) fn is_member(&self) -> bool {
        let has_epochs = self.epochs.paths().any(|path| path.exists());
        has_epochs || self.layout.myid().is_some()
    }

    /// Whether this restore of it came as far as the files show history to have come.
    pub(crate) fn is_whole(&self, restored: &Result<Restored, zkstore_restore::Error>) -> bool {
        let Ok(restored) = restored else { return false };
        let stops_early = may_differ_from_best_effort(restored)
            && self.best_effort().is_ok_and(|other| other.report.loss.is_some());
        !stops_early && shortfalls(restored).next().is_none()
    }

    pub(crate) fn set_aside(&mut self, path: &Path, why: impl Into<String>) {
        self.remove(path);
        self.steps.push(Step::new(Action::SetAside, path, why));
    }

    pub(crate) fn remove(&mut self, path: &Path) {
        self.files_mut().retain(|other| other != path);
        self.changes.push(FileChange { path: path.to_owned(), content: None });
    }

    /// Makes the log named after `zxid` from a header and these records, and returns its path.
    pub(crate) fn put_log(&mut self, zxid: Zxid, records: &[Extent]) -> Result<PathBuf, Error> {
        let path = self.layout.log_dir().join(FileName::Log(zxid).to_string());
        let mut header = Vec::new();
        FileHeader::LOG.encode(&mut header);
        let content = self.stage(&path, &header, records)?;
        self.add_log(&path, zxid, content);
        Ok(path)
    }

    /// Makes the log named after `zxid` from all that follows the header of `log`.
    pub(crate) fn copy_log(&mut self, log: &LogFile, zxid: Zxid) -> Result<PathBuf, Error> {
        self.put_log(zxid, &[(log.file.content().to_owned(), FileHeader::LEN as u64..log.size)])
    }

    /// Unpacks every compressed log. Returns whether all were read to their end: one is read only as far
    /// as its first damage.
    pub(crate) fn unpack_logs(&mut self) -> Result<bool, Error> {
        /// A backup tool may pack a packed file again, but a crafted one unpacks to itself.
        const LAYERS: usize = 3;
        let mut is_all_read = true;
        for _ in 0..LAYERS {
            let logs =
                Vec::from_iter(self.files.logs.iter().filter(|log| log.is_compressed()).cloned());
            is_all_read &= logs.iter().all(|log| log.damaged_places() == 0);
            logs.iter().try_for_each(|log| self.unpack(log))?;
        }
        Ok(is_all_read)
    }

    /// Puts what a compressed log holds in its place, under the name that a server gave it.
    fn unpack(&mut self, log: &LogFile) -> Result<(), Error> {
        const CHUNK: usize = 1 << 20;
        let name = FileName::Log(log.zxid).to_string();
        let path = log.path.with_file_name(&name);
        let content = self.stage(&path, &[], &[])?;
        let mut file = File::create(&content).map_err(FsError::io("create", &content))?;
        let mut input = unpacked(Input::open(&log.file, ReadMode::Buffered)?, self.files.limits)?;
        for offset in (0..).step_by(CHUNK) {
            let chunk = input.chunk(offset, CHUNK)?;
            file.write_all(&chunk).map_err(FsError::io("write", &content))?;
            if chunk.len() < CHUNK {
                break;
            }
        }
        if input.damage().is_some() {
            // Otherwise it would look as if the server had stopped there.
            file.write_all(&[0xff; 4096]).map_err(FsError::io("write", &content))?;
        }
        self.add_log(&path, log.zxid, content);
        if path != log.path {
            self.remove(&log.path);
        }
        let why = format!("unpack it as {name}, since no server reads a compressed log");
        self.steps.push(Step::new(Action::Unpack, &log.path, why));
        Ok(())
    }

    /// Overwrites bytes in a copy of `log`. A restore sees the change at once, and the survey after
    /// [`Rehearsal::keep_patches`].
    pub(crate) fn patch(&mut self, log: &Path, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        let index =
            self.files.logs.iter().position(|known| known.path == log).ok_or(Error::Changed)?;
        if self.files.logs[index].file.content() == log {
            let copy = DataFile::staged(log, self.files.logs[index].zxid, self.stage_copy(log)?);
            self.files_mut().logs[index].file = copy;
        }
        let content = self.files.logs[index].file.content();
        let write = || {
            let mut file = OpenOptions::new().write(true).open(content)?;
            file.seek(SeekFrom::Start(offset))?;
            file.write_all(bytes)
        };
        Ok(write().map_err(FsError::io("write", content))?)
    }

    /// Keeps the patches made to `log`.
    pub(crate) fn keep_patches(&mut self, log: &Path) {
        if let Some(known) = self.files.logs.iter().find(|known| known.path == log) {
            self.add_log(log, known.zxid, known.file.content().to_owned());
        }
    }

    /// Writes a snapshot of `restored`, unless a sound and exact one is there and `replace` is off.
    pub(crate) fn put_snapshot(
        &mut self,
        restored: &Restored,
        why: &str,
        replace: bool,
    ) -> Result<(), Error> {
        self.put_view(&restored.tree, SaveOptions::like(&restored.report), why, replace)
    }

    pub(crate) fn put_view(
        &mut self,
        view: &View,
        options: SaveOptions,
        why: &str,
        replace: bool,
    ) -> Result<(), Error> {
        let zxid = view.zxid();
        let is_exact = |snapshot: &SnapshotFile| snapshot.zxid == zxid && snapshot.reach() == zxid;
        if !replace && self.survey().sound_snapshots().any(is_exact) {
            return Ok(());
        }
        let content = save(&RealDisk, &self.new_folder()?, view, &self.server.readable(options))?;
        let name = FileName::Snapshot { zxid, compression: Compression::None }.to_string();
        let path = self.layout.snapshot_dir().join(name);
        let rivals = self.files.snapshots.iter().filter(|it| it.zxid == zxid && it.path != path);
        let rivals: Vec<_> = rivals.map(|snapshot| snapshot.path.clone()).collect();
        self.add_snapshot(&path, zxid, content);
        let step = Step::new(Action::WriteSnapshot, &path, why);
        self.steps.push(Step { zxids: Some(zxid..=zxid), ..step });
        rivals.iter().for_each(|rival| self.set_aside(rival, "the new snapshot takes its place"));
        Ok(())
    }

    /// Gives a snapshot another name with the same zxid.
    pub(crate) fn rename_snapshot(
        &mut self,
        snapshot: &SnapshotFile,
        path: &Path,
    ) -> Result<(), Error> {
        let content =
            self.stage(path, &[], &[(snapshot.file.content().to_owned(), 0..snapshot.size)])?;
        self.add_snapshot(path, snapshot.zxid, content);
        self.remove(&snapshot.path);
        Ok(())
    }

    pub(crate) fn put_epoch(&mut self, file: EpochFile, epoch: u32) -> Result<(), Error> {
        let path = file.path(&self.layout);
        let content = self.stage(&path, epoch.to_string().as_bytes(), &[])?;
        self.put(&path, &content);
        self.epochs.set(file, epoch);
        let why = format!("set it to {epoch}, the lowest value with which a member starts");
        self.steps.push(Step::new(Action::WriteEpoch, &path, why));
        Ok(())
    }

    fn add_snapshot(&mut self, path: &Path, zxid: Zxid, content: PathBuf) {
        self.put(path, &content);
        let (file, files) = (DataFile::staged(path, zxid, content), self.files_mut());
        files.snapshots.push(SnapshotFile::read(&file, files.limits));
        files.snapshots.sort_by_key(|snapshot| snapshot.zxid);
    }

    fn add_log(&mut self, path: &Path, zxid: Zxid, content: PathBuf) {
        self.put(path, &content);
        let files = self.files_mut();
        files.logs.push(LogFile::read(&DataFile::staged(path, zxid, content), files.limits));
        files.logs.sort_by_key(|log| log.zxid);
    }

    fn put(&mut self, path: &Path, content: &Path) {
        self.files_mut().retain(|other| other != path);
        if !self.changes.iter().any(|change| change.content.as_deref() == Some(content)) {
            self.changes
                .push(FileChange { path: path.to_owned(), content: Some(content.to_owned()) });
        }
    }

    fn new_folder(&mut self) -> Result<PathBuf, FsError> {
        let staging = match &self.staging {
            Some(staging) => staging,
            None => self.staging.insert(Arc::new(TempFolder::new()?)),
        };
        let made = tempfile::tempdir_in(staging.path());
        Ok(made.map_err(FsError::io("write in", staging.path()))?.keep())
    }

    fn stage(&mut self, name: &Path, start: &[u8], rest: &[Extent]) -> Result<PathBuf, FsError> {
        let path = self.new_folder()?.join(name.file_name().unwrap_or_default());
        let mut file = File::create_new(&path).map_err(FsError::io("create", &path))?;
        file.write_all(start).map_err(FsError::io("write", &path))?;
        for (source, range) in rest {
            let mut input = open_regular(source)?;
            input.seek(SeekFrom::Start(range.start)).map_err(FsError::io("read", source))?;
            io::copy(&mut input.take(range.end.saturating_sub(range.start)), &mut file)
                .map_err(FsError::io("write", &path))?;
        }
        Ok(path)
    }

    /// A copy of the same length, in which the padding is a hole.
    fn stage_copy(&mut self, log: &Path) -> Result<PathBuf, FsError> {
        let (used, size) = crate::copy::used_and_size(log)?;
        let copy = self.stage(log, &[], &[(log.to_owned(), 0..used)])?;
        let padded = File::options().write(true).open(&copy).and_then(|file| file.set_len(size));
        padded.map_err(FsError::io("write", &copy))?;
        Ok(copy)
    }
}
