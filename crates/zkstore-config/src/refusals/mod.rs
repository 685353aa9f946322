//! What keeps a server from starting. The test of these rules is each release's own parser.

mod clients;
mod members;
mod values;

use crate::keys::DATA_DIR;
use crate::{Mistake, Release, ZooCfg};

/// The greatest `myid` that leaves room for the marks of extended node types in a session's id.
const GREATEST_EXTENDED_ID: i64 = 254;

impl ZooCfg {
    /// The mistakes at which this release stops, for the server with this `myid`. Each has its
    /// [`server_error`](Mistake::server_error). No name is looked up, and no class is looked for.
    pub fn refusals(&self, release: Release, myid: Option<i64>) -> Vec<Mistake> {
        let config = self.as_java_reads();
        let mut found = config.bad_escapes.clone();
        found.extend(config.lacks(DATA_DIR));
        found.extend(config.wrong_values(release));
        found.extend(config.wrong_listeners(release));
        match config.members(release) {
            Ok(servers) => {
                let own = servers.iter().find(|server| Some(server.id) == myid);
                found.extend(own.and_then(|own| config.other_listener(own, release)));
            }
            Err(mistake) => found.push(mistake),
        }
        if config.ensemble(release).is_ok_and(|ensemble| ensemble.is_some()) {
            for key in ["initLimit", "syncLimit"] {
                found.extend(config.lacks(key).or_else(|| config.is_zero(key)));
            }
            found.extend(config.id_too_large(myid, release));
        }
        found
    }

    fn lacks(&self, key: &str) -> Option<Mistake> {
        let text = format!("{key} is not set");
        self.get(key).is_none().then(|| self.mistake(key, 0, &text).stops(&text))
    }

    fn is_zero(&self, key: &str) -> Option<Mistake> {
        let entry = self.get(key).filter(|_| self.int(key) == Some(0))?;
        Some(self.about(entry, "must not be 0").stops(format!("{key} is not set")))
    }

    /// Such a member runs, but never serves.
    fn id_too_large(&self, myid: Option<i64>, release: Release) -> Option<Mistake> {
        let is_limited = self.extended_types() == Some(true) && release >= Release::new(3, 5, 4);
        let id = myid.filter(|&id| is_limited && id > GREATEST_EXTENDED_ID)?;
        let text = format!(
            "with extendedTypesEnabled, myid can be at most {GREATEST_EXTENDED_ID}, but it is {id}"
        );
        Some(
            self.mistake("", 0, text)
                .stops("extendedTypesEnabled is true but Server ID is too large"),
        )
    }
}
