//! The addresses at which a leader may be found.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use zkstore_config::ZooCfg;
use zkstore_format::Printable;
use zkstore_net::{Dialer, Host, Hosts};

use crate::Error;

const SERVER: &str = "server.";
const CLIENT_PORT: &str = "clientPort";
const DYNAMIC_FILE: &str = "dynamicConfigFile";
const SSL_QUORUM: &str = "sslQuorum";

/// The quorum ports of an ensemble's members, or the `observerMasterPort` of some followers.
#[derive(Debug, Clone)]
pub struct Ensemble {
    hosts: Vec<Host>,
    /// By quorum port, as far as a `zoo.cfg` has them.
    client_ports: HashMap<Host, Host>,
    /// It is read again, since a reconfiguration changes it.
    zoo_cfg: Option<PathBuf>,
    needs_tls: bool,
    pub(crate) discovers: bool,
    pub(crate) dialer: Dialer,
}

impl Ensemble {
    /// From a list such as `zk1:2888,zk2:2888,zk3:2888`.
    pub fn at(addresses: &str) -> Result<Ensemble, Error> {
        let unusable =
            |why| Error::BadAddresses(format!("{}: {why}", Printable(addresses.as_bytes())));
        let hosts = Hosts::with_ports(addresses).map_err(|why| unusable(why.to_owned()))?;
        refuse_wildcard(hosts.iter()).map_err(unusable)?;
        Ok(Ensemble::of(hosts.iter().cloned().collect()))
    }

    /// From the `server.N` lines of a `zoo.cfg`, or of its dynamic file.
    ///
    /// Prefer this for a release before 3.6. Its client port then tells when a new leader can safely be
    /// joined. With addresses alone, the mirror waits for `initLimit` after each election.
    pub fn from_zoo_cfg(path: &Path) -> Result<Ensemble, Error> {
        let unusable = |why: String| Error::BadAddresses(why);
        let keys = [SERVER, CLIENT_PORT, DYNAMIC_FILE, SSL_QUORUM, "standaloneEnabled"];
        let config = ZooCfg::read(path, &keys).map_err(|error| unusable(error.to_string()))?;
        let is = |key, value| {
            config.get(key).is_some_and(|entry| entry.value.eq_ignore_ascii_case(value))
        };
        let dynamic = config.get(DYNAMIC_FILE).map(|entry| {
            let why = "the dynamicConfigFile is missing, cannot be read, or lists no server; \
                       a copy of it can be put beside this file";
            config.read_named(entry, &[SERVER]).ok_or_else(|| unusable(config.at(entry.line, why)))
        });
        let dynamic = dynamic.transpose()?;
        let list = dynamic.as_ref().unwrap_or(&config);

        let (mut hosts, mut client_ports, mut servers) = (Vec::new(), HashMap::new(), 0);
        for entry in list.entries().iter().filter(|entry| entry.key.starts_with(SERVER)) {
            let why = "a server is host:port:port, and its first port is the quorum port";
            let own =
                quorum_addresses(&entry.value).ok_or_else(|| unusable(list.at(entry.line, why)))?;
            refuse_wildcard(own.iter()).map_err(|why| unusable(list.at(entry.line, why)))?;
            // Members whose lines have no client port usually have the same one.
            let in_line = entry.value.split_once(';').and_then(|(_, to)| to.rsplit(':').next());
            let port = in_line.or_else(|| Some(&config.get(CLIENT_PORT)?.value));
            if let Some(port) = port.and_then(|port| port.trim().parse().ok()) {
                client_ports.extend(own.iter().map(|host| (host.clone(), host.with_port(port))));
            }
            hosts.extend(own);
            servers += 1;
        }
        if hosts.is_empty() || (servers == 1 && !is("standaloneEnabled", "false")) {
            return Err(Error::Standalone(Printable::path(path).to_string()));
        }
        Ok(Ensemble {
            client_ports,
            zoo_cfg: Some(path.to_owned()),
            needs_tls: is(SSL_QUORUM, "true"),
            ..Ensemble::of(hosts)
        })
    }

    /// Also connects to the members that the ensemble itself names, as after a reconfiguration.
    /// By default it connects only to the addresses that it was given.
    #[must_use]
    pub fn discover(self, discovers: bool) -> Ensemble {
        Ensemble { discovers, ..self }
    }

    /// Uses TLS, as an ensemble with `sslQuorum` does.
    #[cfg(feature = "tls")]
    #[must_use]
    pub fn tls(self, tls: impl Into<Option<zkstore_net::Tls>>) -> Ensemble {
        let tls = tls.into();
        Ensemble { needs_tls: self.needs_tls && tls.is_none(), dialer: Dialer { tls }, ..self }
    }

    /// Whether its `zoo.cfg` has `sslQuorum`, and no TLS was given.
    pub fn lacks_tls(&self) -> bool {
        self.needs_tls
    }

    fn of(hosts: Vec<Host>) -> Ensemble {
        Ensemble {
            hosts,
            client_ports: HashMap::new(),
            zoo_cfg: None,
            needs_tls: false,
            discovers: false,
            dialer: Dialer::default(),
        }
    }

    /// The addresses that the user gives now. A file that is being rewritten gives the last ones.
    pub(crate) fn given_hosts(&mut self) -> &[Host] {
        if let Some(Ok(anew)) = self.zoo_cfg.as_deref().map(Ensemble::from_zoo_cfg) {
            (self.hosts, self.client_ports) = (anew.hosts, anew.client_ports);
        }
        &self.hosts
    }

    pub(crate) fn client_port(&self, quorum_port: &Host) -> Option<&Host> {
        self.client_ports.get(quorum_port)
    }
}

/// In a container, a member's own line often has one.
fn refuse_wildcard<'a>(mut hosts: impl Iterator<Item = &'a Host>) -> Result<(), String> {
    hosts.find(|host| host.is_wildcard()).map_or(Ok(()), |host| {
        Err(format!(
            "{host} would lead the mirror to its own host; give the name or address by which \
             the other members reach that server"
        ))
    })
}

/// The members in the value of `/zookeeper/config` that can lead, each with its id.
pub(crate) fn members_in(config: &[u8]) -> Vec<(i64, Host)> {
    /// More than any real ensemble has. It bounds the work that a bad value can cause.
    const MOST_MEMBERS: usize = 256;
    let member = |line: &str| {
        let (id, value) = line.strip_prefix(SERVER)?.split_once('=')?;
        let id: i64 = id.parse().ok()?;
        Some(quorum_addresses(value)?.into_iter().map(move |host| (id, host)))
    };
    str::from_utf8(config)
        .unwrap_or_default()
        .lines()
        .filter_map(member)
        .flatten()
        .filter(|(_, host)| !host.is_wildcard())
        .take(MOST_MEMBERS)
        .collect()
}

/// From `host:2888:3888|other:2888:3888:participant;2181`. An observer never leads, and gives none.
fn quorum_addresses(server: &str) -> Option<Vec<Host>> {
    let peers = server.split(';').next()?.trim();
    let (peers, role) = peers
        .rsplit_once(':')
        .filter(|(_, role)| role.starts_with(char::is_alphabetic))
        .unwrap_or((peers, ""));
    let quorum_address = |address: &str| {
        let (quorum, election) = address.trim().rsplit_once(':')?;
        election.parse::<u16>().ok()?;
        Hosts::with_ports(quorum).ok()?.iter().next().cloned()
    };
    let hosts: Vec<Host> = peers.split('|').map(quorum_address).collect::<Option<_>>()?;
    Some(if role.eq_ignore_ascii_case("observer") { Vec::new() } else { hosts })
}

#[cfg(test)]
mod tests {
    use super::{Ensemble, members_in};

    #[test]
    fn every_form_of_a_server_line_gives_its_quorum_ports() {
        let config = "server.1=a:1:2\nserver.2=[::1]:3:4:participant;0.0.0.0:2181\nserver.3=b:5:6|c:7:8;2181\n\
                      server.4=d:9:10:observer\nserver.5=broken:11\nserver.6=0.0.0.0:12:13\nversion=100000000";
        let members =
            members_in(config.as_bytes()).into_iter().map(|(id, host)| format!("{id}={host}"));
        assert_eq!(Vec::from_iter(members), ["1=a:1", "2=[::1]:3", "3=b:5", "3=c:7"]);
    }

    #[test]
    fn a_wildcard_in_any_form_is_refused_and_its_line_is_named() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for name in ["0.0.0.0", "0", "[::]", "[0:0:0:0:0:0:0:0]", "[::ffff:0.0.0.0]"] {
            assert!(Ensemble::at(&format!("a:1,{name}:2")).is_err());
            for addresses in [format!("{name}:3:4;2181"), format!("b:5:6|{name}:3:4")] {
                std::fs::write(&file, format!("server.1=a:1:2\nserver.2={addresses}\n")).unwrap();
                let said = Ensemble::from_zoo_cfg(file.path()).unwrap_err().to_string();
                assert!(said.contains("line 2") && said.contains("its own host"), "{said}");
            }
        }
        let clients_and_observer = "server.1=a:1:2;0.0.0.0:2181\nserver.2=0.0.0.0:3:4:observer\n";
        std::fs::write(&file, clients_and_observer).unwrap();
        assert_eq!(Ensemble::from_zoo_cfg(file.path()).unwrap().hosts.len(), 1);
    }
}
