//! A bucket in memory, and a network that delays, loses and repeats what is sent to it.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};
use zkstore_archive::{Download, Error, Format, Key, Listed, Settings, Storage};
use zkstore_testkit::ARCHIVE_KEY;

use crate::scheduler::{MINUTE, SECOND, Scheduler};

#[derive(Debug)]
pub(crate) struct Bucket {
    pub(crate) scheduler: Arc<Scheduler>,
    /// Those of all who use it.
    pub(crate) settings: Settings,
    contents: Mutex<Contents>,
}

#[derive(Debug, Default)]
pub(crate) struct Contents {
    /// Each with the time at which it was stored.
    pub(crate) objects: BTreeMap<String, (Arc<[u8]>, i64)>,
    /// Requests that are still on their way, though nobody waits for them.
    pub(crate) strays: Vec<(i64, Change)>,
    /// About one in so many requests has trouble. With 0, none has.
    pub(crate) trouble: usize,
}

#[derive(Debug, Clone)]
pub(crate) enum Change {
    Create(String, Arc<[u8]>),
    Delete(Vec<String>),
}

impl Bucket {
    pub(crate) fn new(scheduler: &Arc<Scheduler>, format: Format) -> Arc<Bucket> {
        let (mut settings, mut contents) = (Settings::default(), Contents::default());
        settings.key = format.is_encrypted().then(|| Key::parse(ARCHIVE_KEY.as_bytes()).unwrap());
        if format == Format::Gzip {
            let marker = include_bytes!("../format-1/zkstore-archive-1");
            contents.objects.insert("zkstore-archive-1".into(), (marker[..].into(), 0));
        }
        Arc::new(Bucket {
            scheduler: Arc::clone(scheduler),
            settings,
            contents: Mutex::new(contents),
        })
    }

    pub(crate) fn contents(&self) -> MutexGuard<'_, Contents> {
        let (now, mut contents) = (self.scheduler.now(), self.contents.lock());
        let arrived = Vec::from_iter(contents.strays.extract_if(.., |(due, _)| *due <= now));
        arrived.iter().for_each(|(_, change)| _ = self.apply(&mut contents, "a stray", change));
        contents
    }

    fn apply(&self, contents: &mut Contents, who: &str, change: &Change) -> bool {
        match change {
            Change::Create(key, _) if contents.objects.contains_key(key) => return false,
            Change::Create(key, bytes) => {
                self.scheduler.trace(format_args!("    {who} puts {key}"));
                contents.objects.insert(key.clone(), (Arc::clone(bytes), self.scheduler.now()));
            }
            Change::Delete(keys) => {
                self.scheduler.trace(format_args!("    {who} deletes {keys:?}"));
                keys.iter().for_each(|key| drop(contents.objects.remove(key)));
            }
        }
        true
    }

    fn list(&self, after: &str) -> Vec<Listed> {
        let contents = self.contents();
        let later = contents.objects.range::<str, _>((Bound::Excluded(after), Bound::Unbounded));
        Vec::from_iter(later.map(|(key, (bytes, stored_at))| Listed {
            key: key.clone(),
            size: bytes.len() as u64,
            stored_at: *stored_at,
        }))
    }
}

/// One process's way to the bucket.
#[derive(Debug)]
pub(crate) struct Link {
    bucket: Arc<Bucket>,
    name: String,
    /// Whether each request is answered at once, so that the world stands still.
    is_direct: bool,
    is_cut: AtomicBool,
}

impl Link {
    pub(crate) fn new(bucket: &Arc<Bucket>, name: String, is_direct: bool) -> Arc<Link> {
        Arc::new(Link {
            bucket: Arc::clone(bucket),
            name,
            is_direct,
            is_cut: AtomicBool::new(false),
        })
    }

    /// The process is killed. What it has sent already still arrives.
    pub(crate) fn cut(&self) {
        self.is_cut.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_cut(&self) -> bool {
        self.is_cut.load(Ordering::Relaxed) || self.bucket.scheduler.is_over()
    }

    fn has_trouble(&self, rarity: usize) -> bool {
        let trouble = self.bucket.contents().trouble;
        !self.is_direct && trouble > 0 && self.bucket.scheduler.one_in(trouble * rarity)
    }

    fn delay(&self) -> i64 {
        let most = [SECOND, 20 * SECOND, 90 * SECOND, 8 * MINUTE][self.bucket.scheduler.below(4)];
        let most = if self.has_trouble(1) { most } else { 40 };
        self.bucket.scheduler.rng().i64(1..=most)
    }

    /// A request or a reply is on its way.
    fn travel(&self) -> Result<(), Error> {
        if self.is_direct {
            return Ok(());
        }
        self.bucket.scheduler.sleep(self.delay());
        if self.has_trouble(3) { Err(outage()) } else { Ok(()) }
    }

    fn exchange<T>(&self, serve: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let is_alive = || if self.is_cut() && !self.is_direct { Err(outage()) } else { Ok(()) };
        is_alive().and_then(|()| self.travel())?;
        let reply = serve();
        self.travel().and_then(|()| is_alive()).and(reply)
    }

    fn change(&self, change: &Change) -> Result<bool, Error> {
        let (bucket, scheduler) = (&self.bucket, &self.bucket.scheduler);
        let apply = || bucket.apply(&mut bucket.contents(), &self.name, change);
        let send_stray = || {
            let due = scheduler.rng().i64(1..6 * MINUTE);
            let due = scheduler.now() + due;
            bucket.contents().strays.push((due, change.clone()));
        };
        self.exchange(|| match self.has_trouble(1).then(|| scheduler.below(3)) {
            None => Ok(apply()),
            Some(0) => Ok((apply(), apply()).1),
            Some(1) => Ok((send_stray(), apply()).1),
            Some(_) => Err((send_stray(), outage()).1),
        })
    }
}

fn outage() -> Error {
    Error::Unavailable("an outage".into())
}

impl Storage for Link {
    fn list(&self, offset: &str) -> Result<Vec<Listed>, Error> {
        let mut listed = self.exchange(|| Ok(self.bucket.list(offset)))?;
        let (is_paged, is_cut_short) = (self.has_trouble(1), self.has_trouble(4));
        if (is_paged || is_cut_short) && listed.len() > 1 {
            listed.truncate(1 + self.bucket.scheduler.below(listed.len() - 1));
            if is_paged {
                self.bucket.scheduler.sleep_up_to(40 * SECOND);
                let last = &listed.last().unwrap().key;
                listed.extend(self.exchange(|| Ok(self.bucket.list(last)))?);
            }
        }
        Ok(listed)
    }

    fn get(&self, key: &str) -> Result<Download, Error> {
        let found = self.exchange(|| Ok(self.bucket.contents().objects.get(key).cloned()))?;
        Ok(Box::new([Ok(found.ok_or_else(|| Error::Missing(key.into()))?.0.to_vec())].into_iter()))
    }

    fn create(&self, key: &str, bytes: Vec<u8>) -> Result<bool, Error> {
        self.change(&Change::Create(key.into(), bytes.into()))
    }

    fn upload(&self, key: &str, file: &Path) -> Result<(), Error> {
        self.create(key, std::fs::read(file).unwrap()).map(drop)
    }

    fn delete(&self, keys: &[String]) -> Result<(), Error> {
        let mut halves = keys.chunks(keys.len().div_ceil(2).max(1));
        halves.try_for_each(|keys| self.change(&Change::Delete(keys.to_vec())).map(drop))
    }
}
