//! What a power cut may leave of a recorded run.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use fastrand::Rng;
use tempfile::TempDir;
use zkstore_fs::AtomicFile;

const SECTOR: usize = 512;

pub(crate) const ROOT: Inode = Inode { number: 0, is_dir: true };

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Inode {
    pub(crate) number: usize,
    pub(crate) is_dir: bool,
}

/// A name in a directory now leads to `inode`, or to nothing.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) dir: Inode,
    pub(crate) name: OsString,
    pub(crate) inode: Option<Inode>,
}

#[derive(Debug)]
pub(crate) enum Step {
    /// A create, a remove, or both halves of a rename, which survive together or not at all.
    Relink(Vec<Entry>),
    Write {
        inode: Inode,
        offset: usize,
        bytes: Vec<u8>,
    },
    SetLen {
        inode: Inode,
        len: usize,
    },
    Sync {
        inode: Inode,
        path: PathBuf,
    },
}

#[derive(Default)]
struct File {
    /// What the running program sees.
    cached: Vec<u8>,
    /// What reached the disk. Sectors may have, past a length that did not.
    sectors: Vec<u8>,
    len: usize,
}

pub(crate) fn image<'a>(steps: impl Iterator<Item = &'a Step>, seed: u64) -> TempDir {
    let mut rng = Rng::with_seed(seed);
    let percent = [0, 30, 50, 70, 90, 100][rng.usize(..6)];
    let mut survives = move || rng.u8(..100) < percent;

    let mut files: HashMap<Inode, File> = HashMap::new();
    let mut relinks: Vec<(&[Entry], bool)> = Vec::new();
    for step in steps {
        match step {
            Step::Relink(entries) => relinks.push((entries, survives())),
            Step::Write { inode, offset, bytes } => {
                files.entry(*inode).or_default().write(*offset, bytes, &mut survives)
            }
            Step::SetLen { inode, len } => {
                files.entry(*inode).or_default().set_len(*len, survives())
            }
            Step::Sync { inode, .. } if inode.is_dir => {
                for (entries, survived) in &mut relinks {
                    *survived |= entries.iter().any(|entry| entry.dir == *inode);
                }
            }
            Step::Sync { inode, .. } => {
                let file = files.entry(*inode).or_default();
                (file.sectors, file.len) = (file.cached.clone(), file.cached.len());
            }
        }
    }

    let mut dirs: HashMap<Inode, BTreeMap<&OsString, Option<Inode>>> = HashMap::new();
    for entry in
        relinks.into_iter().filter(|&(_, survived)| survived).flat_map(|(entries, _)| entries)
    {
        dirs.entry(entry.dir).or_default().insert(&entry.name, entry.inode);
    }
    let image = tempfile::tempdir().unwrap();
    let mut pending = vec![(image.path().to_owned(), ROOT)];
    while let Some((path, inode)) = pending.pop() {
        if inode.is_dir {
            fs::create_dir_all(&path).unwrap();
            let entries = dirs.get(&inode).into_iter().flatten();
            pending.extend(entries.filter_map(|(name, inode)| Some((path.join(name), (*inode)?))));
        } else {
            let file = files.entry(inode).or_default();
            file.sectors.resize(file.len, 0);
            fs::write(path, &file.sectors).unwrap();
        }
    }
    image
}

/// The indices of the syncs that had something to make durable, temporary names aside.
pub(crate) fn useful_syncs(steps: &[Step]) -> Vec<usize> {
    // For each unsynced change, the inodes of which a sync would do.
    let mut unsynced: Vec<Vec<Inode>> = Vec::new();
    let mut useful = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        match step {
            Step::Relink(entries) => {
                let lasting =
                    entries.iter().filter(|entry| !AtomicFile::is_temporary(entry.name.as_ref()));
                unsynced.push(lasting.map(|entry| entry.dir).collect());
            }
            Step::Write { inode, .. } | Step::SetLen { inode, .. } => unsynced.push(vec![*inode]),
            Step::Sync { inode, .. } => {
                if unsynced.extract_if(.., |inodes| inodes.contains(inode)).count() > 0 {
                    useful.push(index);
                }
            }
        }
    }
    useful
}

impl File {
    fn write(&mut self, offset: usize, bytes: &[u8], survives: &mut impl FnMut() -> bool) {
        let end = offset + bytes.len();
        if end > self.cached.len() {
            self.set_len(end, survives());
        }
        self.cached[offset..end].copy_from_slice(bytes);
        self.sectors.resize(self.sectors.len().max(self.cached.len()), 0);
        for start in (offset - offset % SECTOR..end).step_by(SECTOR).filter(|_| survives()) {
            let sector = start..self.cached.len().min(start + SECTOR);
            self.sectors[sector.clone()].copy_from_slice(&self.cached[sector]);
        }
    }

    fn set_len(&mut self, len: usize, survives: bool) {
        self.cached.resize(len, 0);
        if survives {
            self.sectors.truncate(len);
            self.len = len;
        }
    }
}
