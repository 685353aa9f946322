//! Which of the two commit threads does what next with the requests in flight.
//!
//! One thread works on the tree and the other waits for the disk, so the next batch is planned while
//! the last is being synced. They keep to those roles, since moving the tree from one core's cache to
//! the other's costs more than the work itself.

use std::collections::VecDeque;
use std::mem;

use zkstore_format::Zxid;

use crate::ticket::{Replier, Reply};

/// The tree is locked for planning no more requests than this at a time.
const PLANNED_AT_ONCE: usize = 224;
const BATCH_BYTES: usize = 4 << 20;
/// A batch this small is synced by the thread that planned it, which spares it two wake-ups.
const SMALL_BATCH: usize = 16;
/// While the disk is busy, fewer requests than this wait for company before they are planned.
const WORTH_A_WAKE_UP: usize = 32;
/// Each sync has a fixed cost. So the requests in flight go best in two batches: one on the disk, and
/// one on its way there. A batch that is still growing is synced once it has this share of them.
const SHARE_OF_FLIGHT_PERCENT: usize = 45;

/// Requests that were planned together, and will be applied and answered together.
#[derive(Debug, Default)]
pub(crate) struct Group {
    pub(crate) jobs: Vec<Replier>,
    /// They hold once all up to `last` is durable and applied.
    pub(crate) replies: Vec<Reply>,
    pub(crate) last: Zxid,
}

/// The groups that will share a sync.
#[derive(Debug, Default)]
struct SyncBatch {
    groups: Vec<Group>,
    requests: usize,
    bytes: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Tree,
    Disk,
}

#[derive(Debug)]
pub(crate) enum Task {
    Plan(Vec<Replier>),
    Sync(Vec<Group>),
    Answer(Group),
    TimedOut,
    Stop,
}

/// What came of a [`Task`].
#[derive(Debug)]
pub(crate) enum Done {
    Planned(Group),
    Synced(Vec<Group>),
    Nothing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    Plan,
    Sync,
    Answer,
}

#[derive(Debug, Default)]
pub(crate) struct Schedule {
    max_batch: usize,
    /// Each with its size, so that taking it need not touch it.
    jobs: VecDeque<(Replier, usize)>,
    planned: SyncBatch,
    synced: VecDeque<Group>,
    /// What each role is doing.
    doing: [Option<Stage>; 2],
    /// The requests that are not yet answered, and the most that there have been since a sync began.
    in_flight: usize,
    most_in_flight: usize,
    /// The threads then end, once they have answered every request.
    pub(crate) is_closed: bool,
}

impl Schedule {
    /// A `max_batch` of 0 is no limit.
    pub(crate) fn new(max_batch: usize) -> Schedule {
        let max_batch = if max_batch == 0 { usize::MAX } else { max_batch };
        Schedule { max_batch, ..Schedule::default() }
    }

    /// Once it is closed, it gives the job back.
    pub(crate) fn add(&mut self, job: Replier) -> Result<(), Replier> {
        if self.is_closed {
            return Err(job);
        }
        let bytes = job.bytes();
        self.jobs.push_back((job, bytes));
        self.in_flight += 1;
        self.most_in_flight = self.most_in_flight.max(self.in_flight);
        Ok(())
    }

    /// Has the log synced up to `last`, though no request waits for that.
    pub(crate) fn ask_for_sync(&mut self, last: Zxid) {
        match self.planned.groups.last_mut().filter(|group| group.jobs.is_empty()) {
            Some(asked) => asked.last = last,
            None => self.planned.groups.push(Group { last, ..Group::default() }),
        }
    }

    pub(crate) fn has_task(&self, role: Role) -> bool {
        self.next_step(role).is_some() || self.is_finished()
    }

    pub(crate) fn take_task(&mut self, role: Role) -> Option<Task> {
        self.doing[role as usize] = self.next_step(role);
        Some(match self.doing[role as usize] {
            Some(Stage::Plan) => Task::Plan(self.take_jobs()),
            Some(Stage::Sync) => {
                self.most_in_flight = self.in_flight;
                Task::Sync(mem::take(&mut self.planned).groups)
            }
            Some(Stage::Answer) => {
                let group = self.synced.pop_front().unwrap_or_default();
                self.in_flight -= group.jobs.len();
                Task::Answer(group)
            }
            None => self.is_finished().then_some(Task::Stop)?,
        })
    }

    pub(crate) fn finish_task(&mut self, role: Role, done: Done) {
        self.doing[role as usize] = None;
        match done {
            Done::Planned(group) => {
                self.planned.requests += group.jobs.len();
                self.planned.groups.push(group);
            }
            Done::Synced(groups) => self.synced.extend(groups),
            Done::Nothing => {}
        }
    }

    fn next_step(&self, role: Role) -> Option<Stage> {
        let answer =
            (!self.synced.is_empty() && !self.is_doing(Stage::Answer)).then_some(Stage::Answer);
        let plan = self.can_plan().then_some(Stage::Plan);
        let on_tree = if self.is_planning_urgent() { plan.or(answer) } else { answer.or(plan) };
        let sync = self.can_sync().then_some(Stage::Sync);
        match role {
            Role::Tree => on_tree.or(sync.filter(|_| self.planned.requests <= SMALL_BATCH)),
            Role::Disk if self.doing[Role::Tree as usize] == Some(Stage::Sync) => on_tree,
            Role::Disk => sync,
        }
    }

    /// Planning feeds the disk, so a full group goes first, unless many answers are waiting.
    fn is_planning_urgent(&self) -> bool {
        let unanswered = || self.synced.iter().map(|group| group.jobs.len()).sum::<usize>();
        self.jobs.len() >= PLANNED_AT_ONCE && unanswered() <= 4 * PLANNED_AT_ONCE
    }

    fn can_plan(&self) -> bool {
        let least = if self.is_doing(Stage::Sync) { WORTH_A_WAKE_UP } else { 1 };
        self.jobs.len() >= least && self.has_room() && !self.is_doing(Stage::Plan)
    }

    fn can_sync(&self) -> bool {
        let is_growing = self.has_room() && (!self.jobs.is_empty() || self.is_doing(Stage::Plan));
        let has_its_share =
            self.planned.requests * 100 >= self.most_in_flight * SHARE_OF_FLIGHT_PERCENT;
        !self.planned.groups.is_empty()
            && (has_its_share || !is_growing)
            && !self.is_doing(Stage::Sync)
    }

    fn has_room(&self) -> bool {
        self.planned.requests < self.max_batch && self.planned.bytes < BATCH_BYTES
    }

    fn is_doing(&self, step: Stage) -> bool {
        self.doing.contains(&Some(step))
    }

    fn is_finished(&self) -> bool {
        let is_empty =
            self.jobs.is_empty() && self.planned.groups.is_empty() && self.synced.is_empty();
        self.is_closed && is_empty && self.doing == [None; 2]
    }

    fn take_jobs(&mut self) -> Vec<Replier> {
        let room = PLANNED_AT_ONCE.min(self.max_batch - self.planned.requests);
        let mut jobs = Vec::with_capacity(room.min(self.jobs.len()));
        while jobs.len() < room
            && self.planned.bytes < BATCH_BYTES
            && let Some((job, bytes)) = self.jobs.pop_front()
        {
            self.planned.bytes += bytes;
            jobs.push(job);
        }
        jobs
    }
}
