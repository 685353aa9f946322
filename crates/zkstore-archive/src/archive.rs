use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard, RwLock};
use zkstore_format::Zxid;
use zkstore_log::millis_since_1970;

use crate::host::{Host, ThisHost};
use crate::position::Fork;
use crate::storage::{Listed, Storage, open_storage};
use crate::{Error, Format, Position, Settings};

/// No log is larger than its last record and a few megabytes.
const READ_ALLOWANCE: usize = 64 << 20;

/// An archive in a folder or a bucket. Clones share one connection.
#[derive(Debug, Clone)]
pub struct Archive(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    /// It is opened again if the archive asks for an [`Sse`](crate::Sse).
    storage: RwLock<Arc<dyn Storage>>,
    /// Its URL, for the names of objects in messages.
    name: String,
    settings: Settings,
    /// The one that the URL names.
    timeline: Option<u32>,
    host: Arc<dyn Host>,
    memory: Mutex<Memory>,
    format: Mutex<Option<KnownFormat>>,
    uploaded: AtomicU64,
}

/// The format that the last listing has shown.
#[derive(Debug, Clone)]
pub(crate) struct KnownFormat {
    pub(crate) format: Format,
    pub(crate) marker: Option<Listed>,
}

/// What objects were found to hold, so that they are read once.
#[derive(Debug, Default)]
pub(crate) struct Memory {
    pub(crate) forks: BTreeMap<u32, Option<Fork>>,
    /// Where unmerged logs end, by their identity.
    pub(crate) ends: BTreeMap<(u32, Zxid, u64), Zxid>,
    /// Where each step that was asked about ends, by its log's key and size, and its fork.
    pub(crate) step_ends: BTreeMap<(String, u64, Zxid), Position>,
    /// The time at which a run begins, by its timeline and zxid.
    pub(crate) run_starts: BTreeMap<(u32, Zxid), Option<i64>>,
    /// When the [`Sse`](crate::Sse) that writes follow was stored.
    pub(crate) sse_stored_at: Option<i64>,
    /// Whether a shipper has found it empty, so that no period deletes what it had kept before.
    pub(crate) was_empty: bool,
    /// Whether a shipper has found its directory's history in it.
    pub(crate) has_taken_directory: bool,
}

impl Archive {
    /// For reading. The URL is `file:///path`, `s3://bucket/prefix`, `az://container/prefix` or
    /// `gs://bucket/prefix`. With `#2` at its end it names timeline 2, and otherwise the newest. No request is made yet.
    pub fn open(url: &str, settings: &Settings) -> Result<Archive, Error> {
        let (url, timeline) = split_timeline(url);
        Ok(Archive::on(open_storage(url, settings, false)?, url, None, settings, timeline))
    }

    /// For shipping. It makes a missing folder, but not a missing bucket.
    pub fn create(url: &str, settings: &Settings) -> Result<Archive, Error> {
        if split_timeline(url).1.is_some() {
            return Err(Error::BadSetting(
                "zkstore chooses the timeline when it ships, so leave the # out of the URL".into(),
            ));
        }
        Ok(Archive::on(open_storage(url, settings, true)?, url, None, settings, None))
    }

    /// On any storage, under this name in messages, and
    /// with `host` for its clocks. It shows `timeline`, or else the newest.
    pub fn on(
        storage: Arc<dyn Storage>,
        name: &str,
        host: Option<Arc<dyn Host>>,
        settings: &Settings,
        timeline: Option<u32>,
    ) -> Archive {
        let host = host.unwrap_or_else(|| Arc::new(ThisHost(Instant::now())));
        let (settings, memory, uploaded) = (settings.clone(), Mutex::default(), AtomicU64::new(0));
        let name = name.trim_end_matches('/').to_owned();
        let (storage, format) = (RwLock::new(storage), Mutex::default());
        Archive(Arc::new(Shared {
            storage,
            name,
            settings,
            timeline,
            host,
            memory,
            format,
            uploaded,
        }))
    }

    /// The bytes that it and its clones have sent so far.
    pub fn uploaded_bytes(&self) -> u64 {
        self.0.uploaded.load(Ordering::Relaxed)
    }

    pub(crate) fn storage(&self) -> Arc<dyn Storage> {
        Arc::clone(&self.0.storage.read())
    }

    pub(crate) fn replace_storage(&self, storage: Arc<dyn Storage>) {
        *self.0.storage.write() = storage;
    }

    pub(crate) fn known_format(&self) -> MutexGuard<'_, Option<KnownFormat>> {
        self.0.format.lock()
    }

    pub(crate) fn name_of(&self, key: impl Display) -> String {
        format!("{}/{key}", self.0.name)
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    pub(crate) fn named_timeline(&self) -> Option<u32> {
        self.0.timeline
    }

    pub(crate) fn host(&self) -> &dyn Host {
        &*self.0.host
    }

    /// In milliseconds since 1970.
    pub(crate) fn now(&self) -> i64 {
        millis_since_1970(self.host().now())
    }

    pub(crate) fn memory(&self) -> MutexGuard<'_, Memory> {
        self.0.memory.lock()
    }

    /// In an archive that was emptied, the same keys will hold other things.
    pub(crate) fn forget(&self) {
        let memory = &mut *self.memory();
        *memory = Memory { was_empty: memory.was_empty, ..Memory::default() };
    }

    pub(crate) fn restoring(&self) -> zkstore_restore::Options {
        let Settings { limits, ignore_digests, best_effort, .. } = *self.settings();
        // A mapping would hold up a server that truncates its log.
        let options = zkstore_restore::Options::default().read_mode(zkstore_fs::ReadMode::Buffered);
        let options = options.limits(limits).ignore_digests(ignore_digests);
        if best_effort { options.accept(zkstore_restore::Certainty::Contradicted) } else { options }
    }

    /// A whole object that is no base.
    pub(crate) fn read(&self, key: &str) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        for part in self.storage().get(key)? {
            bytes.extend(part?);
            let fits = self
                .settings()
                .limits
                .check_record(bytes.len().saturating_sub(READ_ALLOWANCE) as u64);
            fits.map_err(|cause| Error::OverLimit { key: key.to_owned(), cause })?;
        }
        Ok(bytes)
    }

    /// Returns false if the object exists.
    pub(crate) fn put(&self, key: impl ToString, bytes: Vec<u8>) -> Result<bool, Error> {
        self.count_upload(bytes.len() as u64);
        self.storage().create(&key.to_string(), bytes)
    }

    pub(crate) fn count_upload(&self, bytes: u64) {
        self.0.uploaded.fetch_add(bytes, Ordering::Relaxed);
    }
}

fn split_timeline(url: &str) -> (&str, Option<u32>) {
    let split =
        url.rsplit_once('#').and_then(|(place, number)| Some((place, Some(number.parse().ok()?))));
    split.unwrap_or((url, None))
}
