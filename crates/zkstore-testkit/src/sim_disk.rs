use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fs, io};

use tempfile::TempDir;
use zkstore_fs::{Disk, DiskFile, RealDisk};

use crate::crash::{self, Entry, Inode, Step};

/// A [`Disk`] that changes a real directory, but only pretends to sync. It records each change,
/// fails calls on request, and can show what a power cut at any moment might have left.
///
/// Clones share the record.
#[derive(Debug, Clone)]
pub struct SimDisk(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    inodes: HashMap<PathBuf, Inode>,
    inode_count: usize,
    trace: Vec<Step>,
    /// The steps that describe what was there at the start.
    preamble: usize,
    calls: usize,
    failing: Range<usize>,
    is_full: bool,
    frees_space: bool,
}

#[derive(Debug)]
struct SimFile {
    disk: SimDisk,
    real: Box<dyn DiskFile>,
    inode: Inode,
    path: PathBuf,
}

impl SimDisk {
    /// Watches `root`. All that is in it now counts as durable.
    pub fn new(root: &Path) -> SimDisk {
        let mut state = State { inode_count: 1, ..State::default() };
        state.inodes.insert(root.to_owned(), crash::ROOT);
        let mut pending = vec![root.to_owned()];
        while let Some(path) = pending.pop() {
            let inode = state.inodes[&path];
            if path.is_dir() {
                for child in fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()) {
                    state.add(&child, child.is_dir());
                    pending.push(child);
                }
            } else {
                state.trace.push(Step::Write { inode, offset: 0, bytes: fs::read(&path).unwrap() });
            }
            state.trace.push(Step::Sync { inode, path });
        }
        state.preamble = state.trace.len();
        SimDisk(Arc::new(Mutex::new(state)))
    }

    /// How many calls were made, failed ones too.
    pub fn calls(&self) -> usize {
        self.state().calls
    }

    /// Fails the calls with these numbers, counted from 0. A failing write writes half its bytes.
    pub fn fail_calls(&self, calls: Range<usize>) {
        self.state().failing = calls;
    }

    /// From now on there is no free block: a write fails, and so does a new directory.
    pub fn fill_up(&self) {
        self.state().is_full = true;
    }

    /// The same, but only until a log is deleted.
    pub fn fill_up_until_purged(&self) {
        self.state().frees_space = true;
        self.fill_up();
    }

    /// The present moment: how many changes and syncs have been made.
    pub fn now(&self) -> usize {
        let state = self.state();
        state.trace.len() - state.preamble
    }

    /// The moment and the path of each sync.
    pub fn syncs(&self) -> Vec<(usize, PathBuf)> {
        let state = self.state();
        let steps = state.trace[state.preamble..].iter().enumerate();
        steps
            .filter_map(|(moment, step)| {
                if let Step::Sync { path, .. } = step { Some((moment, path.clone())) } else { None }
            })
            .collect()
    }

    /// A copy of the root as a power cut at `moment` might leave it. Each unsynced sector, length
    /// and directory entry survives or not, by `seed`.
    pub fn crash_image(&self, moment: usize, seed: u64) -> TempDir {
        let state = self.state();
        crash::image(state.trace[..state.preamble + moment].iter(), seed)
    }

    /// The moments of the syncs that made something durable.
    pub fn useful_syncs(&self) -> Vec<usize> {
        let state = self.state();
        crash::useful_syncs(&state.trace[state.preamble..])
    }

    /// Like [`SimDisk::crash_image`], as if only the syncs at these moments had been made.
    pub fn crash_image_with_syncs(&self, moment: usize, seed: u64, syncs: &[usize]) -> TempDir {
        let state = self.state();
        let (preamble, run) = state.trace.split_at(state.preamble);
        let is_kept =
            |(at, step): &(usize, &Step)| !matches!(step, Step::Sync { .. }) || syncs.contains(at);
        let kept = run[..moment].iter().enumerate().filter(is_kept).map(|(_, step)| step);
        crash::image(preamble.iter().chain(kept), seed)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// Counts a call, and fails it if its turn has come.
    fn call(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.state();
        state.calls += 1;
        if state.failing.contains(&(state.calls - 1)) {
            const EIO_AND_ENOSPC: [i32; 2] = [5, 28];
            return Err(io::Error::from_raw_os_error(EIO_AND_ENOSPC[state.calls % 2]));
        }
        Ok(state)
    }

    /// The same for a call that needs a free block.
    fn growing_call(&self) -> io::Result<MutexGuard<'_, State>> {
        let state = self.call()?;
        if state.is_full { Err(io::ErrorKind::StorageFull.into()) } else { Ok(state) }
    }

    fn file(&self, real: Box<dyn DiskFile>, inode: Inode, path: &Path) -> Box<dyn DiskFile> {
        Box::new(SimFile { disk: self.clone(), real, inode, path: path.to_owned() })
    }
}

impl State {
    fn entry(&self, path: &Path, inode: Option<Inode>) -> Entry {
        Entry {
            dir: self.inodes[path.parent().unwrap()],
            name: path.file_name().unwrap().to_owned(),
            inode,
        }
    }

    fn add(&mut self, path: &Path, is_dir: bool) -> Inode {
        let inode = Inode { number: self.inode_count, is_dir };
        self.inode_count += 1;
        self.inodes.insert(path.to_owned(), inode);
        self.trace.push(Step::Relink(vec![self.entry(path, Some(inode))]));
        inode
    }
}

impl Disk for SimDisk {
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let mut state = self.call()?;
        Ok(self.file(RealDisk.create(path)?, state.add(path, false), path))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let state = self.call()?;
        Ok(self.file(RealDisk.open(path)?, state.inodes[path], path))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        let mut state = self.growing_call()?;
        RealDisk.create_dir(path)?;
        state.add(path, true);
        Ok(())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.call()?;
        RealDisk.rename(from, to)?;
        let entries = vec![state.entry(from, None), state.entry(to, Some(state.inodes[from]))];
        state.trace.push(Step::Relink(entries));
        let moved: Vec<_> = state.inodes.extract_if(|path, _| path.starts_with(from)).collect();
        state.inodes.extend(
            moved
                .into_iter()
                .map(|(path, inode)| (to.join(path.strip_prefix(from).unwrap()), inode)),
        );
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut state = self.call()?;
        RealDisk.remove(path)?;
        if state.frees_space && path.file_name().unwrap().as_encoded_bytes().starts_with(b"log.") {
            state.is_full = false;
        }
        let entry = state.entry(path, None);
        state.trace.push(Step::Relink(vec![entry]));
        Ok(())
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        let mut state = self.call()?;
        let step = Step::Sync { inode: state.inodes[path], path: path.to_owned() };
        state.trace.push(step);
        Ok(())
    }
}

impl DiskFile for SimFile {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let outcome = self.disk.growing_call().map(drop);
        let bytes = if outcome.is_ok() { bytes } else { &bytes[..bytes.len() / 2] };
        self.real.write_at(offset, bytes)?;
        self.disk.state().trace.push(Step::Write {
            inode: self.inode,
            offset: offset as usize,
            bytes: bytes.to_vec(),
        });
        outcome
    }

    fn set_len(&mut self, len: u64) -> io::Result<()> {
        self.disk.call()?.trace.push(Step::SetLen { inode: self.inode, len: len as usize });
        self.real.set_len(len)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.disk.call()?.trace.push(Step::Sync { inode: self.inode, path: self.path.clone() });
        Ok(())
    }
}
