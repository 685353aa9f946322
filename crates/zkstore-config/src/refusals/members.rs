//! The list of servers, with its groups and weights.

use std::collections::BTreeSet;

use crate::error::NOT_A_NUMBER;
use crate::keys::{GROUP, SERVER, SEVERAL_ADDRESSES, VERSION};
use crate::properties::Entry;
use crate::server_line::split;
use crate::{Mistake, Release, Server, ZooCfg};

impl ZooCfg {
    /// The servers, unless this release refuses their list.
    pub(super) fn members(&self, release: Release) -> Result<Vec<Server>, Mistake> {
        let list = self.server_list(release, false)?;
        let list = list.as_java_reads();
        if list.path() != self.path() {
            list.is_only_a_list()?;
        } else if let Some(version) = self.get(VERSION).filter(|_| release.reconfigures()) {
            let wrong =
                |_| self.about(version, "is the number of a list of servers, and must be hex");
            i64::from_str_radix(&version.untrimmed, 16)
                .map_err(|why| wrong(why).stops(NOT_A_NUMBER))?;
        }
        let server = |entry: &Entry| {
            let has_several =
                release.reads_several_addresses() && split(&entry.untrimmed, '|').len() > 1;
            let has_id = entry.key[SERVER.len()..].parse::<i64>().is_ok();
            if has_id && has_several && !self.is_defined_on(SEVERAL_ADDRESSES) {
                let text = format!(
                    "has several addresses, which need -Dzookeeper.{SEVERAL_ADDRESSES}=true"
                );
                return Err(list.about(entry, text).stops("Multiple address feature is disabled"));
            }
            list.server_in(entry, &entry.untrimmed, release)
        };
        let servers = list.server_lines().map(server).collect::<Result<Vec<_>, _>>()?;
        let voters = Vec::from_iter(servers.iter().filter(|server| !server.is_observer));
        // An oracle takes the place of groups.
        if self.get("oraclePath").is_none() || release < Release::new(3, 8, 0) {
            list.has_sound_groups(&voters, release)?;
        }
        let refuse = |text: &str, words: &str| Err(list.mistake(SERVER, 0, text).stops(words));
        match (voters.len(), self.may_stand_alone(release)) {
            (0, false) => refuse(
                "standaloneEnabled=false needs a server.N line that is no observer",
                "number of participants should be >0",
            ),
            (0 | 1, true) if servers.len() > voters.len() => {
                refuse("an observer needs two servers that vote", "Observers w/o")
            }
            (2.., _)
                if self.int("electionAlg") != Some(0)
                    && voters.iter().any(|it| !it.has_election_port) =>
            {
                refuse("each server.N line needs two ports", "Missing election port for server")
            }
            _ => Ok(servers),
        }
    }

    fn is_only_a_list(&self) -> Result<(), Mistake> {
        self.bad_escapes.first().cloned().map_or(Ok(()), Err)?;
        if let Some(version) = self.get(VERSION) {
            let mistake =
                self.about(version, "must not be in this file, since its name has the version");
            return Err(mistake.stops("dynamic file shouldn't have version inside"));
        }
        let Some(line) = self.first_other_line else { return Ok(()) };
        let text = "this file may have only server, group and weight lines, and no byte-order mark";
        Err(self.mistake(SERVER, line, text).stops("Unrecognised parameter"))
    }

    fn has_sound_groups(&self, voters: &[&Server], release: Release) -> Result<(), Mistake> {
        let (mut grouped, mut weighted) = (BTreeSet::new(), BTreeSet::new());
        for entry in self.group_lines() {
            let why = "is not like group.1=1:2:3 or weight.1=1, or has a space at its end";
            let number = |text: &str| {
                text.parse::<i64>().map_err(|_| self.about(entry, why).stops(NOT_A_NUMBER))
            };
            let id = number(entry.key.split_once('.').map_or("", |(_, id)| id))?;
            let value = if release.reconfigures() { &entry.untrimmed } else { &entry.value };
            if !entry.key.starts_with(GROUP) {
                weighted.insert(number(value).and(Ok(id))?);
                continue;
            }
            for member in split(value, ':') {
                if !grouped.insert(number(member)?) {
                    return Err(self
                        .about(entry, "has a server that is in a group already")
                        .stops("is in multiple groups"));
                }
            }
        }
        let ids = BTreeSet::from_iter(voters.iter().map(|server| server.id));
        let (is_judged, lacks_one, words) = match release.reconfigures() {
            true => {
                (self.group_lines().next().is_some(), !ids.is_subset(&grouped), "is not in a group")
            }
            false => (
                ids.len() > 1 && !grouped.is_empty(),
                ids.len() != grouped.len(),
                "Every server must be in exactly one group",
            ),
        };
        let refuse = |text: &str, words: &str| Err(self.mistake(SERVER, 0, text).stops(words));
        match grouped.iter().find(|id| !ids.contains(id) && !weighted.contains(id)) {
            _ if !is_judged => Ok(()),
            _ if lacks_one => {
                refuse("with groups or weights, each server that votes must be in one group", words)
            }
            Some(id) => refuse(
                &format!("a group has {id}, which is no server that votes"),
                "NullPointerException",
            ),
            None => Ok(()),
        }
    }
}
