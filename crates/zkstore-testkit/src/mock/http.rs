//! As much of HTTP as the mocks need.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

/// The time of every object.
pub(super) const STORED_AT: &str = "Tue, 01 Jan 2030 00:00:00 GMT";

/// A status and a body.
pub type Reply = (u16, Vec<u8>);

/// What a client has sent.
#[derive(Debug, Clone)]
pub struct Request {
    /// Such as `GET`.
    pub verb: String,
    /// The path and the query, as sent. A proxy is sent the whole URL.
    pub target: String,
    /// All of it.
    pub body: Vec<u8>,
    headers: Vec<String>,
}

impl Request {
    /// The name is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// It has no scheme, host or query.
    pub fn path(&self) -> String {
        let local =
            self.target.strip_prefix("http://").and_then(|url| Some(&url[url.find('/')?..]));
        decode(local.unwrap_or(&self.target).split('?').next().unwrap())
    }

    /// One parameter of the query.
    pub fn query(&self, name: &str) -> Option<String> {
        let mut pairs = self.target.split(['?', '&']).skip(1);
        pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).map(decode)
    }
}

fn decode(text: &str) -> String {
    let mut parts = text.split('%');
    let start = parts.next().unwrap().to_owned();
    parts.fold(start, |text, part| {
        format!("{text}{}{}", char::from(u8::from_str_radix(&part[..2], 16).unwrap()), &part[2..])
    })
}

/// Returns its URL. It lasts as long as the process.
pub fn serve(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> String {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for connection in listener.incoming().flatten() {
            let answer = Arc::clone(&answer);
            thread::spawn(move || exchange(connection, &*answer));
        }
    });
    url
}

fn exchange(mut connection: TcpStream, answer: &dyn Fn(&Request) -> Reply) -> io::Result<()> {
    let mut input = BufReader::new(&connection);
    let lines = (&mut input).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let headers = Vec::from_iter(lines);
    let mut words =
        headers.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ').map(str::to_owned);
    let (verb, target) = (words.next().unwrap(), words.next().unwrap());
    let mut request = Request { verb, target, body: Vec::new(), headers };
    request.body.resize(request.header("content-length").map_or(0, |len| len.parse().unwrap()), 0);
    input.read_exact(&mut request.body)?;
    let (status, body) = answer(&request);
    let head = format!(
        "HTTP/1.1 {status} S\r\nConnection: close\r\nETag: 1\r\nLast-Modified: {}\r\nContent-Length: {}\r\n\r\n",
        STORED_AT,
        body.len()
    );
    connection
        .write_all(&[head.as_bytes(), if request.verb == "HEAD" { &[] } else { &body }].concat())
}
