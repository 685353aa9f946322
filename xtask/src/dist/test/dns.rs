//! A name server for a network that has only loopback.

use std::net::{Ipv4Addr, UdpSocket};
use std::thread;

use anyhow::Result;

/// Starts a DNS server on 127.0.0.1. It gives that address for `name`, and knows no other name.
pub(super) fn serve(name: &str) -> Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 53))?;
    let labels = name.split('.').chain([""]);
    let name = Vec::from_iter(labels.flat_map(|it| [it.len() as u8].into_iter().chain(it.bytes())));
    thread::spawn(move || {
        let mut query = [0; 512];
        while let Ok((len, client)) = socket.recv_from(&mut query) {
            let _ = socket.send_to(&reply_to(&query[..len], &name), client);
        }
    });
    Ok(())
}

/// See RFC 1035, section 4.1.
fn reply_to(query: &[u8], name: &[u8]) -> Vec<u8> {
    const ASKS_FOR_IPV4: [u8; 4] = [0, 1, 0, 1];
    const LOOPBACK: [u8; 16] = [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 127, 0, 0, 1];
    const NO_SUCH_NAME: u8 = 3;
    let (id, question) = (&query[..2], &query[12..]);
    let (code, answer): (u8, &[u8]) = match question.strip_prefix(name) {
        Some(kind) if kind == ASKS_FOR_IPV4 => (0, &LOOPBACK),
        Some(_) => (0, &[]),
        None => (NO_SUCH_NAME, &[]),
    };
    let header = [0x81, 0x80 | code, 0, 1, 0, u8::from(!answer.is_empty()), 0, 0, 0, 0];
    [id, &header, question, answer].concat()
}
