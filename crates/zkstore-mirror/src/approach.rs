//! When a leader may be greeted.
//!
//! Before 3.4.13 and 3.5.4, a new leader counts any greeting towards the quorum from which it chooses
//! its epoch, and the greeting is the first packet. So unless the release is known to be later, its
//! last bytes are held back until the choice is made.

use std::collections::HashSet;
use std::io::{self, Read};
use std::time::{Duration, Instant};

use zkstore_net::{Connection, Host};

use crate::Options;
use crate::identity::ObserverId;
use crate::packet::Reply;
use crate::probe::{self, ServerState};
use crate::status::Shared;

const TICK: Duration = Duration::from_millis(50);
/// The longest wait is the mirror's timeout, within these bounds.
const LONGEST_WAIT: (Duration, Duration) = (Duration::from_secs(60), Duration::from_secs(3600));
/// A leader that gives up closes its connections within this many ticks.
const CLOSING_TICKS: usize = 6;
/// The type and the zxid. A leader with optional SASL takes no other learner until it has read them.
const HEAD_LEN: usize = 12;

pub(crate) struct Approach {
    pub(crate) id: ObserverId,
    /// Whether the ensemble has shown a release that counts only members.
    pub(crate) is_safe: bool,
    /// The ports that have been open at each look, and may still be the leader that they were.
    pub(crate) steady: HashSet<Host>,
}

impl Approach {
    /// Waits as long as is needed, and returns what is left to send of the greeting.
    pub(crate) fn prepare(
        &mut self,
        (connection, host): (&mut Connection, &Host),
        options: &Options,
        shared: &Shared,
    ) -> io::Result<Vec<u8>> {
        let mut hello = Reply::Hello { id: self.id, padding: 0 }.encode();
        let (client_port, is_steady) =
            (options.ensemble.client_ports.get(host), self.steady.contains(host));
        if self.is_safe || (client_port.is_none() && is_steady) {
            return Ok(hello);
        }
        connection.send(&hello[..HEAD_LEN])?;
        let answer = client_port.and_then(|port| self.ask(port));
        if answer.unwrap_or(is_steady) {
            return Ok(hello.split_off(HEAD_LEN));
        }

        let longest = options.timeout.clamp(LONGEST_WAIT.0, LONGEST_WAIT.1);
        let padding = longest.div_duration_f64(TICK) as usize + CLOSING_TICKS;
        let padded = Reply::Hello { id: self.id, padding }.encode();
        let mut unsent = &padded[HEAD_LEN..];
        // The greeting goes out a byte at a time, so that the leader neither acts on it nor gives it up.
        let mut tick = || -> io::Result<()> {
            if let [next, rest @ ..] = unsent
                && !rest.is_empty()
            {
                connection.send(&[*next])?;
                unsent = rest;
            }
            shared.wait(TICK, |_| false);
            if shared.is_stopping() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
        };
        let deadline = Instant::now() + longest;
        let tell = |why| shared.update(|status| status.trouble = Some(format!("{host}: {why}")));
        if let Some(port) = client_port.filter(|_| answer.is_some()) {
            tell("it does not serve yet");
            while Instant::now() < deadline && self.ask(port) != Some(true) {
                tick()?;
            }
        } else {
            tell(
                "it may be an old release that is still choosing its epoch, so the mirror waits for \
                 its initLimit. A zoo.cfg with a clientPort that answers srvr spares this wait",
            );
            // A leader waits as long for its quorum as for a silent learner. So if it hangs up on that
            // one and keeps the other, it has its quorum.
            let mut silent = options.ensemble.dialer.dial(host, options.timeout)?;
            silent.send(&hello[..HEAD_LEN])?;
            silent.socket.set_read_timeout(Some(Duration::from_millis(1)))?;
            while Instant::now() < deadline && is_waiting(&mut silent) {
                tick()?;
            }
            (0..CLOSING_TICKS).try_for_each(|_| tick())?;
        }
        Ok(unsent.to_vec())
    }

    /// Whether the server has a leader with an epoch, if it says.
    fn ask(&mut self, client_port: &Host) -> Option<bool> {
        let state = probe::state_of(client_port)?;
        if let ServerState::Serving { release } = state {
            self.is_safe |= release >= [3, 5, 4] || ([3, 4, 13]..[3, 5, 0]).contains(&release);
        }
        Some(state != ServerState::NotServing)
    }
}

fn is_waiting(connection: &mut Connection) -> bool {
    use io::ErrorKind::{Interrupted, TimedOut, WouldBlock};
    connection
        .read(&mut [0])
        .is_err_and(|error| matches!(error.kind(), WouldBlock | TimedOut | Interrupted))
}
