//! Finding out why a port hung up on our greeting. Each question goes to that same address.

use std::io::{Read, Write};
use std::time::Duration;

use zkstore_net::{Dialer, Host};

use crate::Error;

const TIMEOUT: Duration = Duration::from_secs(1);
/// It starts each packet of quorum SASL.
const SASL_MAGIC: [u8; 8] = 0xa0db_cafe_cafe_1234_u64.wrapping_neg().to_be_bytes();

/// `None` if it is nothing lasting, such as a leader that was just stepping down.
pub(crate) fn diagnose(dialer: &Dialer, host: &Host) -> Option<Error> {
    let ask = |question: &[u8]| {
        let mut answer = Vec::new();
        let mut connection = dialer.dial(host, TIMEOUT).ok()?;
        connection.write_all(question).and_then(|()| connection.flush()).ok()?;
        // A leader takes no other learner while it waits for a login, so it must not wait for us.
        let _ = connection.socket.shutdown(std::net::Shutdown::Write);
        let _ = connection.take(4096).read_to_end(&mut answer);
        Some(answer)
    };
    let in_progress_with_no_token = [0, 0, 0, 1, 0, 0, 0, 0];
    if ask(&[SASL_MAGIC, in_progress_with_no_token].concat())?.starts_with(&SASL_MAGIC) {
        return Some(Error::NeedsSasl(host.to_string()));
    }
    let answer = String::from_utf8(ask(b"srvr")?).ok()?;
    if answer.contains("Mode: standalone") {
        return Some(Error::Standalone(host.to_string()));
    }
    let is_client_port = ["Zookeeper version", "ZooKeeper instance", "whitelist"]
        .iter()
        .any(|words| answer.contains(words));
    is_client_port.then(|| Error::ClientPort(host.to_string()))
}
