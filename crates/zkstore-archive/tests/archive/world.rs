use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tempfile::TempDir;
use zkstore_archive::{
    Archive, Download, Error, Format, Host, Keeper, Key, Listed, Notice, Options, Point, Settings,
    Shipped, Shipper, Storage, open_storage,
};
use zkstore_format::Zxid;
use zkstore_fs::Layout;
use zkstore_restore::moment_at;
use zkstore_testkit::{ARCHIVE_KEY, History, Model, Scratch, Style};

pub(crate) const ENSEMBLE: Style = Style { digests: true, epochs: true };
pub(crate) const OLD: Style = Style { digests: false, epochs: true };

pub(crate) struct World {
    pub(crate) folder: TempDir,
    pub(crate) archive: Archive,
    pub(crate) options: Options,
    pub(crate) settings: Settings,
    /// Each request so far, as its kind and key.
    pub(crate) requests: Arc<Mutex<Vec<String>>>,
}

impl World {
    pub(crate) fn new() -> World {
        World::behind(|storage| storage)
    }

    pub(crate) fn behind(wrap: impl FnOnce(Arc<dyn Storage>) -> Arc<dyn Storage>) -> World {
        World::with(Settings::default(), None, wrap)
    }

    pub(crate) fn of(format: Format) -> World {
        let key = format.is_encrypted().then_some(ARCHIVE_KEY);
        let world = World::with(with_key(key), None, |storage| storage);
        if format == Format::Gzip {
            let marker = "zkstore-archive-1";
            fs::copy(fixture_path("format-1").join(marker), world.folder.path().join(marker))
                .unwrap();
        }
        world
    }

    pub(crate) fn with(
        settings: Settings,
        host: Option<Arc<dyn Host>>,
        wrap: impl FnOnce(Arc<dyn Storage>) -> Arc<dyn Storage>,
    ) -> World {
        let (folder, requests) = (tempfile::tempdir().unwrap(), Arc::default());
        let storage = open_storage(&url_of(folder.path()), &Settings::default(), true).unwrap();
        let storage =
            Arc::new(Recorder { storage: wrap(storage), requests: Arc::clone(&requests) });
        let mut options = Options::default();
        options.merge_count = 3;
        World {
            archive: Archive::on(storage, "archive", host, &settings, None),
            settings,
            folder,
            options,
            requests,
        }
    }

    /// The same archive, with no wrapper.
    pub(crate) fn timeline(&self, number: impl Into<Option<u32>>) -> Archive {
        let suffix = number.into().map(|number| format!("#{number}")).unwrap_or_default();
        Archive::open(&(url_of(self.folder.path()) + &suffix), &self.settings).unwrap()
    }

    pub(crate) fn shipper(&self, dir: &Scratch) -> Shipper {
        Shipper::new(&self.archive, layout(dir), self.options)
    }

    pub(crate) fn keeper(&self, dir: &Scratch) -> Keeper {
        Keeper::new(&self.archive, layout(dir), self.options)
    }

    /// As one run of the command does.
    pub(crate) fn ship(&self, dir: &Scratch) -> Result<Shipped, Error> {
        let shipped = self.shipper(dir).ship()?;
        self.keeper(dir).tidy(SystemTime::now()).map(|_| shipped)
    }

    /// As `--new-timeline` does. Returns what it says.
    pub(crate) fn force(&self, dir: &Scratch) -> Vec<Notice> {
        let mut options = self.options;
        options.new_timeline = true;
        Shipper::new(&self.archive, layout(dir), options).ship().unwrap().notices
    }

    /// The snapshots and logs whose keys have this part.
    pub(crate) fn data(&self, part: &str) -> Vec<PathBuf> {
        let is_wanted = |path: &&PathBuf| {
            path.to_str().is_some_and(|key| {
                [".gz", ".zst", ".zst.age"].iter().any(|it| key.ends_with(it)) && key.contains(part)
            })
        };
        self.objects().iter().filter(is_wanted).cloned().collect()
    }

    /// Writes transactions up to `count`, and ships after every `step` of them.
    pub(crate) fn follow(&self, member: &mut Member, history: &History, count: usize, step: usize) {
        let (mut shipper, mut keeper) = (self.shipper(&member.dir), self.keeper(&member.dir));
        while member.count < count {
            member.log(history, count.min(member.count + step));
            shipper.ship().unwrap();
            keeper.tidy(time_of(history, member.count)).unwrap();
        }
    }

    pub(crate) fn objects(&self) -> Vec<PathBuf> {
        files_below(self.folder.path())
    }

    #[track_caller]
    pub(crate) fn is_sound(&self) {
        let faults = self.timeline(None).verify().unwrap().faults;
        assert!(faults.is_empty(), "{faults:?} in {:#?}", self.objects());
    }
}

pub(crate) const FORMATS: [Format; 3] = [Format::Gzip, Format::Zstd, Format::ZstdAge];

pub(crate) fn with_key(key: Option<&str>) -> Settings {
    let mut settings = Settings::default();
    settings.key = key.map(|text| Key::parse(text.as_bytes()).unwrap());
    settings
}

pub(crate) fn fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

pub(crate) fn files_below(top: &Path) -> Vec<PathBuf> {
    let (mut files, mut folders) = (Vec::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() { folders.push(path) } else { files.push(path) }
        }
    }
    files.sort();
    files
}

pub(crate) fn url_of(folder: &Path) -> String {
    format!("file://{}", folder.display())
}

pub(crate) fn layout(dir: &Scratch) -> Layout {
    Layout::new(dir.path(), None)
}

/// When the state after `count` transactions came to be.
pub(crate) fn time_of(history: &History, count: usize) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(history.txn(count - 1).header.time as u64)
}

/// As the command would restore it. A warning counts as an error.
pub(crate) fn state(archive: &Archive, point: Point) -> Result<Model, String> {
    let options = zkstore_restore::Options::default();
    let fetched = archive.fetch(point, point).and_then(|fetched| fetched.whole());
    let source = fetched.map_err(|error| error.to_string())?;
    let zxid = match point {
        Point::Zxid(zxid) => Some(zxid),
        Point::Time(time) => {
            let moment = moment_at(&source, time, &options).map_err(|error| error.to_string())?;
            Some(moment.last.zxid)
        }
        _ => None,
    };
    let restored = source.restore(&options.at(zxid)).map_err(|error| error.to_string())?;
    let doubt =
        restored.report.doubts().find(|note| !matches!(note, zkstore_restore::Note::NoLogs));
    doubt.map_or(Ok(Model::of(&restored.tree.freeze())), |doubt| Err(doubt.to_string()))
}

/// Each of these states comes back, by its time and by its zxid in turns.
#[track_caller]
pub(crate) fn restores(archive: &Archive, history: &History, counts: RangeInclusive<usize>) {
    let stride = 1 + counts.clone().count() / 12;
    for (turn, count) in counts.clone().step_by(stride).chain([*counts.end()]).enumerate() {
        let point = match turn % 2 {
            0 => Point::Zxid(history.states[count].zxid),
            _ => Point::Time(history.txn(count - 1).header.time + 500),
        };
        let found = state(archive, point);
        assert!(
            found.as_ref() == Ok(&history.states[count]),
            "after {count}, {point:?}: {:?}",
            found.map(|model| model.zxid)
        );
    }
}

/// A server's directory.
pub(crate) struct Member {
    pub(crate) dir: Scratch,
    /// How many transactions of its history it has.
    pub(crate) count: usize,
    log_start: usize,
}

impl Member {
    /// It has only an exact snapshot after `count` transactions.
    pub(crate) fn at(history: &History, count: usize) -> Member {
        let dir = Scratch::empty();
        history.write_snapshot(&dir, count, count);
        Member { dir, count, log_start: count }
    }

    /// It has `snapshot.0` and these transactions.
    pub(crate) fn with(history: &History, count: usize) -> Member {
        let mut member = Member::at(history, 0);
        member.log(history, count);
        member
    }

    /// As `restore --bump-epoch --out` leaves it.
    pub(crate) fn bumped(history: &History, count: usize, epoch: u32) -> Member {
        let (dir, mut tree) = (Scratch::empty(), zkstore_tree::Tree::new());
        history.txns().take(count).for_each(|txn| tree.apply(&txn).unwrap());
        tree.advance_to(Zxid::new(epoch, 0));
        zkstore_restore::save(&zkstore_fs::RealDisk, &dir.file(""), &tree, &Default::default())
            .unwrap();
        let layout = zkstore_fs::Layout::new(dir.path(), None);
        zkstore_fs::Origin::record_written(&zkstore_fs::RealDisk, &layout).unwrap();
        let copied_at = history.states[count].zxid;
        zkstore_fs::Origin::record_copy(&zkstore_fs::RealDisk, &layout, copied_at).unwrap();
        Member { dir, count, log_start: count }
    }

    /// Makes its newest log end after `count` transactions. That may cut it short.
    pub(crate) fn log(&mut self, history: &History, count: usize) {
        history.write_log(&self.dir, self.log_start..count);
        self.count = count;
    }

    /// Takes a snapshot after `count` transactions, which it need not have logged, and starts a new log.
    pub(crate) fn snapshot(&mut self, history: &History, count: usize) {
        history.write_snapshot(&self.dir, count, count);
        (self.count, self.log_start) = (count, count);
    }
}

#[derive(Debug)]
struct Recorder {
    storage: Arc<dyn Storage>,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Recorder {
    fn note(&self, kind: &str, key: &str) -> &dyn Storage {
        self.requests.lock().push(format!("{kind} {key}"));
        &*self.storage
    }
}

impl Storage for Recorder {
    fn list(&self, offset: &str) -> Result<Vec<Listed>, Error> {
        self.note("list", offset).list(offset)
    }

    fn get(&self, key: &str) -> Result<Download, Error> {
        self.note("get", key).get(key)
    }

    fn create(&self, key: &str, bytes: Vec<u8>) -> Result<bool, Error> {
        self.note("put", key).create(key, bytes)
    }

    fn upload(&self, key: &str, file: &Path) -> Result<(), Error> {
        self.note("put", key).upload(key, file)
    }

    fn delete(&self, keys: &[String]) -> Result<(), Error> {
        self.note("delete", &keys.join(" ")).delete(keys)
    }
}
