//! What happens in one schedule.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::Mutex;
use zkstore_archive::{Format, Options};
use zkstore_format::Zxid;

use crate::bucket::Bucket;
use crate::cluster::Cluster;
use crate::scheduler::{MINUTE, SECOND, Scheduler};
use crate::writer::{Machine, Reports, Writer};

pub(crate) const PERIOD: i64 = 4 * MINUTE + SECOND;
const YEAR: i64 = 365 * 24 * 60 * MINUTE;
const STEPS: usize = 36;
const PAUSE: i64 = 20 * SECOND;

/// A cluster, with a writer on each member.
pub(crate) struct Site {
    pub(crate) cluster: Cluster,
    pub(crate) reports: Arc<Mutex<Reports>>,
    name: &'static str,
    machines: Vec<Arc<Machine>>,
    writers: Vec<Writer>,
}

pub(crate) struct Story {
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) bucket: Arc<Bucket>,
    pub(crate) options: Options,
    /// The first is production.
    pub(crate) sites: Vec<Site>,
    pub(crate) rollbacks: usize,
    pub(crate) has_wrong_clock: bool,
    pub(crate) has_lost_objects: bool,
    /// The member of production whose writer is the only one at the end, if any is.
    pub(crate) left_alone: Option<usize>,
    last_copied: Option<Zxid>,
}

impl Story {
    pub(crate) fn begin(scheduler: &Arc<Scheduler>, format: Format) -> Story {
        let (bucket, mut options) = (Bucket::new(scheduler, format), Options::default());
        bucket.contents().trouble = [8, 20, 60][scheduler.below(3)];
        options.merge_count = 2 + scheduler.below(3);
        options.every = Duration::from_secs([0, 0, 1, 10][scheduler.below(4)]);
        options.gap_delay = Duration::from_secs(3);
        options.keep_for = scheduler.one_in(2).then_some(Duration::from_millis(PERIOD as u64));
        let mut story = Story {
            scheduler: Arc::clone(scheduler),
            bucket,
            options,
            sites: Vec::new(),
            rollbacks: 0,
            has_wrong_clock: false,
            has_lost_objects: false,
            left_alone: None,
            last_copied: None,
        };
        story.found("production", 3);
        if scheduler.one_in(8) {
            story.found("stranger", 1);
        }
        story
    }

    /// It calls `look` once on the way.
    pub(crate) fn play(&mut self, mut look: impl FnMut(&Story)) {
        let scheduler = Arc::clone(&self.scheduler);
        // Each schedule has only some kinds of trouble, so that one kind does not hide another.
        let kinds: [bool; 9] =
            std::array::from_fn(|kind| scheduler.one_in(if kind < 5 { 2 } else { 4 }));
        let look_at = scheduler.below(STEPS);
        for step in 0..STEPS {
            self.sites.iter_mut().for_each(Site::write);
            scheduler.sleep_up_to(PAUSE);
            let member = scheduler.below(3);
            match Some(scheduler.below(24)).filter(|&kind| kinds.get(kind) == Some(&true)) {
                Some(0) => self.elect(),
                Some(1) => self.stop_member(member),
                Some(2) => self.sites[0].cluster.snapshot(member, true),
                Some(3) => self.restart_writer(member),
                Some(4) => self.elect(),
                Some(5) if self.is_settled() && self.rollbacks == 0 => self.roll_back(),
                Some(6) if self.is_settled() && self.sites.len() == 1 => self.add_second_cluster(),
                Some(7) => self.set_clock(member),
                Some(8) if self.is_settled() => self.lose_an_object(),
                _ if scheduler.one_in(8) => self.sites[0].cluster.snapshot(member, false),
                _ if scheduler.one_in(3) => self.rejoin(),
                _ => {}
            }
            (step == look_at).then(|| look(self));
        }
    }

    /// All trouble ends, and the writers get time to catch up.
    pub(crate) fn calm_down(&mut self) {
        self.scheduler.trace(format_args!("all calms down"));
        self.bucket.contents().trouble = 0;
        self.rejoin();
        // Any one writer must be enough.
        let Site { writers, .. } = &self.sites[0];
        if writers.iter().all(|writer| !writer.options.lock().new_timeline)
            && self.scheduler.one_in(2)
        {
            self.left_alone = Some(self.scheduler.below(3));
            let others =
                writers.iter().enumerate().filter(|&(member, _)| Some(member) != self.left_alone);
            others.for_each(|(_, writer)| writer.link.cut());
        }
        self.sites.iter_mut().for_each(Site::write);
        (0..3).for_each(|member| self.sites[0].cluster.catch_up(member));
        self.sites.iter().for_each(|site| site.reports.lock().pause = 2 * MINUTE);
        self.scheduler.sleep(20 * MINUTE);
    }

    pub(crate) fn stop_writers(&self) {
        self.sites.iter().flat_map(|site| &site.writers).for_each(|writer| writer.link.cut());
    }

    fn found(&mut self, name: &'static str, size: usize) {
        let cluster = Cluster::found(&self.scheduler, name, size, !self.scheduler.one_in(4));
        let mut site = Site::new(name, cluster, &self.scheduler);
        // The members have purged at different times, so their writers would begin at different states.
        for _ in 0..1 + self.scheduler.below(5) {
            site.write();
            self.scheduler.sleep_up_to(SECOND);
            if self.scheduler.one_in(3) {
                site.cluster.snapshot(self.scheduler.below(size), true);
            }
        }
        (0..size).for_each(|member| site.cluster.catch_up(member));
        site.start_writers(&self.bucket, self.options);
        self.sites.push(site);
    }

    /// Whether production has the archive, and has all its members.
    fn is_settled(&self) -> bool {
        let Site { cluster, reports, writers, .. } = &self.sites[0];
        let newest = reports.lock().confirmed.iter().map(|state| state.zxid).max();
        let recent = cluster.committed.iter().rev().filter(|state| !state.record.is_empty()).nth(2);
        recent.is_some_and(|state| Some(state.zxid()) <= newest)
            && cluster.members.iter().all(|member| member.is_up)
            && writers.iter().all(|writer| !writer.options.lock().new_timeline)
    }

    fn elect(&mut self) {
        self.rejoin();
        let (Site { cluster, machines, .. }, scheduler) = (&mut self.sites[0], &self.scheduler);
        cluster.isolate_leader(scheduler.below(4), machines[cluster.leader].millis());
        scheduler.sleep_up_to(30 * SECOND);
        cluster.leader = (cluster.leader + 1 + scheduler.below(2)) % 3;
        cluster.catch_up(cluster.leader);
        cluster.begin_epoch();
        scheduler.trace(format_args!("member {} leads {}", cluster.leader, cluster.last().zxid()));
        if scheduler.one_in(3) {
            self.rejoin();
            self.scheduler.sleep_up_to(PAUSE);
        }
    }

    fn stop_member(&mut self, member: usize) {
        self.rejoin();
        let cluster = &mut self.sites[0].cluster;
        cluster.members[member].is_up = member == cluster.leader;
    }

    fn rejoin(&mut self) {
        let cluster = &mut self.sites[0].cluster;
        if let Some(member) = cluster.members.iter().position(|member| !member.is_up) {
            cluster.rejoin(member, self.scheduler.one_in(2));
        }
    }

    /// Now and then it is given a period that is far too short.
    fn restart_writer(&mut self, member: usize) {
        let has_period = self.bucket.contents().objects.keys().any(|key| key.contains("settings"));
        let site = &mut self.sites[0];
        site.writers[member].link.cut();
        let mut options = *site.writers[member].options.lock();
        let is_wrong = has_period && !self.has_lost_objects && self.scheduler.one_in(2);
        options.keep_for =
            if is_wrong { Some(Duration::from_secs(6)) } else { self.options.keep_for };
        site.writers[member] = site.start_writer(member, &self.bucket, options);
    }

    /// How many states a rollback or a copy keeps. Two that began with the very same files could not be told apart.
    fn state_to_copy(&mut self) -> Option<usize> {
        let committed = &self.sites[0].cluster.committed;
        let count = 3 + self.scheduler.below(committed.len() - 2);
        let last = committed[..count]
            .iter()
            .rfind(|state| !state.record.is_empty())
            .map(|state| state.zxid());
        (std::mem::replace(&mut self.last_copied, last) != last).then_some(count)
    }

    fn roll_back(&mut self) {
        let Some(count) = self.state_to_copy() else { return };
        let site = &mut self.sites[0];
        site.writers.iter().for_each(|writer| writer.link.cut());
        site.cluster.roll_back(count);
        self.scheduler
            .trace(format_args!("production is rolled back, as {}", site.cluster.last().zxid()));
        self.scheduler.sleep_up_to(PAUSE);
        let mut options = self.options;
        options.new_timeline = true;
        site.start_writers(&self.bucket, options);
        self.scheduler.sleep_up_to(PAUSE);
        self.rollbacks += 1;
    }

    fn add_second_cluster(&mut self) {
        let Some(count) = self.state_to_copy() else { return };
        let (scheduler, production) = (&self.scheduler, &self.sites[0].cluster);
        if scheduler.one_in(4) {
            return self.found("stranger", 1);
        }
        // With no mark, only the time that production has gone on for tells a copy from an election.
        let since = production.committed[count..].iter().filter(|state| !state.record.is_empty());
        let times = Vec::from_iter(since.map(|state| state.time));
        let is_old = times.len() > 3 && times[times.len() - 3] - times[0] > 2 * MINUTE;
        let is_marked =
            !is_old || self.has_wrong_clock || self.rollbacks > 0 || scheduler.one_in(3);
        let mut cluster = production.copy(count, is_marked, scheduler.one_in(2));
        scheduler
            .trace(format_args!("a copy starts at {}, marked: {is_marked}", cluster.last().zxid()));
        scheduler.one_in(2).then(|| cluster.begin_epoch());
        let mut site = Site::new("copy", cluster, scheduler);
        site.start_writers(&self.bucket, self.options);
        self.sites.push(site);
    }

    /// Only one clock is wrong at a time.
    fn set_clock(&mut self, member: usize) {
        let errors = [0, YEAR, -YEAR, 90 * MINUTE, -90 * MINUTE];
        let (machines, error) =
            (&self.sites[0].machines, errors[self.scheduler.below(errors.len())]);
        let error = if self.has_wrong_clock { 0 } else { error };
        self.scheduler.trace(format_args!("the clock of member {member} is off by {error} ms"));
        machines.iter().for_each(|machine| machine.error.store(0, Ordering::Relaxed));
        machines[member].error.store(error, Ordering::Relaxed);
        self.has_wrong_clock |= error != 0;
    }

    /// Any base, or any log that is not among the newest. Those leave no trace if they go.
    fn lose_an_object(&mut self) {
        let mut contents = self.bucket.contents();
        let keys = |kind: &str| {
            Vec::from_iter(contents.objects.keys().filter(|key| key.contains(kind)).cloned())
        };
        let (bases, mut logs) = (keys("/base/"), keys("/log/"));
        logs.truncate(logs.len().saturating_sub(3));
        let keys = if logs.is_empty() || self.scheduler.one_in(3) { bases } else { logs };
        let Some(key) = self.scheduler.rng().choice(keys) else { return };
        self.scheduler.trace(format_args!("somebody deletes {key}"));
        contents.objects.remove(&key);
        self.has_lost_objects = true;
    }
}

impl Site {
    fn new(name: &'static str, cluster: Cluster, scheduler: &Arc<Scheduler>) -> Site {
        let machines = Vec::from_iter(cluster.members.iter().map(|_| Machine::new(scheduler)));
        let reports = Arc::new(Mutex::new(Reports { pause: PAUSE, ..Reports::default() }));
        Site { cluster, reports, name, machines, writers: Vec::new() }
    }

    pub(crate) fn write(&mut self) {
        self.cluster.write(self.machines[self.cluster.leader].millis());
    }

    fn start_writers(&mut self, bucket: &Arc<Bucket>, options: Options) {
        let members = 0..self.machines.len();
        self.writers =
            Vec::from_iter(members.map(|member| self.start_writer(member, bucket, options)));
    }

    fn start_writer(&self, member: usize, bucket: &Arc<Bucket>, options: Options) -> Writer {
        let (name, layout) =
            (format!("{} {member}", self.name), self.cluster.members[member].layout());
        Writer::start(bucket, (name, &self.machines[member], layout), options, &self.reports)
    }
}
