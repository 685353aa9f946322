//! Where a server listens for clients.

use std::net::IpAddr;

use crate::error::OUT_OF_RANGE;
use crate::keys::LISTENERS;
use crate::properties::Entry;
use crate::server_line::Address;
use crate::{Mistake, Release, Server, ZooCfg};

impl ZooCfg {
    /// Whether the server with this `myid` has a port for clients, with or without TLS.
    pub fn has_client_port(&self, release: Release, myid: Option<i64>) -> bool {
        let servers = self.servers(release).unwrap_or_default();
        let own = servers.iter().find(|server| Some(server.id) == myid);
        LISTENERS.iter().any(|(key, _)| self.port_line(key, release).is_some())
            || own.is_some_and(|own| own.client_addresses.iter().any(Option::is_some))
    }

    pub(super) fn wrong_listeners(&self, release: Release) -> impl Iterator<Item = Mistake> {
        let known = if release >= Release::new(3, 5, 1) { 2 } else { 1 };
        LISTENERS[..known].iter().filter_map(move |keys| self.wrong_listener(*keys, release))
    }

    fn wrong_listener(
        &self,
        (port_key, host_key): (&str, &str),
        release: Release,
    ) -> Option<Mistake> {
        let host = self.get(host_key);
        let Some(port) = self.port_line(port_key, release) else {
            return match release.reconfigures() {
                true => Some(
                    self.about(host?, format_args!("needs {port_key}"))
                        .stops(format!("{host_key} is set but {port_key} is not set")),
                ),
                false => self.lacks(port_key).or_else(|| self.is_zero(port_key)),
            };
        };
        if let Some(host) = host.filter(|host| !may_be_host(&host.value)) {
            return Some(
                self.about(host, "is not a host's name or address alone")
                    .stops("UnknownHostException"),
            );
        }
        let is_port = u16::try_from(self.int(port_key)?).is_ok();
        (!is_port).then(|| self.about(port, "is not between 0 and 65535").stops(OUT_OF_RANGE))
    }

    /// A server refuses to be told two places to listen at.
    pub(super) fn other_listener(&self, own: &Server, release: Release) -> Option<Mistake> {
        LISTENERS.iter().zip(&own.client_addresses).find_map(|((port_key, host_key), listed)| {
            let (Address { host, port }, line) =
                (listed.as_ref()?, self.port_line(port_key, release)?);
            let is_elsewhere =
                |entry: &&Entry| differs(&entry.value, host.as_deref().unwrap_or("0.0.0.0"));
            let entry = match self.int(port_key)? == i32::from(*port) {
                true => self.get(host_key).filter(is_elsewhere)?,
                false => line,
            };
            let text = format!("differs from what server.{} has after its ;", own.id);
            Some(self.about(entry, text).stops("address found in dynamic file"))
        })
    }

    /// Before 3.9, a port of 0 counts as none.
    fn port_line(&self, key: &str, release: Release) -> Option<&Entry> {
        self.get(key).filter(|_| self.int(key) != Some(0) || release >= Release::new(3, 9, 0))
    }
}

fn ip_of(host: &str) -> Option<IpAddr> {
    host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(host).parse().ok()
}

fn may_be_host(text: &str) -> bool {
    let without_zone = text.split_once('%').map_or(text, |(address, _)| address);
    ip_of(without_zone).is_some() || text.chars().all(|c| c.is_alphanumeric() || ".-_".contains(c))
}

/// Whether that is sure, with no name looked up. A wildcard in the file agrees with any address.
fn differs(in_file: &str, in_list: &str) -> bool {
    match (ip_of(in_file), ip_of(in_list)) {
        (Some(ours), theirs) => {
            !ours.is_unspecified() && theirs.is_some_and(|theirs| theirs != ours)
        }
        (None, theirs) => theirs.is_some_and(|theirs| theirs.is_unspecified()),
    }
}
