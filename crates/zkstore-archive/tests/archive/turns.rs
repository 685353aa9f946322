//! One member uploads, and the others stand by. The clock here moves only when a test moves it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use zkstore_archive::{Host, Layout, Point, Settings, Shipper};
use zkstore_format::Zxid;
use zkstore_testkit::{History, Style};

use crate::world::{Member, World, restores};

const TICK_MS: u64 = 50;

#[derive(Debug, Default)]
struct Clock(AtomicU64);

impl Host for Clock {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(History::START_TIME as u64) + self.elapsed()
    }

    fn elapsed(&self) -> Duration {
        Duration::from_millis(self.0.load(Relaxed))
    }

    fn has_server(&self, _: &Layout) -> bool {
        true
    }
}

/// Its members log one transaction in each tick.
struct Ensemble {
    world: World,
    clock: Arc<Clock>,
    history: History,
    member: Member,
    shippers: Vec<Shipper>,
}

impl Ensemble {
    fn new(every: Duration) -> Ensemble {
        let (clock, history) =
            (Arc::<Clock>::default(), History::random(1, 601, Style::STANDALONE));
        let mut world = World::with(Settings::default(), Some(clock.clone()), |storage| storage);
        world.options.every = every;
        let member = Member::with(&history, 1);
        let mut shippers = Vec::from_iter((0..3).map(|_| world.shipper(&member.dir)));
        shippers.iter_mut().for_each(|shipper| drop(shipper.ship().unwrap()));
        world.requests.lock().clear();
        Ensemble { world, clock, history, member, shippers }
    }

    /// Returns how many logs each shipper has sent, and the most milliseconds that a disaster would have lost.
    fn run(&mut self, seconds: u64) -> (Vec<u64>, u64) {
        let (mut sent, mut most_lost) = (vec![0; self.shippers.len()], 0);
        for _ in 0..seconds * 1000 / TICK_MS {
            self.member.log(&self.history, self.member.count + 1);
            self.clock.0.fetch_add(TICK_MS, Relaxed);
            let Zxid(archived) = self.world.timeline(None).end().unwrap().zxid;
            let lost = (self.member.count as u64 - archived) * TICK_MS;
            most_lost = most_lost.max(lost);
            for (shipper, sent) in self.shippers.iter_mut().zip(&mut sent) {
                let shipped = shipper.ship_in_turn().unwrap();
                *sent += shipped.objects;
                let Zxid(archived) = self.world.timeline(None).end().unwrap().zxid;
                assert!(
                    shipped.lag.as_millis() as u64
                        >= (self.member.count as u64 - archived) * TICK_MS
                );
            }
        }
        (sent, most_lost)
    }

    fn requests(&self, kind: &str) -> usize {
        self.world.requests.lock().iter().filter(|request| request.starts_with(kind)).count()
    }
}

#[test]
fn one_uploads_each_second_and_another_takes_over_within_two() {
    let mut ensemble = Ensemble::new(Duration::from_secs(1));
    assert_eq!(ensemble.run(20), (vec![20, 0, 0], 1000));
    assert!(ensemble.requests("put") + ensemble.requests("list") <= 44);
    assert!(ensemble.requests("get") <= 44);

    ensemble.shippers.remove(0);
    assert_eq!(ensemble.run(10), (vec![9, 0], 1500));
    ensemble.shippers[1].ship().unwrap();
    restores(&ensemble.world.archive, &ensemble.history, 1..=601);
}

#[test]
fn a_longer_interval_makes_fewer_requests() {
    let mut ensemble = Ensemble::new(Duration::from_secs(5));
    assert_eq!(ensemble.run(30), (vec![6, 0, 0], 5000));
    assert!(ensemble.requests("put") + ensemble.requests("list") <= 14);
}

#[test]
fn a_tail_gives_what_is_new_and_tells_where_history_went_back() {
    let (mut world, old) = (World::new(), History::random(2, 60, Style::STANDALONE));
    let mut member = Member::with(&old, 10);
    world.ship(&member.dir).unwrap();
    let reader = world.timeline(None);
    let mut tail = reader.tail(&reader.fetch_logs(Point::End, Point::End).unwrap());
    let mut poll =
        || tail.poll().unwrap().map(|it| (it.after.0, it.fetched.end.0, it.has_gone_back));
    assert_eq!(poll(), None);
    world.follow(&mut member, &old, 60, 1);
    assert_eq!([poll(), poll()], [Some((10, 60, false)), None]);

    let new = old.fork(50, 5, Zxid(51), old.txn(59).header.time + 1000);
    world.options.new_timeline = true;
    world.ship(&Member::with(&new, 55).dir).unwrap();
    assert_eq!([poll(), poll()], [Some((50, 55, true)), None]);
}
