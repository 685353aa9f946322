//! The addresses at which a leader may be found.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use zkstore_config::{Release, Server, ZooCfg};
use zkstore_format::Printable;
use zkstore_net::{Dialer, Host, Hosts};

use crate::Error;

/// The quorum ports of an ensemble's members, or the `observerMasterPort` of some followers.
#[derive(Debug, Clone, derive_setters::Setters)]
#[setters(generate = false)]
pub struct Ensemble {
    hosts: Vec<Host>,
    /// By quorum port, as far as a `zoo.cfg` has them.
    pub(crate) client_ports: HashMap<Host, Host>,
    /// It is read again, since a reconfiguration changes it.
    zoo_cfg: Option<PathBuf>,
    /// Its `zoo.cfg` has `sslQuorum`, and no TLS was given.
    pub(crate) needs_tls: bool,
    /// Also connects to the members that the ensemble itself names, as after a reconfiguration.
    /// By default it connects only to the addresses that it was given.
    #[setters(generate, rename = "discover")]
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
        let members = ZooCfg::read(path).and_then(|config| config.ensemble(Release::NEWEST));
        let members = members.map_err(|error| Error::BadAddresses(error.to_string()))?;
        let members = members.filter(|it| it.servers.iter().any(|server| !server.is_observer));
        let members =
            members.ok_or_else(|| Error::Standalone(Printable::path(path).to_string()))?;
        let (mut hosts, mut client_ports) = (Vec::new(), HashMap::new());
        for server in &members.servers {
            let unusable = |why: String| {
                Error::BadAddresses(format!(
                    "{}, server.{}: {why}",
                    Printable::path(path),
                    server.id
                ))
            };
            let own = quorum_hosts(server).map_err(|why| unusable(why.into()))?;
            refuse_wildcard(own.iter()).map_err(unusable)?;
            if let Some(port) = server.client_port {
                client_ports.extend(own.iter().map(|host| (host.clone(), host.with_port(port))));
            }
            hosts.extend(own);
        }
        Ok(Ensemble {
            client_ports,
            zoo_cfg: Some(path.to_owned()),
            needs_tls: members.ssl_quorum,
            ..Ensemble::of(hosts)
        })
    }

    /// Uses TLS, as an ensemble with `sslQuorum` does.
    #[cfg(feature = "tls")]
    #[must_use]
    pub fn tls(self, tls: impl Into<Option<zkstore_net::Tls>>) -> Ensemble {
        let tls = tls.into();
        Ensemble {
            needs_tls: self.needs_tls && tls.is_none(),
            dialer: self.dialer.tls(tls),
            ..self
        }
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
        let (key, value) = line.split_once('=')?;
        let server = Server::parse(key, value)?;
        Some(quorum_hosts(&server).ok()?.into_iter().map(move |host| (server.id, host)))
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

/// An observer never leads, and gives none.
fn quorum_hosts(server: &Server) -> Result<Vec<Host>, &'static str> {
    if server.is_observer {
        return Ok(Vec::new());
    }
    Ok(Hosts::with_ports(&server.quorum_addresses.join(","))?.iter().cloned().collect())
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
                assert!(said.contains("server.2") && said.contains("its own host"), "{said}");
            }
        }
        let clients_and_observer = "server.1=a:1:2;0.0.0.0:2181\nserver.2=0.0.0.0:3:4:observer\n";
        std::fs::write(&file, clients_and_observer).unwrap();
        assert_eq!(Ensemble::from_zoo_cfg(file.path()).unwrap().hosts.len(), 1);
    }
}
