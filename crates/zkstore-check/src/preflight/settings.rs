//! What is wrong with single lines. No message has a value, since a stray backslash can join a
//! password to any line.

use zkstore_config::ZooCfg;

use super::{invalid, keys};
use crate::{Code, Finding, Severity};

pub(super) fn find(config: &ZooCfg) -> Vec<Finding> {
    let warning = |code, message: String| Finding::new(Severity::Warning, code, message);
    let mut found = Vec::new();
    for entry in keys::NUMBERS.into_iter().filter_map(|key| config.get(key)) {
        if entry.value.parse::<i32>().is_err() {
            let why = match entry.value.contains('#') {
                true => "; a # starts a comment only at the start of a line",
                false => "",
            };
            let message =
                config.at(entry.line, format_args!("{} is not a whole number{why}", entry.key));
            found.push(invalid(config, message, "java.lang.NumberFormatException"));
        }
    }

    let ignored = config.get(keys::MAX_BUFFER).map(|entry| {
        let why = "ZooKeeper ignores jute.maxbuffer in this file; give it to the JVM with -D";
        config.at(entry.line, why)
    });
    let misread = config.warnings().iter().cloned().chain(ignored);
    found.extend(misread.map(|message| warning(Code::ConfigMisread, message)));

    let interval =
        config.get(keys::PURGE_INTERVAL).map_or(Ok(0), |entry| entry.value.parse::<i32>());
    if interval.is_ok_and(|hours| hours <= 0) {
        let message = format!(
            "{} is 0 or not set, so the server deletes no old file, and the disk will fill",
            keys::PURGE_INTERVAL
        );
        found.push(warning(Code::AutopurgeOff, message).at(config.path(), None));
    }
    found
}
