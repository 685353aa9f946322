//! The few keys of a `zoo.cfg` that say where the data is and how much of it to keep.

use std::fmt::Display;
use std::ops::Deref;
use std::path::Path;

use anyhow::Result;
use zkstore::config::{Error, ZooCfg};
use zkstore::retention::Policy;

use crate::failure::Failure;
use crate::output::say;

pub(super) const DATA_DIR: &str = "dataDir";
pub(super) const DATA_LOG_DIR: &str = "dataLogDir";
const RETAIN_COUNT: &str = "autopurge.snapRetainCount";
const KEYS: [&str; 3] = [DATA_DIR, DATA_LOG_DIR, RETAIN_COUNT];

/// A server's configuration file.
pub(crate) struct Config(ZooCfg);

impl Config {
    /// Reads the file and warns of what a server would misread. `None` if it is no such file.
    pub(super) fn read(path: &Path) -> Result<Option<Config>> {
        let config = Config::read_quietly(path)?;
        config.iter().flat_map(|config| config.warnings()).for_each(say::warning);
        Ok(config)
    }

    pub(super) fn read_quietly(path: &Path) -> Result<Option<Config>> {
        match ZooCfg::read(path, &KEYS) {
            Ok(config) => Ok(Some(Config(config))),
            Err(Error::NotAConfig(_)) => Ok(None),
            Err(Error::Fs(error)) => Err(error.into()),
            Err(bad_escape) => Err(Failure::usage(bad_escape.to_string())
                .advise("a backslash starts an escape: write paths with / or \\\\")
                .into()),
        }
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

    pub(super) fn warn(&self, line: usize, message: impl Display) {
        say::warning(self.at(line, message));
    }
}

impl Deref for Config {
    type Target = ZooCfg;

    fn deref(&self) -> &ZooCfg {
        &self.0
    }
}
