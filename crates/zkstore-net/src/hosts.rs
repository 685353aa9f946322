use std::fmt;
use std::net::IpAddr;
use std::num::NonZeroU16;
use std::str::FromStr;

const CLIENT_PORT: u16 = 2181;

/// Some addresses. It parses from `host:port,host:port`, where a missing port is the one for clients.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hosts(Vec<Host>);

/// A name or an address, and a port.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Host {
    pub(crate) name: String,
    pub(crate) port: u16,
}

impl Hosts {
    /// Parses a list in which no port may be missing.
    pub fn with_ports(text: &str) -> Result<Hosts, &'static str> {
        Hosts::parse(text, None)
    }

    /// There is at least one.
    pub fn iter(&self) -> impl Iterator<Item = &Host> {
        self.0.iter()
    }

    fn parse(text: &str, default_port: Option<u16>) -> Result<Hosts, &'static str> {
        if text.contains("://") {
            return Err("give the servers as host:port,host:port, with no scheme in front");
        }
        if text.contains('/') {
            return Err("leave out the chroot, and give whole paths, as the files have them");
        }
        text.split(',')
            .map(|host| Host::parse(host.trim(), default_port))
            .collect::<Result<_, _>>()
            .map(Hosts)
    }
}

impl FromStr for Hosts {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Hosts, Self::Err> {
        Hosts::parse(text, Some(CLIENT_PORT))
    }
}

impl Host {
    /// Another port of the same machine.
    #[must_use]
    pub fn with_port(&self, port: NonZeroU16) -> Host {
        Host { name: self.name.clone(), port: port.get() }
    }

    /// Whether it is `0.0.0.0` or `[::]`. A server can listen there, but to dial it is to dial oneself.
    pub fn is_wildcard(&self) -> bool {
        // Resolvers also take short forms, such as `0`.
        self.name.bytes().all(|byte| matches!(byte, b'0' | b'.'))
            || self
                .name
                .parse()
                .is_ok_and(|address: IpAddr| address.to_canonical().is_unspecified())
    }

    fn parse(text: &str, default_port: Option<u16>) -> Result<Host, &'static str> {
        const SHAPE: &str = "a server is host:port, or [address]:port for IPv6";
        let (name, port) = match text.strip_prefix('[') {
            Some(bracketed) => bracketed.split_once(']').ok_or(SHAPE)?,
            None => text.split_at(text.find(':').unwrap_or(text.len())),
        };
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(SHAPE);
        }
        let port = match port.strip_prefix(':') {
            Some(digits) => digits.parse::<NonZeroU16>().map_err(|_| SHAPE)?.get(),
            None if port.is_empty() => default_port.ok_or(SHAPE)?,
            None => return Err(SHAPE),
        };
        Ok(Host { name: name.to_owned(), port })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Host { name, port } = self;
        if name.contains(':') { write!(f, "[{name}]:{port}") } else { write!(f, "{name}:{port}") }
    }
}
