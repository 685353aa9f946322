//! A base is an exact snapshot, with a checksum in its key.
//!
//! In format 1 that is the checksum of the stored bytes. In format 2 it is that of the snapshot, so that
//! one state has one key, however it is compressed or encrypted.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use zkstore_format::Compression;
use zkstore_fs::{Ownership, RealDisk, TempFolder};
use zkstore_restore::{Restored, SaveOptions, save, save_to};
use zkstore_tree::View;

use crate::key::{Base, ObjectKey};
use crate::storage::{Download, DownloadReader, read_part};
use crate::{Archive, Error, Format, Key, zstandard};

const PART_BYTES: usize = 256 << 10;

/// A base that is ready to be sent.
pub(crate) struct NewBase {
    pub(crate) base: Base,
    archive: Archive,
    path: PathBuf,
    _folder: TempFolder,
}

impl NewBase {
    /// It takes the state, so that its memory is free during the upload.
    pub(crate) fn of(archive: &Archive, state: Restored, timeline: u32) -> Result<NewBase, Error> {
        let (folder, mut options) = (TempFolder::new()?, SaveOptions::like(&state.report));
        // The trailer tells a reader that the snapshot holds nothing later than its name.
        (options.last_zxid, options.ownership) = (true, Ownership::default());
        let format = archive.listed_format();
        let (path, checksum) = match (format, archive.key_for(format)?) {
            (Format::Gzip, _) => save_in_gzip(&state.tree, options, folder.path())?,
            (_, key) => save_in_zstd(&state.tree, &options, key, folder.path())?,
        };
        let size = path.metadata().map_err(Error::io("read", &path))?.len();
        let base = Base { format, timeline, zxid: state.tree.zxid(), checksum, size };
        Ok(NewBase { base, archive: archive.clone(), path, _folder: folder })
    }

    /// For a state that is known to be of its timeline's history.
    pub(crate) fn send(self) -> Result<(), Error> {
        self.upload(ObjectKey::Accepted)
    }

    /// For a state that becomes part of its timeline only if a claim wins.
    pub(crate) fn offer(self) -> Result<Base, Error> {
        self.upload(ObjectKey::Offered).map(|()| self.base)
    }

    fn upload(&self, mark: fn(Base) -> ObjectKey) -> Result<(), Error> {
        self.archive.put(mark(self.base), Vec::new())?;
        self.archive.count_upload(self.base.size);
        self.archive.storage().upload(&self.base.to_string(), &self.path)
    }
}

fn save_in_gzip(
    state: &View,
    mut options: SaveOptions,
    folder: &Path,
) -> Result<(PathBuf, u32), Error> {
    options.compression = Compression::Gzip;
    let path = save(&RealDisk, folder, state, &options)?;
    let mut file = flate2::CrcReader::new(zkstore_fs::open_regular(&path)?);
    io::copy(&mut file, &mut io::sink()).map_err(Error::io("read", &path))?;
    Ok((path, file.crc().sum()))
}

fn save_in_zstd(
    state: &View,
    options: &SaveOptions,
    key: Option<&Key>,
    folder: &Path,
) -> Result<(PathBuf, u32), Error> {
    let path = folder.join("snapshot");
    let failed = || Error::io("write", &path);
    let compress = |output: &mut dyn Write| {
        let encoder = zstandard::compressing(output, None).map_err(Error::packing)?;
        let mut snapshot = flate2::CrcWriter::new(encoder);
        save_to(state, options, &mut snapshot)?;
        let checksum = snapshot.crc().sum();
        snapshot.into_inner().finish().map(|_| checksum).map_err(failed())
    };
    let mut file = File::create_new(&path).map_err(failed())?;
    let checksum = match key {
        None => compress(&mut file)?,
        Some(key) => {
            let mut file = key.encrypting(file).map_err(failed())?;
            let checksum = compress(&mut file)?;
            file.finish().map_err(failed())?;
            key.disguise(checksum)
        }
    };
    Ok((path, checksum))
}

impl Archive {
    /// A snapshot that the snapshot layer can read, which unpacks gzip by itself. It ends in an error
    /// if the object is not what its key says. `progress` counts the stored bytes.
    pub(crate) fn download_base(
        &self,
        base: Base,
        progress: Arc<AtomicU64>,
    ) -> Result<Download, Error> {
        let (key, limits) = (self.key_for(base.format)?.cloned(), self.settings().limits);
        progress.store(0, Ordering::Relaxed);
        let stored = self.storage().get(&base.to_string())?.inspect(move |part| {
            progress.fetch_add(part.as_ref().map_or(0, Vec::len) as u64, Ordering::Relaxed);
        });
        let mut parts = match base.format {
            Format::Gzip => Box::new(stored),
            _ => unpack(Box::new(stored), base, key.as_ref()).map_err(Error::in_object(base))?,
        };
        let (mut hasher, mut len) = (Some(crc32fast::Hasher::new()), 0);
        Ok(Box::new(std::iter::from_fn(move || {
            let Some(part) = parts.next() else {
                let sum = hasher.take()?.finalize();
                let why = "it does not have the checksum in its name".into();
                let is_other = key.as_ref().map_or(sum, |key| key.disguise(sum)) != base.checksum;
                return is_other.then(|| Err(Error::Damaged { key: base.to_string(), why }));
            };
            Some(part.and_then(|part| {
                hasher.iter_mut().for_each(|hasher| hasher.update(&part));
                len += part.len() as u64;
                let fits = limits.check_decompressed(len);
                fits.map(|()| part)
                    .map_err(|cause| Error::OverLimit { key: base.to_string(), cause })
            }))
        })))
    }
}

fn unpack(stored: Download, base: Base, key: Option<&Key>) -> io::Result<Download> {
    let stored = DownloadReader::new(stored);
    let compressed: Box<dyn Read + Send> = match key {
        Some(key) => Box::new(key.decrypting(BufReader::new(stored))?),
        None => Box::new(stored),
    };
    let mut snapshot = zstandard::decompressing(BufReader::with_capacity(PART_BYTES, compressed))?;
    Ok(Box::new(std::iter::from_fn(move || {
        read_part(&mut snapshot, PART_BYTES).map_err(Error::in_object(base)).transpose()
    })))
}
