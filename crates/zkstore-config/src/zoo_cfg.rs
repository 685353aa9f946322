use std::fmt::Display;
use std::path::{Path, PathBuf};

use zkstore_format::Printable;
use zkstore_fs::read_start;

use crate::error::NOT_A_NUMBER;
use crate::keys::{self, DATA_DIR, MAX_BUFFER};
use crate::properties::{Entry, Properties};
use crate::{Error, Mistake, Scope, Storage};

/// Anything larger is some other kind of file.
const LARGEST: u64 = 1 << 20;

/// A server's configuration.
#[derive(Debug, Clone, Default)]
pub struct ZooCfg {
    /// Empty for system properties.
    path: PathBuf,
    pub(crate) entries: Vec<Entry>,
    /// The JVM's system properties, without their prefix. The first of a key counts.
    pub(crate) properties: Vec<Entry>,
    pub(crate) warnings: Vec<Mistake>,
    pub(crate) storage: Storage,
    /// The lines with an escape that Java cannot read.
    pub(crate) bad_escapes: Vec<Mistake>,
    /// Java cannot see the lines up to this one, because of how the file was saved.
    unreadable_lines: usize,
    /// The first line that does not belong in a dynamic file.
    pub(crate) first_other_line: Option<usize>,
}

impl ZooCfg {
    /// Reads the file. As for a server, most values that are no number leave the default in force.
    pub fn read(path: &Path) -> Result<ZooCfg, Error> {
        let properties = properties_in(path)?;
        match looks_like_a_config(path, &properties) {
            true => Ok(ZooCfg::of(path, properties)),
            false => Err(Error::NotAConfig { path: path.to_owned() }),
        }
    }

    /// For a file that is known to be a configuration.
    pub(crate) fn read_any(path: &Path) -> Result<ZooCfg, Error> {
        Ok(ZooCfg::of(path, properties_in(path)?))
    }

    fn of(path: &Path, properties: Properties) -> ZooCfg {
        let mut config = ZooCfg { path: path.to_owned(), ..ZooCfg::default() };
        config.check_encoding(&properties);
        properties.entries.into_iter().for_each(|entry| config.add(entry));
        config.warn_of_paths();
        config.storage = config.read_storage().0;
        config
    }

    /// Takes settings or system properties, with or without the prefix `zookeeper.`. The last of a
    /// repeated key counts. A value that should be a number and is not is an error.
    pub fn from_settings(
        settings: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<ZooCfg, Error> {
        let mut config = ZooCfg::default();
        for (given, value) in settings {
            let (given, value) = (given.as_ref().trim(), value.as_ref().trim_matches(|c| c <= ' '));
            let key = given.strip_prefix("zookeeper.").unwrap_or(given);
            if key == MAX_BUFFER && key != given {
                config.warn(
                    key,
                    0,
                    format_args!("{given} is ignored, since ZooKeeper reads only {key}"),
                );
            } else if keys::scope_of(key).is_some() {
                config.entries.retain(|earlier| earlier.key != key);
                let is_set = !value.is_empty() || key != keys::DATA_LOG_DIR;
                config.entries.extend(is_set.then(|| Entry::given(key, value)));
            }
        }
        match config.read_storage() {
            (_, Some(mistake)) => Err(Error::BadValue { mistake }),
            (storage, None) => Ok(ZooCfg { storage, ..config }),
        }
    }

    /// The file that it was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How the server writes its snapshots and logs.
    pub fn storage(&self) -> &Storage {
        &self.storage
    }

    /// The likely mistakes within `scope` that do not stop a server, such as a misspelt key.
    pub fn warnings(&self, scope: Scope) -> impl Iterator<Item = &Mistake> {
        self.warnings.iter().filter(move |warning| warning.scope <= scope)
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    /// A key in the file overrides the system property of that name.
    pub(crate) fn get_or_property(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().chain(&self.properties).find(|entry| entry.key == key)
    }

    pub(crate) fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|entry| entry.value.eq_ignore_ascii_case("true"))
    }

    /// The value of `key`, if that is a whole number.
    pub(crate) fn int(&self, key: &str) -> Option<i32> {
        self.number(key).ok()?
    }

    pub(crate) fn number(&self, key: &str) -> Result<Option<i32>, Mistake> {
        let parse = |entry: &Entry| entry.value.parse().map_err(|_| self.not_a_number(entry));
        self.get(key).map(parse).transpose()
    }

    pub(crate) fn not_a_number(&self, entry: &Entry) -> Mistake {
        let why = match entry.value.contains('#') {
            true => "; a # starts a comment only at the start of a line",
            false => "",
        };
        self.about(entry, format_args!("is not a whole number{why}")).stops(NOT_A_NUMBER)
    }

    /// The same, without the lines that a byte-order mark or UTF-16 hides from a server.
    #[must_use]
    pub fn as_java_reads(&self) -> ZooCfg {
        let mut config = self.clone();
        config.entries.retain(|entry| entry.line == 0 || entry.line > self.unreadable_lines);
        config
    }

    /// A mistake that affects `key`. Line 0 stands for none.
    pub(crate) fn mistake(&self, key: &str, line: usize, text: impl Display) -> Mistake {
        let message = match (Printable::path(&self.path), line) {
            _ if self.path.as_os_str().is_empty() => text.to_string(),
            (path, 0) => format!("{path}: {text}"),
            (path, line) => format!("{path}, line {line}: {text}"),
        };
        Mistake { scope: keys::scope_of(key).unwrap_or(Scope::Server), message, server_error: None }
    }

    /// A mistake whose text follows the entry's key.
    pub(crate) fn about(&self, Entry { key, line, .. }: &Entry, text: impl Display) -> Mistake {
        self.mistake(key, *line, format_args!("{} {text}", Printable(key.as_bytes())))
    }

    fn warn(&mut self, key: &str, line: usize, text: impl Display) {
        self.warnings.push(self.mistake(key, line, text));
    }

    fn add(&mut self, entry: Entry) {
        if !entry.key.starts_with(keys::SERVER) && !keys::is_of_groups(&entry.key) {
            self.first_other_line.get_or_insert(entry.line);
        }
        if entry.key == MAX_BUFFER {
            let text = "is ignored in this file; give it to the JVM with -D";
            self.warnings.push(self.about(&entry, text));
        } else if keys::scope_of(&entry.key).is_some() {
            if let Some(earlier) = self.get(&entry.key).filter(|it| it.value != entry.value) {
                let text = format!("is set again, overriding line {}", earlier.line);
                self.warnings.push(self.about(&entry, text));
            }
            self.entries.retain(|earlier| earlier.key != entry.key);
            self.entries.push(entry);
        } else if let Some(meant) = keys::correction(&entry.key) {
            let key = Printable(entry.key.as_bytes());
            self.warn(
                &meant,
                entry.line,
                format_args!("ZooKeeper ignores the key {key}; is it {meant}?"),
            );
        }
    }

    fn check_encoding(&mut self, properties: &Properties) {
        // A byte-order mark becomes a part of the first key, or a key of its own.
        self.unreadable_lines =
            if properties.is_utf16 { usize::MAX } else { properties.has_utf8_mark.into() };
        self.first_other_line = (self.unreadable_lines > 0).then_some(1);
        let is_kept = |key: &str| keys::scope_of(key).is_some();
        if properties.is_utf16 {
            self.warn(DATA_DIR, 1, "the file is in UTF-16, which ZooKeeper cannot read");
        }
        let first = properties.entries.first().filter(|first| first.line == 1);
        if let Some(Entry { key, .. }) =
            first.filter(|it| properties.has_utf8_mark && is_kept(&it.key))
        {
            let shown = Printable(key.as_bytes());
            self.warn(
                key,
                1,
                format_args!("a byte-order mark hides {shown} from ZooKeeper itself"),
            );
        }
        self.bad_escapes = Vec::from_iter(properties.bad_escapes.iter().map(|(line, key)| {
            let cause = "has a \\u that is no character: a backslash starts an escape, so write paths with / or \\\\";
            let shown = Printable(if is_kept(key) { key } else { "this line" }.as_bytes());
            self.mistake(key, *line, format_args!("{shown} {cause}")).stops("Malformed \\uxxxx encoding")
        }));
    }
}

fn properties_in(path: &Path) -> Result<Properties, Error> {
    let bytes = read_start(path, LARGEST + 1)?;
    match bytes.len() as u64 <= LARGEST {
        true => Ok(Properties::parse(&bytes)),
        false => Err(Error::NotAConfig { path: path.to_owned() }),
    }
}

fn looks_like_a_config(path: &Path, properties: &Properties) -> bool {
    let keys = properties.entries.iter().map(|entry| &entry.key);
    let mut keys = keys.chain(properties.bad_escapes.iter().map(|(_, key)| key));
    path.extension().is_some_and(|end| end == "cfg" || end == "properties")
        || keys.any(|key| key == "dataDir" || key == "clientPort" || key.starts_with("server."))
}
