//! The [`Schedule`] as the threads share it: they sleep until it has a task for them.

use std::time::Instant;

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::schedule::{Done, Role, Schedule, Task};

#[derive(Debug)]
pub(crate) struct Queue {
    state: Mutex<State>,
    /// One for each role.
    has_task: [Condvar; 2],
}

#[derive(Debug)]
struct State {
    schedule: Schedule,
    is_asleep: [bool; 2],
}

impl Queue {
    pub(crate) fn new(max_batch: usize) -> Queue {
        let state = State { schedule: Schedule::new(max_batch), is_asleep: [false; 2] };
        Queue { state: Mutex::new(state), has_task: Default::default() }
    }

    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut Schedule) -> T) -> T {
        let mut state = self.state.lock();
        let outcome = change(&mut state.schedule);
        self.unlock_and_wake(state);
        outcome
    }

    /// Takes in what a thread has done, and waits for its next task.
    pub(crate) fn next_task(&self, role: Role, done: Done, deadline: Option<Instant>) -> Task {
        let (mut state, has_task) = (self.state.lock(), &self.has_task[role as usize]);
        state.schedule.finish_task(role, done);
        loop {
            if let Some(task) = state.schedule.take_task(role) {
                self.unlock_and_wake(state);
                return task;
            }
            state
                .sleepers_with_a_task()
                .for_each(|other| _ = self.has_task[other as usize].notify_one());
            state.is_asleep[role as usize] = true;
            match deadline {
                Some(deadline) if has_task.wait_until(&mut state, deadline).timed_out() => {
                    state.is_asleep[role as usize] = false;
                    return Task::TimedOut;
                }
                Some(_) => {}
                None => has_task.wait(&mut state),
            }
        }
    }

    fn unlock_and_wake(&self, mut state: MutexGuard<'_, State>) {
        let sleepers = state.sleepers_with_a_task();
        drop(state);
        sleepers.for_each(|role| _ = self.has_task[role as usize].notify_one());
    }
}

impl State {
    /// They count as awake from now on, so the caller must wake them.
    fn sleepers_with_a_task(&mut self) -> impl Iterator<Item = Role> + use<> {
        let is_needed = |role: Role| {
            let is_needed = self.is_asleep[role as usize] && self.schedule.has_task(role);
            self.is_asleep[role as usize] &= !is_needed;
            is_needed.then_some(role)
        };
        [Role::Tree, Role::Disk].map(is_needed).into_iter().flatten()
    }
}
