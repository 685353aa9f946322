//! The `-D` settings of a server's JVM.

use std::env;

use zkstore_fs::read_start;

use crate::ZooCfg;
use crate::keys::{MAX_BUFFER, scope_of};
use crate::properties::Entry;

/// What `zkServer.sh` and Debian's service give the JVM, in their order.
const VARIABLES: [&str; 3] = ["JAVA_OPTS", "SERVER_JVMFLAGS", "JVMFLAGS"];
/// The scripts beside a `zoo.cfg` that set those variables.
const SCRIPTS: [&str; 3] = ["environment", "zookeeper-env.sh", "java.env"];
const LARGEST_SCRIPT: u64 = 1 << 20;

impl ZooCfg {
    /// Adds a system property by its full name, such as `zookeeper.digest.enabled` or `jute.maxbuffer`.
    /// It overrides an earlier one. As for a server, a key in the file overrides it.
    #[must_use]
    pub fn define(mut self, name: &str, value: &str) -> ZooCfg {
        let key = match name.strip_prefix("zookeeper.") {
            Some(key) => Some(key).filter(|&key| key != MAX_BUFFER && scope_of(key).is_some()),
            None => Some(name).filter(|&name| name == MAX_BUFFER),
        };
        if let Some(key) = key {
            self.properties.insert(0, Entry::given(key, value));
            self.storage = self.read_storage().0;
        }
        self
    }

    /// [Defines](Self::define) each `-Dname=value` in this process's `JAVA_OPTS`, `SERVER_JVMFLAGS` and
    /// `JVMFLAGS`, and in the `environment`, `zookeeper-env.sh` and `java.env` beside the file.
    /// It runs no script, so it passes over a value that has a variable in it.
    #[must_use]
    pub fn with_jvm_flags(self) -> ZooCfg {
        let scripts =
            SCRIPTS.map(|name| read_start(&self.path().with_file_name(name), LARGEST_SCRIPT));
        let scripts =
            scripts.iter().flatten().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let texts = Vec::from_iter(VARIABLES.iter().flat_map(env::var).chain(scripts));
        let lines = texts.iter().flat_map(|text| text.lines());
        lines.flat_map(flags_in).fold(self, |config, (name, value)| config.define(name, value))
    }

    pub(crate) fn is_defined_on(&self, key: &str) -> bool {
        let property = self.properties.iter().find(|entry| entry.key == key);
        property.is_some_and(|entry| entry.value.eq_ignore_ascii_case("true"))
    }
}

fn flags_in(line: &str) -> impl Iterator<Item = (&str, &str)> {
    let words = line.split(|c: char| c.is_whitespace() || "\"'\\".contains(c));
    let for_server =
        words.take_while(|word| !word.starts_with('#') && !word.starts_with("CLIENT_JVMFLAGS"));
    let flags = for_server.filter_map(|word| word.split_once("-D")?.1.split_once('='));
    flags.filter(|(_, value)| !value.is_empty() && !value.contains(['$', '`']))
}
