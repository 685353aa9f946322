use std::fmt;
use std::num::NonZeroU16;
use std::str::FromStr;

const DEFAULT_PORT: u16 = 2181;

/// The client addresses of an ensemble. It parses from `host:port,host:port`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hosts(pub(crate) Vec<Host>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Host {
    pub(super) name: String,
    pub(super) port: u16,
}

impl FromStr for Hosts {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Hosts, Self::Err> {
        if text.contains("://") {
            return Err("give the servers as host:port,host:port, with no scheme in front");
        }
        if text.contains('/') {
            return Err("leave out the chroot, and give whole paths, as the files have them");
        }
        text.split(',').map(|host| Host::parse(host.trim())).collect::<Result<_, _>>().map(Hosts)
    }
}

impl Host {
    fn parse(text: &str) -> Result<Host, &'static str> {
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
            None if port.is_empty() => DEFAULT_PORT,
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
