//! One `server.N` line, read as each release reads it.

use std::num::NonZeroU16;

use crate::Release;
use crate::error::{NOT_A_NUMBER, OUT_OF_RANGE};
use crate::keys::SERVER;

/// One `server.N` line.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Server {
    /// Its N, which the server has in its `myid`.
    pub id: i64,
    /// Each `host:port` at which it listens while it leads.
    pub quorum_addresses: Vec<String>,
    /// Whether it never votes, and so never leads.
    pub is_observer: bool,
    /// The port in its line, or else the file's `clientPort`, which members usually share.
    pub client_port: Option<NonZeroU16>,
    pub(crate) has_election_port: bool,
    /// What follows the first `;`, and from 3.10 on the second, which is for TLS.
    pub(crate) client_addresses: [Option<Address>; 2],
}

/// Where a server listens for clients. With no host, it listens on all of its addresses.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) host: Option<String>,
    pub(crate) port: u16,
}

/// What is wrong with a line, and what a server prints for that.
pub(crate) type Flaw = (&'static str, &'static str);

const FORM: &str = "is not like server.1=host:port:port";
const WRONG_FORM: Flaw = (FORM, "does not have the form");
const WRONG_ROLE: Flaw = ("has a role other than participant or observer", "Unrecognised peertype");

impl Server {
    /// Reads a key such as `server.1` and a value such as `host:2888:3888|other:2888:3888:participant;2181`.
    /// The lines of `/zookeeper/config` have this form too.
    pub fn parse(key: &str, value: &str) -> Option<Server> {
        Server::read(key, value.trim(), Release::NEWEST).ok()
    }

    pub(crate) fn read(key: &str, value: &str, release: Release) -> Result<Server, Flaw> {
        let id = key.strip_prefix(SERVER).and_then(|id| id.parse().ok());
        let mut server = Server {
            id: id.ok_or(("needs a number after the dot", NOT_A_NUMBER))?,
            quorum_addresses: Vec::new(),
            is_observer: false,
            client_port: None,
            has_election_port: true,
            client_addresses: [None, None],
        };
        match release.reconfigures() {
            true => server.read_from_3_5(value, release)?,
            false => server.read_before_3_5(value.trim(), release)?,
        }
        Ok(server)
    }

    fn read_before_3_5(&mut self, value: &str, release: Release) -> Result<(), Flaw> {
        let [host, quorum, ref rest @ ..] = host_and_rest(value, release)?[..] else {
            return Err((FORM, "ArrayIndexOutOfBoundsException"));
        };
        let why = match value.contains(';') {
            true => "has a client port after a ;, which needs 3.5 or later",
            false => "has a port that is not a number",
        };
        let number = |text: &str| text.parse::<i32>().map_err(|_| (why, NOT_A_NUMBER));
        let quorum = number(quorum)?;
        let election = rest.first().map_or(Ok(0), |text| number(text))?;
        self.is_observer = rest.get(1).map_or(Ok(false), |role| is_observer(role))?;
        self.add_quorum_address(host, in_range(quorum)?);
        self.has_election_port = in_range(election.max(0))? > 0;
        Ok(())
    }

    fn read_from_3_5(&mut self, value: &str, release: Release) -> Result<(), Flaw> {
        let parts = split(value, ';');
        let (own, clients) = parts.split_first().ok_or((FORM, "ArrayIndexOutOfBoundsException"))?;
        let clients = match (clients.len(), release.reads_secure_address()) {
            (0 | 1, _) | (2, true) => clients,
            (_, true) => &clients[..1],
            (_, false) => return Err(("has more than one ;", WRONG_FORM.1)),
        };
        for (slot, text) in self.client_addresses.iter_mut().zip(clients) {
            *slot = (!text.is_empty()).then(|| client_address(text, release)).transpose()?;
        }
        self.client_port =
            self.client_addresses[0].as_ref().and_then(|it| NonZeroU16::new(it.port));

        let mut roles = Vec::new();
        let several = release.reads_several_addresses();
        for address in if several { split(own, '|') } else { vec![*own] } {
            let (host, quorum, election, role) = match host_and_rest(address, release)?[..] {
                [host, quorum, election] => (host, quorum, election, None),
                [host, quorum, election, role] => (host, quorum, election, Some(role)),
                _ => return Err(WRONG_FORM),
            };
            let quorum = port(quorum)?;
            if quorum == port(election)? && release >= Release::new(3, 5, 5) {
                return Err(("has the same port twice", "election port must be different"));
            }
            self.add_quorum_address(host, quorum);
            roles.extend(role.map(|role| is_observer(if several { role.trim() } else { role })));
        }
        let roles = Result::<Vec<bool>, Flaw>::from_iter(roles)?;
        self.is_observer = roles.contains(&true);
        match self.is_observer && roles.contains(&false) {
            true => Err(("has two roles", "Multiple addresses should have similar roles")),
            false => Ok(()),
        }
    }

    fn add_quorum_address(&mut self, host: &str, port: u16) {
        let (open, close) = if host.contains(':') { ("[", "]") } else { ("", "") };
        self.quorum_addresses.push(format!("{open}{}{close}:{port}", host.trim()));
    }
}

/// As Java's `split`, which drops empty parts at the end.
pub(crate) fn split(text: &str, separator: char) -> Vec<&str> {
    match text.trim_end_matches(separator) {
        "" if !text.is_empty() => Vec::new(),
        rest => rest.split(separator).collect(),
    }
}

fn host_and_rest(text: &str, release: Release) -> Result<Vec<&str>, Flaw> {
    let Some(inside) = text.strip_prefix('[').filter(|_| release.reads_brackets()) else {
        return Ok(split(text, ':'));
    };
    let halves = match release.reads_several_addresses() {
        // These take whatever follows the bracket for a colon.
        true => inside.split_once(']').and_then(|(host, rest)| Some((host, rest.get(1..)?))),
        false => inside.split_once("]:"),
    };
    let (host, rest) = match halves {
        None if inside.ends_with(']') && release.reads_several_addresses() => {
            return Err(WRONG_FORM);
        }
        halves => halves.ok_or(("has a [ but no ]:", "has no matching ']:'"))?,
    };
    Ok([host].into_iter().chain(split(rest, ':')).collect())
}

fn client_address(text: &str, release: Release) -> Result<Address, Flaw> {
    match host_and_rest(text, release)?[..] {
        [number] => Ok(Address { host: None, port: port(number)? }),
        [host, number] => Ok(Address { host: Some(host.to_owned()), port: port(number)? }),
        _ => Err(WRONG_FORM),
    }
}

fn port(text: &str) -> Result<u16, Flaw> {
    let why = match text.trim().parse::<i32>() {
        Ok(_) => "has a space beside a port, perhaps at the end of the line",
        Err(_) if text.contains('#') => {
            "has a comment, but a # starts one only at the start of a line"
        }
        Err(_) => "has a port that is not a number",
    };
    in_range(text.parse().map_err(|_| (why, "Address unresolved"))?)
}

fn in_range(port: i32) -> Result<u16, Flaw> {
    port.try_into().map_err(|_| ("has a port that is not between 0 and 65535", OUT_OF_RANGE))
}

pub(crate) fn is_observer(role: &str) -> Result<bool, Flaw> {
    match role.to_ascii_lowercase().as_str() {
        "observer" => Ok(true),
        "participant" => Ok(false),
        _ => Err(WRONG_ROLE),
    }
}
