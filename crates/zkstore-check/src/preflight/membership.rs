//! Whether a member of an ensemble finds itself in the list of servers.

use std::path::Path;

use zkstore_config::{Entry, ZooCfg};
use zkstore_format::Printable;
use zkstore_fs::{Layout, first_bytes};

use super::{invalid, keys};
use crate::{Code, Finding, Severity};

pub(super) fn find(config: &ZooCfg, layout: &Layout) -> Vec<Finding> {
    let ids = match server_ids(config) {
        Ok(ids) => ids,
        Err(finding) => return vec![*finding],
    };
    let must_vote = config
        .get(keys::STANDALONE_ENABLED)
        .is_some_and(|entry| entry.value.eq_ignore_ascii_case("false"));
    let is_ensemble = ids.len() > 1 || (must_vote && !ids.is_empty());

    let is_unset = |key: &&str| config.get(key).is_none_or(|entry| entry.value.parse() == Ok(0));
    let unset = ["initLimit", "syncLimit"].into_iter().filter(|key| is_ensemble && is_unset(key));
    let unset = unset.map(|key| {
        invalid(config, format!("an ensemble needs {key}"), format!("{key} is not set"))
    });
    let myid = layout.snapshot_dir().with_file_name("myid");
    unset.chain(judge_myid(&myid, is_ensemble.then_some(&ids[..]))).collect()
}

/// The numbers of the `server.N` lines, which may be in a file of their own.
fn server_ids(config: &ZooCfg) -> Result<Vec<i64>, Box<Finding>> {
    let Some(dynamic) = config.get(keys::DYNAMIC_FILE) else { return ids_in(config) };
    if let Some(entry) = servers_in(config).next() {
        let why = "the servers must be listed in the dynamicConfigFile, and not here too";
        let says = "must be in a separate dynamic config file";
        return Err(invalid(config, config.at(entry.line, why), says).into());
    }
    match config.read_named(dynamic, &[keys::SERVER]) {
        Some(list) => ids_in(&list),
        None => {
            let why = "the dynamicConfigFile is missing, cannot be read, or lists no server";
            Err(invalid(config, config.at(dynamic.line, why), "Invalid config, exiting abnormally")
                .into())
        }
    }
}

fn servers_in(config: &ZooCfg) -> impl Iterator<Item = &Entry> {
    config.entries().iter().filter(|entry| entry.key.starts_with(keys::SERVER))
}

fn ids_in(config: &ZooCfg) -> Result<Vec<i64>, Box<Finding>> {
    let id = |entry: &Entry| {
        entry.key[keys::SERVER.len()..].parse().map_err(|_| {
            let message =
                config.at(entry.line, "a key that starts with server. must end in a number");
            Box::new(invalid(config, message, "java.lang.NumberFormatException"))
        })
    };
    servers_in(config).map(id).collect()
}

/// A lone server needs no `myid`, but it too stops at one that holds no number.
fn judge_myid(path: &Path, ensemble: Option<&[i64]>) -> Option<Finding> {
    let wrong = |message: String, server_says: String| {
        Finding::new(Severity::Error, Code::MyidWrong, message)
            .at(path, None)
            .server_says(server_says)
    };
    if !path.is_file() {
        let message = "it is missing, and a member of an ensemble needs it";
        return ensemble.map(|_| wrong(message.into(), "myid file is missing".into()));
    }
    let line = match first_line(path) {
        Ok(line) => line,
        Err(error) => {
            let finding = Finding::new(Severity::Error, Code::FileUnreadable, error.to_string());
            return Some(finding.at(path, None));
        }
    };
    let Some(id) = str::from_utf8(&line).ok().and_then(|text| text.parse::<i64>().ok()) else {
        let line = Printable(&line);
        let message = format!("its first line is \"{line}\", which is not a number alone");
        return Some(wrong(message, format!("serverid {line} is not a number")));
    };
    let ids = ensemble.filter(|ids| !ids.contains(&id))?;
    let ids = Vec::from_iter(ids.iter().map(i64::to_string)).join(", ");
    let message = format!("it holds {id}, but the servers are {ids}");
    Some(wrong(message, format!("My id {id} not in the peer list")))
}

fn first_line(path: &Path) -> Result<Vec<u8>, zkstore_fs::Error> {
    Ok(first_bytes(path)?.into_iter().take_while(|byte| !b"\r\n".contains(byte)).collect())
}
