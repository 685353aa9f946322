//! A request that may take any time, as long as its bytes keep moving.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use http::header::CONTENT_LENGTH;
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use object_store::client::{HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpResponseBody};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout, timeout_at};

use crate::Error;

const PIECE_BYTES: usize = 64 << 10;
/// This much may wait unseen in the buffers of both kernels.
const BUFFERED_BYTES: usize = 8 << 20;
/// The least of those bytes that a working link moves within the limit.
const SLOWEST_BYTES: usize = 2 << 20;

/// It fails once nothing has been sent or received for the `limit`.
pub(super) async fn send(
    client: &reqwest::Client,
    request: HttpRequest,
    limit: Duration,
) -> Result<HttpResponse, HttpError> {
    let (mut head, body) = request.into_parts();
    let (bytes, moved_at) =
        (body.collect().await?.to_bytes(), Arc::new(Mutex::new(Instant::now())));
    let (len, last_move) = (bytes.len(), Arc::clone(&moved_at));
    let body = if len <= PIECE_BYTES {
        reqwest::Body::from(bytes)
    } else {
        head.headers.insert(CONTENT_LENGTH, len.into());
        reqwest::Body::wrap_stream(stream::iter((0..len).step_by(PIECE_BYTES)).map(move |start| {
            *last_move.lock() = Instant::now();
            Ok::<_, HttpError>(bytes.slice(start..len.min(start + PIECE_BYTES)))
        }))
    };
    let request = http::Request::from_parts(head, body).try_into().map_err(failed)?;
    let patience = limit.mul_f64(1.0 + len.min(BUFFERED_BYTES) as f64 / SLOWEST_BYTES as f64);
    let (mut reply, deadline) = (pin!(client.execute(request)), || *moved_at.lock() + patience);
    let response = loop {
        match timeout_at(deadline(), &mut reply).await {
            Ok(response) => break http::Response::from(response.map_err(failed)?),
            Err(_) if deadline() <= Instant::now() => return Err(silent(limit)),
            Err(_) => {}
        }
    };
    Ok(response.map(|body| {
        let frames = stream::try_unfold(body, move |mut body| async move {
            let frame = timeout(limit, body.frame()).await.map_err(|_| silent(limit))?;
            let frame: Option<Frame<_>> = frame.transpose().map_err(failed)?;
            Ok(frame.map(|frame| (frame, body)))
        });
        HttpResponseBody::new(StreamBody::new(frames))
    }))
}

/// Every request of an archive may be repeated, so `object_store` is told to try again.
fn failed(error: reqwest::Error) -> HttpError {
    HttpError::new(HttpErrorKind::Request, error.without_url())
}

fn silent(limit: Duration) -> HttpError {
    let message = format!("it has been silent for {} seconds", limit.as_secs());
    HttpError::new(HttpErrorKind::Timeout, Error::Unavailable(message))
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::{TcpListener, TcpStream};
    use std::thread::{sleep, spawn};

    use super::*;

    const LIMIT: Duration = Duration::from_secs(1);
    const STEP: Duration = Duration::from_millis(100);

    fn exchange(len: usize, serve: fn(&mut TcpStream)) -> Result<usize, HttpError> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        spawn(move || {
            let mut connection = listener.accept().unwrap().0;
            serve(&mut connection);
            connection.read_to_end(&mut Vec::new())
        });
        let client = super::super::http::Connector::new(&[]).unwrap().direct().build(true).unwrap();
        let request = http::Request::put(url).body(vec![0; len].into()).unwrap();
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            Ok(send(&client, request, LIMIT).await?.into_body().bytes().await?.len())
        })
    }

    fn answer(connection: &mut TcpStream, sent: usize) {
        connection.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 20\r\n\r\n").unwrap();
        for _ in 0..sent {
            sleep(STEP);
            connection.write_all(b".").unwrap();
        }
    }

    #[test]
    fn a_slow_upload_and_a_slow_answer_may_take_many_times_the_limit() {
        let serve = |connection: &mut TcpStream| {
            for _ in 0..60 {
                sleep(STEP);
                connection.read_exact(&mut vec![0; 512 << 10]).unwrap();
            }
            answer(connection, 20);
        };
        assert_eq!(exchange(30 << 20, serve).unwrap(), 20);
    }

    #[test]
    fn silence_before_or_within_the_answer_ends_the_request() {
        let stops_halfway = |connection: &mut TcpStream| {
            connection.read_exact(&mut [0]).unwrap();
            answer(connection, 2)
        };
        for serve in [|_: &mut TcpStream| {}, stops_halfway] {
            assert_eq!(exchange(100, serve).unwrap_err().kind(), HttpErrorKind::Timeout);
        }
    }
}
