//! Two writers feed and expire one archive, and each of their requests goes wrong in turn.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use zkstore_archive::{Download, Error, Listed, Point, Storage};
use zkstore_format::Zxid;
use zkstore_testkit::{History, Style};

use crate::world::{Member, World, state, time_of};

const PERIOD: usize = 48;
const ROUNDS: usize = 32;
const STEP: usize = 3;
/// The old leader's last transactions come after this one, and are taken back.
const FORK: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Mishap {
    /// It never arrives.
    Lost,
    /// It takes effect, but the answer is lost.
    Unanswered,
    /// It takes effect twice, and the second answer counts.
    Repeated,
    /// It times out, and takes effect this many requests later.
    Late(usize),
}

type Request = Box<dyn Fn(&dyn Storage) -> Result<bool, Error> + Send>;

struct Unreliable {
    storage: Arc<dyn Storage>,
    plan: Option<(usize, Mishap)>,
    count: AtomicUsize,
    /// The numbers of the requests that change something.
    writes: Mutex<Vec<usize>>,
    late: Mutex<Option<(usize, Request)>>,
}

impl std::fmt::Debug for Unreliable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.plan.fmt(f)
    }
}

impl Unreliable {
    fn next_mishap(&self) -> Option<Mishap> {
        let number = self.count.fetch_add(1, Ordering::Relaxed);
        if let Some((_, request)) = self.late.lock().take_if(|(due, _)| *due == number) {
            request(&*self.storage).unwrap();
        }
        self.plan.filter(|&(at, _)| at == number).map(|(_, mishap)| mishap)
    }

    fn write(&self, request: Request) -> Result<bool, Error> {
        self.writes.lock().push(self.count.load(Ordering::Relaxed));
        match self.next_mishap() {
            None => return request(&*self.storage),
            Some(Mishap::Repeated) => {
                return request(&*self.storage).and_then(|_| request(&*self.storage));
            }
            Some(Mishap::Lost) => {}
            Some(Mishap::Unanswered) => drop(request(&*self.storage)),
            Some(Mishap::Late(by)) => {
                *self.late.lock() = Some((self.count.load(Ordering::Relaxed) + by, request))
            }
        }
        Err(outage())
    }
}

fn outage() -> Error {
    Error::Unavailable("an outage".into())
}

impl Storage for Unreliable {
    fn list(&self, offset: &str) -> Result<Vec<Listed>, Error> {
        self.next_mishap().map_or_else(|| self.storage.list(offset), |_| Err(outage()))
    }

    fn get(&self, key: &str) -> Result<Download, Error> {
        match self.next_mishap() {
            None => self.storage.get(key),
            Some(_) => {
                let start = self
                    .storage
                    .get(key)?
                    .take(1)
                    .map(|part| part.map(|part| part[..part.len() / 2].to_vec()));
                Ok(Box::new(start.chain([Err(outage())])))
            }
        }
    }

    fn create(&self, key: &str, bytes: Vec<u8>) -> Result<bool, Error> {
        let key = key.to_owned();
        self.write(Box::new(move |storage| storage.create(&key, bytes.clone())))
    }

    fn upload(&self, key: &str, file: &Path) -> Result<(), Error> {
        self.create(key, std::fs::read(file).unwrap()).map(drop)
    }

    fn delete(&self, keys: &[String]) -> Result<(), Error> {
        // So that a mishap can come between two of them.
        keys.chunks(2).map(<[String]>::to_vec).try_for_each(|keys| {
            self.write(Box::new(move |storage| storage.delete(&keys).map(|()| true))).map(drop)
        })
    }
}

/// Returns how many requests there were, and which were writes.
fn play(
    plan: Option<(usize, Mishap)>,
    (tail, history): &(History, History),
) -> (usize, Vec<usize>) {
    let mut unreliable = None;
    let mut world = World::behind(|storage| {
        let wrapped = Arc::new(Unreliable {
            storage,
            plan,
            count: AtomicUsize::new(0),
            writes: Mutex::default(),
            late: Mutex::new(None),
        });
        unreliable.insert(wrapped).clone()
    });
    world.options.keep_for = Some(Duration::from_secs(PERIOD as u64));
    let mut members = [Member::with(tail, FORK + 1), Member::with(history, FORK - 1)];
    let mut writers =
        members.each_ref().map(|member| (world.shipper(&member.dir), world.keeper(&member.dir)));
    let only_by_outage = |outcome: Result<(), Error>| {
        assert!(
            outcome.as_ref().err().is_none_or(Error::may_pass),
            "{plan:?}: {outcome:?} in {:#?}",
            world.objects()
        );
    };
    let (end, mut rng) = (FORK + ROUNDS * STEP, fastrand::Rng::with_seed(2181));
    for round in 0..=ROUNDS + 1 {
        for (turn, (shipper, keeper)) in
            writers.iter_mut().enumerate().filter(|&(turn, _)| round % 2 == turn || round % 4 == 0)
        {
            let count = end.min(FORK + round * STEP + rng.usize(..=turn));
            if round > 0 {
                members[turn].log(history, count);
            }
            only_by_outage(shipper.ship().map(drop));
            if round % 4 == 2 + turn || round == ROUNDS {
                only_by_outage(keeper.tidy(time_of(history, count)).map(drop));
            }
        }
    }
    let unreliable = unreliable.unwrap();

    let archive = world.timeline(None);
    let faults = archive.verify().unwrap().faults;
    assert!(faults.is_empty(), "{plan:?}: {faults:?} in {:#?}", world.objects());
    let run = *archive.timelines().unwrap().last().unwrap().runs.last().unwrap();
    assert!(
        run.first.zxid <= history.states[end - PERIOD].zxid
            && run.last.zxid == history.states[end].zxid,
        "{plan:?}: {run:?}"
    );
    for count in [end - PERIOD, end - plan.map_or(0, |(at, _)| at % PERIOD)] {
        let found = state(&archive, Point::Time(history.txn(count - 1).header.time));
        assert!(
            found.as_ref() == Ok(&history.states[count]),
            "{plan:?} at {count}: {:?}",
            found.err()
        );
    }
    if plan.is_none() {
        let requests = world.requests.lock().join("\n");
        assert!(
            ["00000002/about", "-1.zst", "00000002/expired", "00000001/expired"]
                .iter()
                .all(|sign| requests.contains(sign)),
            "{requests}"
        );
    }
    (unreliable.count.load(Ordering::Relaxed), unreliable.writes.lock().clone())
}

fn at_each_request(mishap: Mishap) {
    let tail = History::random(1, 0, Style::STANDALONE).fork(
        0,
        FORK + 1,
        Zxid::new(1, 1),
        History::START_TIME,
    );
    let history = tail.fork(FORK, ROUNDS * STEP, Zxid::new(2, 1), tail.txn(FORK).header.time);
    let histories = (tail, history);
    let (count, writes) = play(None, &histories);
    // A read can only fail.
    (0..count)
        .filter(|at| mishap == Mishap::Lost || writes.contains(at))
        .for_each(|at| _ = play(Some((at, mishap)), &histories));
}

#[test]
fn a_lost_request_loses_nothing() {
    at_each_request(Mishap::Lost);
}

#[test]
fn a_lost_answer_loses_nothing() {
    at_each_request(Mishap::Unanswered);
}

#[test]
fn a_repeated_request_loses_nothing() {
    at_each_request(Mishap::Repeated);
}

#[test]
fn a_request_that_arrives_late_loses_nothing() {
    [2, 70].into_iter().for_each(|by| at_each_request(Mishap::Late(by)));
}
