//! An observer's side of one connection. It turns packets into committed transactions.

use std::io::{self, BufReader, Read, Write};
use std::time::Duration;

use zkstore_format::{Limits, Reader, Txn, TxnHeader, Zxid};
use zkstore_net::Connection;
use zkstore_restore::transfer::FuzzyState;

use crate::packet::{self, ConnectionFault, Packet, Reply};

pub(crate) struct Observer<S> {
    stream: BufReader<S>,
    limits: Limits,
    /// The leader's.
    pub(crate) epoch: u32,
    /// An observer is sent a proposal only just before its commit.
    proposal: Option<Packet>,
}

pub(crate) enum Message {
    /// It is committed, unless it comes before [`Message::UpToDate`]. Then it is once that has come.
    Txn(Committed),
    UpToDate,
    /// With the last zxid that the leader has proposed.
    Ping(Zxid),
}

#[derive(Debug, Clone)]
pub(crate) struct Committed {
    pub(crate) zxid: Zxid,
    pub(crate) payload: Vec<u8>,
    /// For a reconfiguration, the id of the member that leads after it.
    pub(crate) next_leader: Option<i64>,
}

impl<S: Read + Write> Observer<S> {
    /// Sends what is left of the `hello`, and learns the epoch.
    pub(crate) fn greet(
        stream: S,
        hello: &[u8],
        limits: Limits,
    ) -> Result<Observer<S>, ConnectionFault> {
        let stream = BufReader::with_capacity(256 << 10, stream);
        let mut observer = Observer { stream, limits, epoch: 0, proposal: None };
        observer.send_bytes(hello)?;
        match observer.receive() {
            Ok(Packet { kind: packet::LEADER_INFO, zxid, .. }) => {
                Ok(Observer { epoch: zxid.epoch(), ..observer })
            }
            // Before the greeting, nothing shows that these bytes are a packet at all.
            Err(ConnectionFault::TooLarge { .. }) => {
                Err(ConnectionFault::Garbled("its first packet is too large".into()))
            }
            other => Err(unexpected(&other?)),
        }
    }

    /// Asks for the transactions after `zxid`. The leader may send its tree instead, and does so for `None`.
    /// It then returns the least zxid of that tree, which comes next, for [`Observer::read_snapshot`].
    pub(crate) fn ask(&mut self, zxid: Option<Zxid>) -> Result<Option<Zxid>, ConnectionFault> {
        self.send(Reply::Position(zxid))?;
        match self.receive()? {
            // Nothing is ever truncated. The transactions that follow show whether the histories differ.
            Packet { kind: packet::DIFF | packet::TRUNC, .. } => Ok(None),
            Packet { kind: packet::SNAP, zxid, .. } => Ok(Some(zxid)),
            other => Err(unexpected(&other)),
        }
    }

    pub(crate) fn read_snapshot(&mut self, zxid: Zxid) -> Result<FuzzyState, ConnectionFault> {
        FuzzyState::read(&mut self.stream, zxid, self.limits).map_err(ConnectionFault::Snapshot)
    }

    /// Whether the next message has begun to arrive.
    pub(crate) fn has_input(&self) -> bool {
        !self.stream.buffer().is_empty()
    }

    pub(crate) fn next_message(&mut self) -> Result<Message, ConnectionFault> {
        loop {
            let packet = self.receive()?;
            let (zxid, payload, next_leader) = match packet.kind {
                packet::INFORM => (packet.zxid, packet.data, None),
                packet::INFORM_AND_ACTIVATE => {
                    let (leader, payload) =
                        packet.data.split_first_chunk().ok_or_else(|| unexpected(&packet))?;
                    (packet.zxid, payload.to_vec(), Some(i64::from_be_bytes(*leader)))
                }
                packet::COMMIT | packet::COMMIT_AND_ACTIVATE => {
                    let proposal =
                        self.proposal.take().filter(|proposal| proposal.zxid == packet.zxid);
                    (packet.zxid, proposal.ok_or_else(|| unexpected(&packet))?.data, None)
                }
                packet::PROPOSAL if self.proposal.is_none() => {
                    self.proposal = Some(packet);
                    continue;
                }
                packet::NEW_LEADER => {
                    self.send(Reply::Ready(self.epoch))?;
                    continue;
                }
                packet::UP_TO_DATE => {
                    return self.send(Reply::Ready(self.epoch)).map(|()| Message::UpToDate);
                }
                packet::PING => {
                    return self
                        .send(Reply::Pong(packet.zxid))
                        .map(|()| Message::Ping(packet.zxid));
                }
                _ => return Err(unexpected(&packet)),
            };
            if zxid_in(&payload) != Some(zxid) || zxid.epoch() > self.epoch {
                return Err(ConnectionFault::Garbled(format!(
                    "the packet for {zxid} does not hold such a transaction"
                )));
            }
            return Ok(Message::Txn(Committed { zxid, payload, next_leader }));
        }
    }

    fn receive(&mut self) -> Result<Packet, ConnectionFault> {
        Packet::read(&mut self.stream, self.limits)
    }

    fn send(&mut self, reply: Reply) -> Result<(), ConnectionFault> {
        self.send_bytes(&reply.encode())
    }

    fn send_bytes(&mut self, bytes: &[u8]) -> Result<(), ConnectionFault> {
        let stream = self.stream.get_mut();
        Ok(stream.write_all(bytes).and_then(|()| stream.flush())?)
    }
}

impl Observer<Connection> {
    pub(crate) fn set_timeout(&self, timeout: Duration) -> Result<(), ConnectionFault> {
        Ok(self.stream.get_ref().socket.set_read_timeout(Some(timeout))?)
    }
}

pub(crate) fn zxid_in(payload: &[u8]) -> Option<Zxid> {
    TxnHeader::decode(&mut Reader::new(payload)).ok().map(|(header, _)| header.zxid)
}

fn unexpected(packet: &Packet) -> ConnectionFault {
    ConnectionFault::Garbled(format!("a packet of type {} is out of place", packet.kind))
}

/// Reads `bytes` as all that a leader sent, and returns the number of transactions. It is for fuzzing.
pub fn read_as_observer(bytes: &[u8], limits: Limits) -> usize {
    let mut count = 0;
    let mut read = || -> Result<(), ConnectionFault> {
        let mut observer = Observer::greet(Recording(bytes), &[], limits)?;
        let mut fuzzy = observer.ask(None)?.map(|zxid| observer.read_snapshot(zxid)).transpose()?;
        loop {
            match (observer.next_message()?, &mut fuzzy) {
                (Message::Txn(committed), fuzzy) => {
                    count += 1;
                    if let (Ok(txn), Some(fuzzy)) = (Txn::decode(&committed.payload), fuzzy) {
                        fuzzy.apply(&txn).map_err(ConnectionFault::Snapshot)?;
                    }
                }
                (Message::UpToDate, fuzzy) => drop(fuzzy.take().map(FuzzyState::finish)),
                (Message::Ping(_), _) => {}
            }
        }
    };
    let _ = read();
    count
}

/// A peer that has already spoken, and does not listen.
struct Recording<'a>(&'a [u8]);

impl Read for Recording<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl Write for Recording<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
