//! What is wrong with the `zoo.cfg`.

use std::path::Path;

use zkstore_config::{Mistake, Release, Scope, ZooCfg};
use zkstore_format::Printable;
use zkstore_fs::{Layout, Lock, parent_of};

use super::myid::Myid;
use crate::server::SNAPSHOTS_AMONG_LOGS;
use crate::{Code, Finding, Severity};

/// Many systems empty these at a boot, or delete their old files.
const TEMPORARY: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

pub(super) fn find(config: &ZooCfg, layout: &Layout, release: Release) -> Vec<Finding> {
    let myid = Myid::read(config, layout);
    let mut found = refusals(config, release, myid.id());
    found.extend(myid.judge(&config.as_java_reads(), release));
    found.extend(
        config.misread_folder().map(|mistake| Finding::of_mistake(Code::ConfigInvalid, mistake)),
    );
    found.extend(unusable_folders(config, layout, release));

    let misread = |it: &Mistake| Finding::new(Severity::Warning, Code::ConfigMisread, &it.message);
    found.extend(config.warnings(Scope::Server).map(misread));
    let mut warn = |code, message: &str| {
        found.push(Finding::new(Severity::Warning, code, message).at(config.path(), None));
    };
    if config.purge_interval().is_ok_and(|interval| interval.is_zero()) && !Lock::has_purger(layout)
    {
        let message = "autopurge.purgeInterval is 0 or not set, so the server deletes no old file, \
                       and the disk will fill";
        warn(Code::AutopurgeOff, message);
    }
    if config.servers(release).is_ok()
        && !config.as_java_reads().has_client_port(release, myid.id())
    {
        warn(Code::NoClientPort, "no port is set for clients, so none can connect");
    }
    let is_temporary = |dir: &&Path| TEMPORARY.iter().any(|place| dir.starts_with(place));
    if let Some(dir) = [layout.snapshot_dir(), layout.log_dir()].into_iter().find(is_temporary) {
        warn(
            Code::DataInTmp,
            &format!("the data is in {}, where the system may delete it", Printable::path(dir)),
        );
    }
    found
}

pub(super) fn refusals(config: &ZooCfg, release: Release, myid: Option<i64>) -> Vec<Finding> {
    let finding =
        |mistake| Finding::of_mistake(Code::ConfigInvalid, mistake).at(config.path(), None);
    config.refusals(release, myid).into_iter().map(finding).collect()
}

fn unusable_folders(config: &ZooCfg, layout: &Layout, release: Release) -> Option<Finding> {
    let error = |code, message: &str| Finding::new(Severity::Error, code, message);
    let missing = [layout.log_dir(), layout.snapshot_dir()].into_iter().find(|dir| !dir.exists());
    if let Some(dir) = missing.filter(|_| {
        config.storage().datadir_autocreate == Some(false) && release >= Release::new(3, 5, 0)
    }) {
        let finding = error(Code::ConfigInvalid, "it is missing, and datadir.autocreate is off");
        return Some(
            finding.at(dir, None).server_says("automatic data directory creation is disabled"),
        );
    }
    if let Some(dir) = layout.folders().find_map(given_too_deep) {
        let message = "the server makes its own version-2 in this folder, and misses the files \
                       that are here. Give it the folder above";
        return Some(error(Code::ConfigInvalid, message).at(dir, None));
    }
    // A server compares the two paths as text.
    let is_spelled_twice =
        config.folders().is_ok_and(|(data, logs)| logs.is_some_and(|logs| logs != data));
    let has_snapshots = || layout.list().is_ok_and(|files| !files.snapshots.is_empty());
    (is_spelled_twice && !layout.is_split() && release.refuses_mixed_folders() && has_snapshots())
        .then(|| {
            let message =
                "dataDir and dataLogDir are two names of one folder; give both the same path";
            error(Code::ConfigInvalid, message)
                .at(config.path(), None)
                .server_says(SNAPSHOTS_AMONG_LOGS)
        })
}

/// The `dataDir` or `dataLogDir` of a `folder` with no data, if that is itself a `version-2` with some.
fn given_too_deep(folder: &Path) -> Option<&Path> {
    let has_data = |folder: &Path| {
        Layout::new(parent_of(folder), None).list().is_ok_and(|files| !files.is_empty())
    };
    let given = parent_of(folder);
    (given.ends_with(Layout::VERSION_DIR) && has_data(given) && !has_data(folder)).then_some(given)
}
