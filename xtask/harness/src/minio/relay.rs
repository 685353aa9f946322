//! A proxy on loopback, which counts what clients send and can hold a reply back.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread::{self, sleep};
use std::time::Duration;

use anyhow::Result;

use super::Endpoint;
use crate::zookeeper::free_address;

/// Its threads last as long as the process.
pub struct Relay {
    pub endpoint: Endpoint,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    sent: AtomicU64,
    puts_and_listings: AtomicU64,
    gets: AtomicU64,
    /// For the reply to the next put.
    delay_millis: AtomicU64,
    delayed: AtomicU64,
}

impl Relay {
    pub fn to(server: Endpoint) -> Result<Relay> {
        let relay =
            Relay { endpoint: Endpoint { address: free_address()? }, shared: Arc::default() };
        let (listener, shared) =
            (TcpListener::bind(relay.endpoint.address)?, Arc::clone(&relay.shared));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let shared = Arc::clone(&shared);
                // While the server is down, this closes the client's connection.
                thread::spawn(move || shared.serve(&client, &TcpStream::connect(server.address)?));
            }
        });
        Ok(relay)
    }

    /// The bytes that clients have sent, headers too.
    pub fn sent(&self) -> u64 {
        self.shared.sent.load(Relaxed)
    }

    /// How many puts and listings clients have made, and how many gets. Amazon has a price for each of the two.
    pub fn requests(&self) -> [u64; 2] {
        [self.shared.puts_and_listings.load(Relaxed), self.shared.gets.load(Relaxed)]
    }

    /// The server carries out the next put at once, and its client hears of that so much later.
    pub fn delay_next_put(&self, delay: Duration) {
        self.shared.delay_millis.store(delay.as_millis() as u64, Relaxed);
    }

    /// How many replies it has held back.
    pub fn delayed(&self) -> u64 {
        self.shared.delayed.load(Relaxed)
    }
}

impl Shared {
    /// A client waits for each reply, so a request always begins a read.
    fn count_request(&self, bytes: &[u8]) {
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(500)]);
        let counter = match start.lines().next().and_then(|line| line.split_once(" /")) {
            Some(("PUT" | "POST", _)) => &self.puts_and_listings,
            Some(("GET", target)) if target.contains("list-type") => &self.puts_and_listings,
            Some(("GET" | "HEAD", _)) => &self.gets,
            _ => return,
        };
        counter.fetch_add(1, Relaxed);
    }

    fn serve(&self, client: &TcpStream, server: &TcpStream) -> io::Result<()> {
        let (delays, next_delay) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(|| {
                pass_on(client, server, |bytes| {
                    self.sent.fetch_add(bytes.len() as u64, Relaxed);
                    self.count_request(bytes);
                    if bytes.starts_with(b"PUT ")
                        && let millis @ 1.. = self.delay_millis.swap(0, Relaxed)
                    {
                        self.delayed.fetch_add(1, Relaxed);
                        _ = delays.send(Duration::from_millis(millis));
                    }
                })
            });
            pass_on(server, client, |_| next_delay.try_iter().for_each(sleep))
        })
    }
}

fn pass_on(
    mut from: &TcpStream,
    mut to: &TcpStream,
    mut meet: impl FnMut(&[u8]),
) -> io::Result<()> {
    let mut buffer = vec![0; 256 << 10];
    to.set_nodelay(true)?;
    while let Ok(len @ 1..) = from.read(&mut buffer) {
        meet(&buffer[..len]);
        to.write_all(&buffer[..len])?;
    }
    to.shutdown(Shutdown::Write)
}
