//! The few keys of a `zoo.cfg` that say where the data is and how much of it to keep.
//!
//! These files hold passwords. So no other entry is kept, and no message quotes a line.

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use zkstore::format::Printable;
use zkstore::fs::{self, open_regular};
use zkstore::retention::Policy;

use super::near_miss::is_near_miss;
use super::properties::{Entry, Properties};
use crate::failure::Failure;
use crate::output::say;

pub(super) const DATA_DIR: &str = "dataDir";
pub(super) const DATA_LOG_DIR: &str = "dataLogDir";
const RETAIN_COUNT: &str = "autopurge.snapRetainCount";
const KEYS: [&str; 3] = [DATA_DIR, DATA_LOG_DIR, RETAIN_COUNT];

/// Anything larger is some other kind of file.
const LARGEST: u64 = 1 << 20;

/// A server's configuration file.
pub(crate) struct Config {
    pub(super) path: PathBuf,
    entries: Vec<Entry>,
}

impl Config {
    /// Reads the file and warns of what a server would misread. `None` if it is no such file.
    pub(super) fn read(path: &Path) -> Result<Option<Config>> {
        let mut bytes = Vec::new();
        let read = open_regular(path)?.take(LARGEST + 1).read_to_end(&mut bytes);
        if read.map_err(fs::Error::io("read", path))? as u64 > LARGEST {
            return Ok(None);
        }
        let properties = Properties::parse(&bytes);
        let is_named_so = path.extension().is_some_and(|end| end == "cfg" || end == "properties");
        let keys = properties.entries.iter().map(|entry| &entry.key);
        let mut keys = keys.chain(properties.bad_escapes.iter().map(|(_, key)| key));
        if !is_named_so && !keys.any(|key| key == DATA_DIR || key == "clientPort") {
            return Ok(None);
        }

        let mut config = Config { path: path.to_owned(), entries: Vec::new() };
        config.check_encoding(&properties)?;
        properties.entries.into_iter().for_each(|entry| config.add(entry));
        Ok(Some(config))
    }

    /// The policy that the server's own autopurge has.
    pub(crate) fn retention(&self) -> Result<Policy, Failure> {
        let Some(entry) = self.get(RETAIN_COUNT) else { return Ok(Policy::default()) };
        let count: i64 = entry.value.parse().map_err(|_| {
            let cause = match entry.value.contains('#') {
                true => "has a # after it, which starts a comment only at the start of a line",
                false => "is not a whole number",
            };
            Failure::usage(self.at(entry.line, format_args!("{RETAIN_COUNT} {cause}")))
                .advise("correct it, or give the count with -n")
        })?;
        let policy = Policy::from_retain_count(count);
        if usize::try_from(count) != Ok(policy.count()) {
            let raised = format_args!("{RETAIN_COUNT} is too low; keeping {}", policy.count());
            self.warn(entry.line, raised);
        }
        Ok(policy)
    }

    pub(super) fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    /// `message`, with the file and line before it.
    pub(super) fn at(&self, line: usize, message: impl Display) -> String {
        format!("{}, line {line}: {message}", Printable::path(&self.path))
    }

    pub(super) fn warn(&self, line: usize, message: impl Display) {
        say::warning(self.at(line, message));
    }

    fn add(&mut self, entry: Entry) {
        let (line, key) = (entry.line, entry.key.as_str());
        if !KEYS.contains(&key) {
            if let Some(meant) = KEYS.iter().find(|meant| is_near_miss(key, meant)) {
                let key = Printable(key.as_bytes());
                self.warn(line, format_args!("ZooKeeper ignores the key {key}; is it {meant}?"));
            }
            return;
        }
        if let Some(earlier) = self.get(key).filter(|earlier| earlier.value != entry.value) {
            self.warn(line, format_args!("{key} is set again, overriding line {}", earlier.line));
        }
        self.entries.retain(|earlier| earlier.key != key);
        self.entries.push(entry);
    }

    fn check_encoding(&self, properties: &Properties) -> Result<(), Failure> {
        if properties.is_utf16 {
            self.warn(1, "the file is in UTF-16, which ZooKeeper cannot read");
        }
        let first = properties.entries.first().filter(|first| first.line == 1);
        if let Some(Entry { key, .. }) = first.filter(|first| KEYS.contains(&first.key.as_str()))
            && properties.has_utf8_mark
        {
            self.warn(1, format_args!("a byte-order mark hides {key} from ZooKeeper itself"));
        }
        match properties.bad_escapes.iter().find(|(_, key)| KEYS.contains(&key.as_str())) {
            Some((line, key)) => {
                let message = self.at(*line, format_args!("{key} has a \\u that is no character"));
                Err(Failure::usage(message)
                    .advise("a backslash starts an escape: write paths with / or \\\\"))
            }
            None => Ok(()),
        }
    }
}
