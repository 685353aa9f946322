//! From the paths in a `zoo.cfg` to folders on this machine.

use std::fs;
use std::io::ErrorKind::PermissionDenied;
use std::path::{Path, PathBuf};

use zkstore_format::Printable;
use zkstore_fs::Layout;

use crate::keys::{DATA_DIR, DATA_LOG_DIR};
use crate::properties::Entry;
use crate::{Error, Mistake, Scope, ZooCfg};

const MISSING: &str = "names no folder on this machine";

impl ZooCfg {
    /// The `dataDir` and the `dataLogDir` just as a server takes them. They need not exist.
    pub fn folders(&self) -> Result<(&Path, Option<&Path>), Error> {
        let log_dir = self.folder_entry(DATA_LOG_DIR)?.map(|entry| Path::new(&entry.value));
        Ok((Path::new(&self.data_dir_entry()?.value), log_dir))
    }

    /// The server's data on this machine. `log_dir` overrides the `dataLogDir`.
    pub fn layout(&self, log_dir: Option<&Path>) -> Result<Layout, Error> {
        let data_dir = self.locate(self.data_dir_entry()?)?;
        let log_dir = match log_dir {
            Some(given) => Some(given.to_owned()),
            None => self.folder_entry(DATA_LOG_DIR)?.map(|entry| self.locate(entry)).transpose()?,
        };
        let layout = Layout::discover(&data_dir, Some(log_dir.as_ref().unwrap_or(&data_dir)))?;
        // A server with no dataLogDir logs here. If none has, the key was probably lost.
        let is_lost = log_dir.is_none() && layout.list()?.logs.is_empty();
        Ok(if is_lost { Layout::discover(&data_dir, None)? } else { layout })
    }

    /// Like [`ZooCfg::layout`], for a server that may never have run. It makes a missing `dataLogDir`,
    /// but a missing `dataDir` more likely means that the file is another host's.
    pub fn layout_before_start(&self, log_dir: Option<&Path>) -> Result<Layout, Error> {
        let data_dir = self.locate(self.data_dir_entry()?)?;
        match log_dir {
            Some(_) => Ok(Layout::discover(&data_dir, log_dir)?),
            None => self.layout_at(&data_dir),
        }
    }

    /// The folders that the server will use on this host, which may be new.
    pub fn own_layout(&self) -> Result<Layout, Error> {
        self.layout_at(&self.locate_or_new(self.data_dir_entry()?)?)
    }

    /// The mistake by which a server looks for its data elsewhere than where it was meant to.
    pub fn misread_folder(&self) -> Option<Mistake> {
        let java = self.as_java_reads();
        [DATA_DIR, DATA_LOG_DIR].into_iter().find_map(|key| {
            let entry = self.get(key)?;
            let is_lost = self.places(&entry.value).is_empty() && self.locate(entry).is_ok();
            let text = "is not read as it was meant, so the server will not find the files there";
            (is_lost || java.get(key).is_none()).then(|| self.about(entry, text))
        })
    }

    fn layout_at(&self, data_dir: &Path) -> Result<Layout, Error> {
        let log_dir = self.folder_entry(DATA_LOG_DIR)?.map(|entry| self.locate_or_new(entry));
        if log_dir.is_none()
            && let Err(error @ zkstore_fs::Error::LogsElsewhere(_)) =
                Layout::discover(data_dir, None)
        {
            return Err(error.into());
        }
        Ok(Layout::new(data_dir, log_dir.transpose()?.as_deref()))
    }

    fn locate_or_new(&self, entry: &Entry) -> Result<PathBuf, Error> {
        let path = PathBuf::from(&entry.value);
        let is_plain = path.is_absolute() && why_misread(entry).is_none() && !may_be_joined(entry);
        if is_plain { Ok(path) } else { self.locate(entry) }
    }

    pub(crate) fn warn_of_paths(&mut self) {
        for key in [DATA_DIR, DATA_LOG_DIR] {
            let warning =
                self.get(key).and_then(|entry| Some(self.about(entry, why_misread(entry)?)));
            self.warnings.extend(warning);
        }
    }

    /// The distinct places that exist and that `value` may mean. A server resolves a relative path
    /// from wherever it was started, which is usually here, or in `conf`, or above that.
    pub(crate) fn places(&self, value: &str) -> Vec<PathBuf> {
        let file = std::path::absolute(self.path()).unwrap_or_default();
        let bases = [Path::new("")].into_iter().chain(file.ancestors().skip(1).take(2));
        let mut places: Vec<PathBuf> = Vec::new();
        for place in bases.map(|base| base.join(value)) {
            let is_same = |known| fs::canonicalize(known).ok() == fs::canonicalize(&place).ok();
            // An absolute path that cannot be looked at gets the error that says why.
            let is_hidden = |error: std::io::Error| {
                Path::new(value).is_absolute() && error.kind() == PermissionDenied
            };
            if place.try_exists().unwrap_or_else(is_hidden) && !places.iter().any(is_same) {
                places.push(place);
            }
        }
        places
    }

    /// The one folder that the first reading of the value leads to. Java's reading comes first,
    /// since that is where a server with this file has written.
    fn locate(&self, entry: &Entry) -> Result<PathBuf, Error> {
        let (javas, typed) = (entry.value.as_str(), entry.as_typed.as_str());
        let readings = [javas, typed, before_comment(javas), before_comment(typed)];
        let found = readings.iter().map(|value| self.places(value)).find(|found| !found.is_empty());
        let mut places = found.unwrap_or_default();
        if places.iter().any(|place| place.join(Layout::VERSION_DIR).exists()) {
            places.retain(|place| place.join(Layout::VERSION_DIR).exists());
        }
        let problem = match (&places[..], why_misread(entry)) {
            ([only], _) => return Ok(only.clone()),
            ([one, other, ..], _) => {
                format!(
                    "is relative, and could be {} or {}",
                    Printable::path(one),
                    Printable::path(other)
                )
            }
            ([], Some(why)) => format!("{MISSING}, and {why}"),
            _ if may_be_joined(entry) => format!(
                "{MISSING}. The file may be another host's, or a \\ may have joined the next line to this one"
            ),
            _ if Path::new(javas).is_relative() => {
                format!("{MISSING}, and is relative to wherever the server was started")
            }
            _ => format!("{MISSING}: the file may be another host's"),
        };
        Err(Error::NoFolder { mistake: self.about(entry, problem) })
    }

    fn data_dir_entry(&self) -> Result<&Entry, Error> {
        let unset = || {
            let text = match self.solr_data() {
                Some(dir) => format!(". If it is Solr's, the data is in {}", Printable::path(&dir)),
                None => String::new(),
            };
            self.mistake(DATA_DIR, 0, format_args!("the configuration does not set dataDir{text}"))
        };
        self.folder_entry(DATA_DIR)?.ok_or_else(|| Error::NoFolder { mistake: unset() })
    }

    /// Solr runs a server within itself, and gives it this `dataDir` if its `zoo.cfg` has none.
    pub fn solr_data(&self) -> Option<PathBuf> {
        Some(self.path().with_file_name("zoo_data"))
            .filter(|dir| self.get(DATA_DIR).is_none() && dir.is_dir())
    }

    fn folder_entry(&self, key: &str) -> Result<Option<&Entry>, Error> {
        if let Some(mistake) = self.bad_escapes.iter().find(|it| it.scope == Scope::Folders) {
            return Err(mistake.clone().into());
        }
        match self.get(key) {
            Some(entry) if entry.value.is_empty() => {
                Err(Error::BadValue { mistake: self.about(entry, "is empty") })
            }
            entry => Ok(entry),
        }
    }
}

/// Why a server takes the path otherwise than it was probably meant.
fn why_misread(Entry { value, as_typed, .. }: &Entry) -> Option<&'static str> {
    let is_bare_drive = matches!(value.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', next, ..] if !b"/\\".contains(next));
    if before_comment(value) != value {
        Some("has a # comment after it, which ZooKeeper takes for part of the path")
    } else if value != as_typed {
        Some("is in UTF-8, which ZooKeeper reads as Latin-1")
    } else if is_bare_drive {
        Some(
            "starts with a drive but no folder: Java drops single backslashes, so write it as D:/zk/data",
        )
    } else {
        let is_literal = value.starts_with(['"', '\'', '~']) || value.contains('$');
        is_literal
            .then_some("is taken as it stands, since ZooKeeper knows no quotes, ~ or variables")
    }
}

/// A stray backslash at the end of a line joins the next to it, which may hold a password.
fn may_be_joined(Entry { value, .. }: &Entry) -> bool {
    value.contains(['=', ' ', '\t']) || value.get(2..).is_some_and(|rest| rest.contains(':'))
}

/// The value without what its writer took for a comment.
fn before_comment(value: &str) -> &str {
    let comment = [" #", "\t#"].iter().filter_map(|start| value.find(start)).min();
    value[..comment.unwrap_or(value.len())].trim_end()
}
