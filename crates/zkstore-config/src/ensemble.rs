//! The members of an ensemble.

use std::borrow::Cow;
use std::path::Path;

use zkstore_format::Printable;

use crate::error::INVALID;
use crate::keys::{DYNAMIC_FILE, SERVER, is_of_groups};
use crate::properties::Entry;
use crate::{Error, Mistake, Release, Scope, Server, ZooCfg};

/// The servers that a member knows, and how it talks to them.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ensemble {
    /// The `server.N` lines.
    pub servers: Vec<Server>,
    /// `sslQuorum`
    pub ssl_quorum: bool,
}

impl ZooCfg {
    /// The ensemble as this release sees it, or `None` if the server is standalone. It reads the
    /// `dynamicConfigFile` anew. It takes some lines that [a server refuses](Self::refusals), if
    /// their meaning is clear.
    pub fn ensemble(&self, release: Release) -> Result<Option<Ensemble>, Error> {
        let servers = self.servers(release)?;
        let least = if self.may_stand_alone(release) { 2 } else { 1 };
        Ok((servers.len() >= least)
            .then(|| Ensemble { servers, ssl_quorum: self.is_on("sslQuorum") }))
    }

    /// The `server.N` lines. A standalone server may have one.
    pub fn servers(&self, release: Release) -> Result<Vec<Server>, Error> {
        let list = self.server_list(release, true)?;
        let shared_port = self.get("clientPort").and_then(|entry| entry.value.parse().ok());
        let server = |entry: &Entry| {
            let server = list.server_in(entry, &entry.value, release)?;
            Ok(Server { client_port: server.client_port.or(shared_port), ..server })
        };
        list.server_lines().map(server).collect()
    }

    pub(crate) fn may_stand_alone(&self, release: Release) -> bool {
        let is_off = |entry: &Entry| entry.value.eq_ignore_ascii_case("false");
        !(release.reconfigures() && self.get("standaloneEnabled").is_some_and(is_off))
    }

    pub(crate) fn server_lines(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.key.starts_with(SERVER))
    }

    pub(crate) fn group_lines(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| is_of_groups(&entry.key))
    }

    pub(crate) fn server_in(
        &self,
        entry: &Entry,
        value: &str,
        release: Release,
    ) -> Result<Server, Mistake> {
        Server::read(&entry.key, value, release)
            .map_err(|(why, words)| self.about(entry, why).stops(words))
    }

    /// The file with the `server.N` lines. On another host, a copy beside this file will do for that.
    pub(crate) fn server_list(
        &self,
        release: Release,
        takes_copy: bool,
    ) -> Result<Cow<'_, ZooCfg>, Mistake> {
        let Some(entry) = self.get(DYNAMIC_FILE).filter(|_| release.reconfigures()) else {
            return Ok(Cow::Borrowed(self));
        };
        if let Some(line) = self.server_lines().chain(self.group_lines()).next() {
            let mistake = self.about(line, "must be in the dynamicConfigFile, and not here");
            return Err(mistake.stops("must be in a separate dynamic config file"));
        }
        let name = Path::new(&entry.value).file_name().filter(|_| takes_copy);
        let copy = name.map(|name| self.path().with_file_name(name));
        let mut files = self.places(&entry.value).into_iter().chain(copy);
        let missing = || {
            let way_out =
                if takes_copy { "; a copy of it can be put beside this file" } else { "" };
            self.about(entry, format_args!("is missing, or cannot be read{way_out}")).stops(INVALID)
        };
        files.find_map(|file| ZooCfg::read_any(&file).ok()).map(Cow::Owned).ok_or_else(missing)
    }
}

/// Reads a `myid` file. A server stops unless its first line is a number alone.
pub fn read_myid(path: &Path) -> Result<i64, Error> {
    let line = &zkstore_fs::first_line(path)?.unwrap_or_default();
    str::from_utf8(line).ok().and_then(|text| text.parse().ok()).ok_or_else(|| {
        let has_mark = line.starts_with("\u{feff}".as_bytes());
        let message = match Printable(line) {
            _ if has_mark => {
                "myid starts with a byte-order mark, which a server does not take".into()
            }
            line => format!("the first line of myid is \"{line}\", which is not a number alone"),
        };
        Mistake { scope: Scope::Server, message, server_error: None }
            .stops("is not a number")
            .into()
    })
}
