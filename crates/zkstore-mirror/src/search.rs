//! The thread that finds a leader, again and again. Only the leader listens on its quorum port.

use std::collections::HashSet;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use zkstore_net::{Connection, Host, is_hang_up};

use crate::approach::Approach;
use crate::backlog::BacklogItem;
use crate::ensemble::members_in;
use crate::follow::{Disconnect, LeaderSession, ReceivedEnd};
use crate::identity::ObserverId;
use crate::observer::Observer;
use crate::packet::ConnectionFault;
use crate::status::Shared;
use crate::{Error, Options, probe};

/// A leader keeps only its last 500 transactions at hand. So it pays to be there as soon as it is elected.
const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// After an attempt that has made a leader work for nothing. It doubles each time.
const FIRST_PENALTY: Duration = Duration::from_millis(250);
const LONGEST_PENALTY: Duration = Duration::from_secs(60);
/// A connection that has lasted this long was no wasted work.
const SETTLED: Duration = Duration::from_secs(5);
/// A host that is down must not delay the search at the others for long.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// A leader that has handed over listens for about this long.
const HANDOVER: Duration = Duration::from_secs(3);

pub(crate) struct LeaderSearch<'a> {
    options: Options,
    approach: Approach,
    backlog: Sender<BacklogItem>,
    shared: &'a Shared,
    position: ReceivedEnd,
    /// When it last had a leader, or began.
    lost_at: Instant,
    has_followed: bool,
    penalty: Duration,
    wants_snapshot: bool,
    /// When a peer was first and last found behind us, with no good leader in between.
    behind: Option<(Instant, Instant)>,
    /// A leader that has handed over, and when.
    retired: Option<(Host, Instant)>,
    probed: HashSet<Host>,
}

impl<'a> LeaderSearch<'a> {
    pub(crate) fn new(
        mut options: Options,
        id: ObserverId,
        backlog: Sender<BacklogItem>,
        shared: &'a Shared,
        position: ReceivedEnd,
    ) -> LeaderSearch<'a> {
        let steady = options.ensemble.given_hosts().iter().cloned().collect();
        LeaderSearch {
            approach: Approach { id, is_safe: false, steady },
            options,
            backlog,
            shared,
            position,
            lost_at: Instant::now(),
            has_followed: false,
            penalty: Duration::ZERO,
            wants_snapshot: false,
            behind: None,
            retired: None,
            probed: HashSet::new(),
        }
    }

    pub(crate) fn run(&mut self) -> Result<(), Error> {
        while !self.shared.is_stopping() {
            let mut causes = Vec::new();
            for host in self.hosts() {
                let is_retired = self
                    .retired
                    .as_ref()
                    .is_some_and(|(old, at)| *old == host && at.elapsed() < HANDOVER);
                if !is_retired && !self.shared.is_stopping() {
                    causes.push(format!("{host}: {}", self.visit(&host)?));
                }
            }
            self.shared.update(|status| status.trouble = Some(causes.join("; ")));
            self.pause((self.lost_at.elapsed() / 50).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        }
        Ok(())
    }

    fn hosts(&mut self) -> Vec<Host> {
        let mut hosts = self.options.ensemble.given_hosts().to_vec();
        let members = members_in(&self.position.config).into_iter().map(|(_, host)| host);
        let unknown = Vec::from_iter(members.filter(|member| !hosts.contains(member)));
        self.shared.update(|status| {
            status.unknown_members = unknown.iter().map(Host::to_string).collect()
        });
        if self.options.ensemble.discovers {
            hosts.extend(unknown);
        }
        hosts
    }

    /// Follows `host` for as long as it leads. Returns why that has ended, or never began.
    fn visit(&mut self, host: &Host) -> Result<String, Error> {
        let end = match self.greet(host) {
            Ok(observer) => self.follow(observer, host),
            Err(fault) => self.diagnose(host, &fault).map(|()| fault.to_string()),
        };
        self.shared.watch_socket(None);
        end
    }

    fn greet(&mut self, host: &Host) -> Result<Observer<Connection>, ConnectionFault> {
        let dialled = self.options.ensemble.dialer.dial(host, CONNECT_TIMEOUT);
        let mut connection = dialled.inspect_err(|_| _ = self.approach.steady.remove(host))?;
        connection.socket.set_read_timeout(Some(self.options.timeout))?;
        self.shared.watch_socket(Some(connection.socket.try_clone()?));
        self.approach.is_safe |= self.position.has_seen_digest;
        let hello = self.approach.prepare((&mut connection, host), &self.options, self.shared)?;
        let greeted = Observer::greet(connection, &hello, self.options.store.limits);
        greeted.inspect(|_| self.approach.steady = HashSet::from([host.clone()]))
    }

    /// A mistake in the addresses stops the mirror only if it has never worked with them.
    fn diagnose(&mut self, host: &Host, fault: &ConnectionFault) -> Result<(), Error> {
        let hung_up = matches!(fault, ConnectionFault::Io(error) if is_hang_up(error));
        if !hung_up || self.shared.is_stopping() || !self.probed.insert(host.clone()) {
            return Ok(());
        }
        match probe::diagnose(&self.options.ensemble.dialer, host) {
            Some(error) if !self.has_followed || matches!(error, Error::NeedsSasl(_)) => Err(error),
            _ => Ok(()),
        }
    }

    fn follow(&mut self, observer: Observer<Connection>, host: &Host) -> Result<String, Error> {
        let (position, shared, options) = (&mut self.position, self.shared, &self.options);
        let mut visit =
            LeaderSession { observer, position, backlog: &self.backlog, shared, options };
        let (since, end) = match visit.catch_up(self.wants_snapshot) {
            Ok(()) => (Some(Instant::now()), visit.follow(host)),
            Err(end) => (None, end),
        };
        drop(visit);
        self.shared.watch_socket(None);
        if let Some(since) = since {
            (self.lost_at, self.has_followed) = (Instant::now(), true);
            (self.wants_snapshot, self.behind) = (false, None);
            self.probed.clear();
            if since.elapsed() >= SETTLED {
                self.penalty = Duration::ZERO;
            }
        }
        self.learn_from(end, host)
    }

    fn learn_from(&mut self, end: Disconnect, host: &Host) -> Result<String, Error> {
        let mut is_waste = true;
        let cause = match end {
            Disconnect::Fatal(error) => return Err(error),
            Disconnect::Behind(why) => {
                let recent =
                    self.behind.filter(|(_, latest)| latest.elapsed() < 2 * LONGEST_PENALTY);
                let since = recent.map_or(Instant::now(), |(first, _)| first);
                self.behind = Some((since, Instant::now()));
                if since.elapsed() >= self.options.timeout {
                    return Err(Error::Diverged(why));
                }
                // The verdict is due when the timeout is over.
                self.penalty =
                    self.penalty.min(self.options.timeout.saturating_sub(since.elapsed()));
                why
            }
            Disconnect::NeedsSnapshot => {
                self.wants_snapshot = true;
                "its transactions are not enough, so its tree is needed".into()
            }
            Disconnect::Overflow => {
                "the mirror could not write as fast as it sent, and hung up".into()
            }
            Disconnect::Reconfigured(leader) => {
                let members = members_in(&self.position.config);
                let has_handed_over =
                    members.iter().all(|(id, member)| *id != leader || member != host);
                let knows_new_leader =
                    self.hosts().iter().any(|known| members.contains(&(leader, known.clone())));
                self.retired =
                    (has_handed_over && knows_new_leader).then(|| (host.clone(), Instant::now()));
                is_waste = false;
                "the ensemble was reconfigured".into()
            }
            Disconnect::Lost(fault) => fault.to_string(),
        };
        tracing::info!(%host, cause, "the connection to the leader has ended");
        self.shared.update(|status| {
            (status.following, status.trouble) = (None, Some(format!("{host}: {cause}")))
        });
        // So at most one tree waits to be written, and an overflow is not repeated at once.
        self.shared.wait(Duration::MAX, |status| status.backlog_bytes == 0);
        if is_waste {
            self.pause(self.penalty);
            self.penalty = (self.penalty * 2).clamp(FIRST_PENALTY, LONGEST_PENALTY);
        }
        Ok(cause)
    }

    fn pause(&self, duration: Duration) {
        self.shared.wait(duration, |_| false);
    }
}
