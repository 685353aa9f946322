//! Settings whose values a server cannot take, alone or together.

use crate::keys::{METRICS_CLASS, PURGE_INTERVAL, SASL, SASL_THREADS, TYPED, Type};
use crate::properties::Entry;
use crate::server_line::is_observer;
use crate::{Mistake, Release, ZooCfg};

const DEFAULT_TICK: i32 = 2000;

impl ZooCfg {
    pub(super) fn wrong_values(&self, release: Release) -> Vec<Mistake> {
        let mut found = Vec::new();
        for (kind, _, keys) in TYPED.iter().filter(|(_, since, _)| release >= *since) {
            let entries = keys.split_whitespace().filter_map(|key| self.get(key));
            found.extend(entries.filter_map(|entry| self.wrong_type(entry, *kind)));
        }
        found.extend(match release.reads_purge_units() {
            true => self.interval_setting().err(),
            false => self.number(PURGE_INTERVAL).err(),
        });
        let role = self.get("peerType").and_then(|entry| {
            let (_, words) = is_observer(&entry.value).err()?;
            Some(self.about(entry, "must be participant or observer").stops(words))
        });
        found.extend(role);
        found.extend(self.is_zero("tickTime").or_else(|| self.wrong_timeouts(release)));
        if release.has_sasl() {
            found.extend(self.number(SASL_THREADS).err().or_else(|| self.wrong_sasl()));
        }
        if release >= Release::new(3, 6, 0) {
            found.extend(self.wrong_election().into_iter().chain(self.wrong_metrics_class()));
        }
        found
    }

    fn wrong_type(&self, entry: &Entry, kind: Type) -> Option<Mistake> {
        let is = |word| entry.value.eq_ignore_ascii_case(word);
        match kind {
            Type::Int => self.number(&entry.key).err(),
            Type::Long => entry.value.parse::<i64>().is_err().then(|| self.not_a_number(entry)),
            Type::Flag if is("true") || is("false") => None,
            Type::Flag => Some(self.about(entry, "must be true or false").stops("Invalid option")),
        }
    }

    fn wrong_timeouts(&self, release: Release) -> Option<Mistake> {
        let tick = self.int("tickTime").unwrap_or(DEFAULT_TICK);
        let timeout = |key, ticks| match self.int(key).unwrap_or(-1) {
            -1 if release.reconfigures() => tick.wrapping_mul(ticks),
            millis => millis,
        };
        let (least, most) = (timeout("minSessionTimeout", 2), timeout("maxSessionTimeout", 20));
        (least > most).then(|| {
            let text = format!(
                "minSessionTimeout comes to {least}, which is above the maxSessionTimeout of {most}"
            );
            self.mistake("", 0, text)
                .stops("minSessionTimeout must not be larger than maxSessionTimeout")
        })
    }

    /// Each of these keys needs the one before it.
    fn wrong_sasl(&self) -> Option<Mistake> {
        let [needed, key] =
            SASL.array_windows().find(|[needed, key]| self.is_on(key) && !self.is_on(needed))?;
        Some(
            self.about(self.get(key)?, format_args!("needs {needed}=true"))
                .stops("is disabled, so cannot enable"),
        )
    }

    fn wrong_election(&self) -> Option<Mistake> {
        let entry = self
            .get("electionAlg")
            .filter(|_| self.int("electionAlg").is_some_and(|it| it != 3))?;
        Some(self.about(entry, "must be 3").stops("Invalid electionAlg value"))
    }

    fn wrong_metrics_class(&self) -> Option<Mistake> {
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_$".contains(c))
        };
        let entry = self.get(METRICS_CLASS).filter(|entry| !entry.value.split('.').all(is_word))?;
        Some(
            self.about(entry, "is not the name of a class")
                .stops("metrics provider class was not found"),
        )
    }
}
