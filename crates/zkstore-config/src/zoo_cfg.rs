use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};

use zkstore_format::Printable;
use zkstore_fs::open_regular;

use crate::near_miss::correction;
use crate::properties::Properties;
use crate::{Entry, Error};

/// Anything larger is some other kind of file.
const LARGEST: u64 = 1 << 20;

/// Some keys of a server's configuration file.
#[derive(Debug)]
pub struct ZooCfg {
    path: PathBuf,
    entries: Vec<Entry>,
    warnings: Vec<String>,
}

impl ZooCfg {
    /// Reads the entries with these `keys` from the file at `path`. A key that ends in a dot, such as
    /// `server.`, stands for all that start with it.
    pub fn read(path: &Path, keys: &[&str]) -> Result<ZooCfg, Error> {
        ZooCfg::read_and_spell_check(path, keys, &[])
    }

    /// Like [`ZooCfg::read`], and it also warns of near misses of `other_keys`, whose values it does
    /// not keep.
    pub fn read_and_spell_check(
        path: &Path,
        keys: &[&str],
        other_keys: &[&str],
    ) -> Result<ZooCfg, Error> {
        let mut bytes = Vec::new();
        let read = open_regular(path)?.take(LARGEST + 1).read_to_end(&mut bytes);
        let is_small = read.map_err(zkstore_fs::Error::io("read", path))? as u64 <= LARGEST;
        let properties = is_small.then(|| Properties::parse(&bytes));
        let Some(properties) = properties.filter(|found| looks_like_a_config(path, found)) else {
            return Err(Error::NotAConfig(path.to_owned()));
        };

        let mut config =
            ZooCfg { path: path.to_owned(), entries: Vec::new(), warnings: Vec::new() };
        config.check_encoding(&properties, keys)?;
        properties.entries.into_iter().for_each(|entry| config.add(entry, keys, other_keys));
        Ok(config)
    }

    /// Reads the file that `entry` names, such as the `dynamicConfigFile`.
    ///
    /// A relative path starts where the server was started, which is often in or above `conf`.
    /// On another host, a file of that name beside this one will do.
    pub fn read_named(&self, entry: &Entry, keys: &[&str]) -> Option<ZooCfg> {
        let bases = [Path::new("")].into_iter().chain(self.path.ancestors().skip(1).take(2));
        let beside = Path::new(&entry.value).file_name().map(|name| self.path.with_file_name(name));
        bases
            .map(|base| base.join(&entry.value))
            .chain(beside)
            .find_map(|file| ZooCfg::read(&file, keys).ok())
    }

    /// The file that it was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The entry with this key. Of a repeated key, the last counts.
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    /// Every entry that was asked for.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// What a server would read otherwise than the file's writer probably meant, such as a
    /// misspelt or repeated key.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// `message`, with the file and the line before it.
    pub fn at(&self, line: usize, message: impl Display) -> String {
        format!("{}, line {line}: {message}", Printable::path(&self.path))
    }

    fn warn(&mut self, line: usize, message: impl Display) {
        self.warnings.push(self.at(line, message));
    }

    fn add(&mut self, entry: Entry, keys: &[&str], other_keys: &[&str]) {
        let (line, key) = (entry.line, entry.key.as_str());
        let is_key =
            |known: &&str| key == *known || (known.ends_with('.') && key.starts_with(known));
        if !keys.iter().any(is_key) {
            let mut known = keys.iter().chain(other_keys);
            if !other_keys.iter().any(is_key)
                && let Some(meant) = known.find_map(|known| correction(key, known))
            {
                let (key, meant) = (Printable(key.as_bytes()), Printable(meant.as_bytes()));
                self.warn(line, format_args!("ZooKeeper ignores the key {key}; is it {meant}?"));
            }
            return;
        }
        let overridden = self.get(key).filter(|earlier| earlier.value != entry.value);
        if let Some(earlier) = overridden.map(|earlier| earlier.line) {
            let key = Printable(key.as_bytes());
            self.warn(line, format_args!("{key} is set again, overriding line {earlier}"));
        }
        self.entries.retain(|earlier| earlier.key != key);
        self.entries.push(entry);
    }

    fn check_encoding(&mut self, properties: &Properties, keys: &[&str]) -> Result<(), Error> {
        if properties.is_utf16 {
            self.warn(1, "the file is in UTF-16, which ZooKeeper cannot read");
        }
        let first = properties.entries.first().filter(|first| first.line == 1);
        if let Some(Entry { key, .. }) = first.filter(|first| keys.contains(&first.key.as_str()))
            && properties.has_utf8_mark
        {
            self.warn(1, format_args!("a byte-order mark hides {key} from ZooKeeper itself"));
        }
        match properties.bad_escapes.iter().find(|(_, key)| keys.contains(&key.as_str())).cloned() {
            Some((line, key)) => Err(Error::BadEscape { path: self.path.clone(), line, key }),
            None => Ok(()),
        }
    }
}

fn looks_like_a_config(path: &Path, properties: &Properties) -> bool {
    let keys = properties.entries.iter().map(|entry| &entry.key);
    let mut keys = keys.chain(properties.bad_escapes.iter().map(|(_, key)| key));
    path.extension().is_some_and(|end| end == "cfg" || end == "properties")
        || keys.any(|key| key == "dataDir" || key == "clientPort" || key.starts_with("server."))
}
