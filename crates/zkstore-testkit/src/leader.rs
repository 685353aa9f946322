//! A leader's side of the quorum protocol on loopback, played step by step by a test.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::thread::sleep;
use std::time::{Duration, Instant};

use zkstore_format::snapshot::Trailer;
use zkstore_format::{FileHeader, Put, Txn, Zxid};

use crate::{Model, snapshot_bytes};

const PATIENCE: Duration = Duration::from_secs(30);
/// A checksum, and the path `/`.
const SEAL_LEN: usize = 13;

/// A quorum port.
#[derive(Debug)]
pub struct Leader(TcpListener);

/// One observer's connection. Dropping it hangs up.
#[derive(Debug)]
pub struct Link {
    stream: TcpStream,
    epoch: u32,
    /// All that the observer has said so far.
    pub heard: Vec<Packet>,
}

/// What an observer has sent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Packet {
    /// ZooKeeper's number for its type.
    pub kind: i32,
    /// Its zxid.
    pub zxid: Zxid,
    /// Its data.
    pub data: Vec<u8>,
}

impl Leader {
    /// Listens on a free port.
    pub fn listen() -> Leader {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        Leader(listener)
    }

    /// As `host:port`.
    pub fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    /// The next connection, before anything is said.
    pub fn connection(&self) -> TcpStream {
        self.connection_unless(|| false).unwrap()
    }

    /// Takes the next observer, tells it the epoch, and hears its position.
    pub fn accept(&self, epoch: u32) -> Link {
        self.accept_unless(epoch, || false).unwrap()
    }

    /// The same, but it gives up once `has_ended`.
    pub fn accept_unless(&self, epoch: u32, has_ended: impl FnMut() -> bool) -> Option<Link> {
        Some(Link::greet(self.connection_unless(has_ended)?, epoch))
    }

    fn connection_unless(&self, mut has_ended: impl FnMut() -> bool) -> Option<TcpStream> {
        let started = Instant::now();
        while !has_ended() {
            if let Ok((stream, _)) = self.0.accept() {
                stream.set_nonblocking(false).unwrap();
                stream.set_read_timeout(Some(PATIENCE)).unwrap();
                return Some(stream);
            }
            assert!(started.elapsed() < PATIENCE, "no observer came");
            sleep(Duration::from_millis(2));
        }
        None
    }
}

impl Link {
    /// Hears the observer's greeting, tells it the epoch, and hears its position.
    pub fn greet(stream: TcpStream, epoch: u32) -> Link {
        let mut link = Link { stream, epoch, heard: Vec::new() };
        link.hear();
        link.send(17, Zxid::new(epoch, 0), &0x10000_i32.to_be_bytes());
        link.hear();
        link
    }

    /// The zxid after which the observer wants transactions. `None` if it wants the tree.
    pub fn position(&self) -> Option<Zxid> {
        self.heard.get(1).map(|packet| packet.zxid).filter(|&zxid| zxid != Zxid(u64::MAX))
    }

    /// Sends the tree that `walked` shows, and says that it is at least at `zxid`.
    pub fn snap(&mut self, zxid: Zxid, walked: &Model) -> &mut Link {
        let file = snapshot_bytes(walked, &walked.nodes, &Trailer::default());
        let mut stream = file[FileHeader::LEN..file.len() - SEAL_LEN].to_vec();
        stream.put_string(b"BenWasHere");
        self.send(15, zxid, &[]).send_bytes(&stream)
    }

    /// Says that transactions follow, and no tree.
    pub fn diff(&mut self) -> &mut Link {
        self.send(13, Zxid::ZERO, &[])
    }

    /// Sends these as committed.
    pub fn inform<'a>(&mut self, txns: impl IntoIterator<Item = Txn<'a>>) -> &mut Link {
        for txn in txns {
            let mut payload = Vec::new();
            txn.encode(&mut payload);
            self.send(8, txn.header.zxid, &payload);
        }
        self
    }

    /// Ends the catching up.
    pub fn up_to_date(&mut self) -> &mut Link {
        self.send(10, Zxid::new(self.epoch, 0), &[]).send(12, Zxid(u64::MAX), &[])
    }

    /// Returns whether the observer answers. It has then read all that was sent before.
    pub fn ping(&mut self, zxid: Zxid) -> bool {
        self.send(5, zxid, &[]);
        std::iter::from_fn(|| self.hear()).any(|kind| kind == 5)
    }

    /// Any packet.
    pub fn send(&mut self, kind: i32, zxid: Zxid, data: &[u8]) -> &mut Link {
        let mut packet = Vec::new();
        packet.put_i32(kind);
        packet.put_u64(zxid.0);
        packet.put_string(data);
        packet.put_i32(-1);
        self.send_bytes(&packet)
    }

    /// Any bytes. The observer may have hung up.
    pub fn send_bytes(&mut self, bytes: &[u8]) -> &mut Link {
        let _ = self.stream.write_all(bytes);
        self
    }

    /// Returns the type of the next packet, or `None` if the observer has hung up.
    fn hear(&mut self) -> Option<i32> {
        let mut head = [0; 16];
        if let Err(error) = self.stream.read_exact(&mut head) {
            assert!(error.kind() != std::io::ErrorKind::WouldBlock, "the observer is silent");
            return None;
        }
        let mut reader = zkstore_format::Reader::new(&head);
        let (kind, zxid) = (reader.i32().unwrap(), reader.zxid().unwrap());
        let mut data = vec![0; usize::try_from(reader.i32().unwrap()).unwrap() + 4];
        self.stream.read_exact(&mut data).unwrap();
        assert_eq!(data.split_off(data.len() - 4), [0xff; 4], "it sent credentials");
        self.heard.push(Packet { kind, zxid, data });
        Some(kind)
    }
}
