//! The requests in flight, and which of the two commit threads does what next.
//!
//! One thread at a time plans, and one at a time syncs. So the next batch is planned while the last
//! is being synced, and yet a lone request goes all the way on one thread.

use std::collections::VecDeque;
use std::mem;

use parking_lot::{Condvar, Mutex};
use zkstore_format::Zxid;
use zkstore_tree::Request;

use crate::ticket::{Replier, Reply};

/// The tree is locked for planning no more requests than this at a time.
const PLANNED_AT_ONCE: usize = 256;
const BATCH_BYTES: usize = 4 << 20;

/// A request, and where its caller waits.
#[derive(Debug)]
pub(crate) struct Job {
    pub(crate) request: Request,
    pub(crate) bytes: usize,
    pub(crate) replier: Replier,
}

/// Planned requests that will share a sync.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    /// Each holds once all up to `last` is durable and applied.
    pub(crate) replies: Vec<(Replier, Reply)>,
    pub(crate) last: Option<Zxid>,
    bytes: usize,
}

#[derive(Debug)]
pub(crate) enum Task {
    Plan(Vec<Job>),
    Sync(Batch),
}

#[derive(Debug)]
pub(crate) struct Queue {
    state: Mutex<State>,
    has_work: Condvar,
}

#[derive(Debug, Default)]
struct State {
    max_batch: usize,
    jobs: VecDeque<Job>,
    batch: Batch,
    is_planning: bool,
    is_syncing: bool,
    is_closed: bool,
}

impl Queue {
    /// A `max_batch` of 0 is no limit.
    pub(crate) fn new(max_batch: usize) -> Queue {
        let max_batch = if max_batch == 0 { usize::MAX } else { max_batch };
        Queue {
            state: Mutex::new(State { max_batch, ..State::default() }),
            has_work: Condvar::new(),
        }
    }

    pub(crate) fn push(&self, job: Job) {
        self.change(|state| state.jobs.push_back(job));
    }

    /// Has the log synced up to `last`, though no request waits for that.
    pub(crate) fn ask_for_sync(&self, last: Zxid) {
        self.change(|state| state.batch.last = state.batch.last.max(Some(last)));
    }

    /// The threads end once they have answered every request.
    pub(crate) fn close(&self) {
        self.state.lock().is_closed = true;
        self.has_work.notify_all();
    }

    /// Waits for a task. No other of its kind is given out until it is reported as finished.
    pub(crate) fn next_task(&self) -> Option<Task> {
        let mut state = self.state.lock();
        loop {
            if let Some(task) = state.take_task() {
                if state.has_task() {
                    self.has_work.notify_one();
                }
                return Some(task);
            }
            if state.is_closed && state.is_drained() {
                self.has_work.notify_all();
                return None;
            }
            self.has_work.wait(&mut state);
        }
    }

    /// The caller asks for its next task straight away, so no other thread is woken.
    pub(crate) fn finish_planning(&self, replies: Vec<(Replier, Reply)>, last: Zxid) {
        let mut state = self.state.lock();
        state.batch.replies.extend(replies);
        state.batch.last = state.batch.last.max(Some(last));
        state.is_planning = false;
    }

    pub(crate) fn finish_syncing(&self) {
        self.change(|state| state.is_syncing = false);
    }

    /// Wakes a thread if the change has made work for one.
    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        let had_task = state.has_task();
        change(&mut state);
        let has_new_task = !had_task && state.has_task();
        drop(state);
        if has_new_task {
            self.has_work.notify_one();
        }
    }
}

impl State {
    fn can_sync(&self) -> bool {
        !self.is_syncing && self.batch.last.is_some()
    }

    fn can_plan(&self) -> bool {
        let has_room = self.batch.replies.len() < self.max_batch && self.batch.bytes < BATCH_BYTES;
        !self.is_planning && !self.jobs.is_empty() && has_room
    }

    fn has_task(&self) -> bool {
        self.can_sync() || self.can_plan()
    }

    fn is_drained(&self) -> bool {
        self.jobs.is_empty() && !self.is_planning && self.batch.last.is_none()
    }

    fn take_task(&mut self) -> Option<Task> {
        if self.can_sync() {
            self.is_syncing = true;
            return Some(Task::Sync(mem::take(&mut self.batch)));
        }
        self.can_plan().then(|| {
            self.is_planning = true;
            Task::Plan(self.take_jobs())
        })
    }

    fn take_jobs(&mut self) -> Vec<Job> {
        let room = PLANNED_AT_ONCE.min(self.max_batch - self.batch.replies.len());
        let mut jobs = Vec::with_capacity(room.min(self.jobs.len()));
        while jobs.len() < room
            && self.batch.bytes < BATCH_BYTES
            && let Some(job) = self.jobs.pop_front()
        {
            self.batch.bytes += job.bytes;
            jobs.push(job);
        }
        jobs
    }
}
