//! Threads that run one at a time, in the order of a simulated clock. So a seed decides everything.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use fastrand::Rng;
use parking_lot::{Condvar, MappedMutexGuard, Mutex, MutexGuard};

pub(crate) const SECOND: i64 = 1000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
/// The true time at which each schedule begins.
pub(crate) const START: i64 = 1_700_000_000_000;

thread_local!(static ACTOR: Cell<usize> = const { Cell::new(0) });

#[derive(Debug)]
pub(crate) struct Scheduler(Mutex<State>);

#[derive(Debug)]
struct State {
    now: i64,
    rng: Rng,
    running: usize,
    /// When each sleeping actor wakes.
    sleepers: BinaryHeap<Reverse<(i64, usize)>>,
    bells: Vec<Arc<Condvar>>,
    threads: Vec<JoinHandle<()>>,
    failure: Option<String>,
    is_over: bool,
    is_traced: bool,
}

impl Scheduler {
    /// Runs `main` as the first actor. The others must end by themselves once it [is over](Self::is_over).
    pub(crate) fn run(
        seed: u64,
        is_traced: bool,
        main: impl FnOnce(&Arc<Scheduler>),
    ) -> Option<String> {
        let scheduler = Arc::new(Scheduler(Mutex::new(State {
            now: START,
            rng: Rng::with_seed(seed),
            running: 0,
            sleepers: BinaryHeap::new(),
            bells: vec![Arc::default()],
            threads: Vec::new(),
            failure: None,
            is_over: false,
            is_traced,
        })));
        scheduler.guard(|| main(&scheduler));
        scheduler.0.lock().is_over = true;
        while !scheduler.0.lock().sleepers.is_empty() {
            scheduler.sleep(60 * MINUTE);
        }
        let threads = std::mem::take(&mut scheduler.0.lock().threads);
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        scheduler.0.lock().failure.take()
    }

    pub(crate) fn spawn(self: &Arc<Self>, work: impl FnOnce() + Send + 'static) {
        let (mut state, scheduler) = (self.0.lock(), Arc::clone(self));
        let (actor, now) = (state.bells.len(), state.now);
        state.bells.push(Arc::default());
        state.sleepers.push(Reverse((now, actor)));
        state.threads.push(thread::spawn(move || {
            ACTOR.set(actor);
            wait_for_turn(&mut scheduler.0.lock());
            scheduler.guard(work);
            wake_next(&mut scheduler.0.lock());
        }));
    }

    pub(crate) fn sleep(&self, millis: i64) {
        let mut state = self.0.lock();
        let until = state.now + millis;
        state.sleepers.push(Reverse((until, ACTOR.get())));
        wake_next(&mut state);
        wait_for_turn(&mut state);
    }

    pub(crate) fn sleep_up_to(&self, millis: i64) {
        let millis = self.rng().i64(1..=millis);
        self.sleep(millis);
    }

    pub(crate) fn now(&self) -> i64 {
        self.0.lock().now
    }

    pub(crate) fn rng(&self) -> MappedMutexGuard<'_, Rng> {
        MutexGuard::map(self.0.lock(), |state| &mut state.rng)
    }

    pub(crate) fn below(&self, bound: usize) -> usize {
        self.rng().usize(..bound)
    }

    pub(crate) fn one_in(&self, cases: usize) -> bool {
        self.below(cases) == 0
    }

    pub(crate) fn is_over(&self) -> bool {
        self.0.lock().is_over
    }

    pub(crate) fn trace(&self, event: std::fmt::Arguments<'_>) {
        let state = self.0.lock();
        if state.is_traced {
            eprintln!("{:9.3} {event}", (state.now - START) as f64 / 1000.0);
        }
    }

    fn guard(&self, work: impl FnOnce()) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
            let text = panic.downcast_ref::<&str>().map(ToString::to_string);
            let text = text.or(panic.downcast_ref::<String>().cloned()).unwrap_or_default();
            let mut state = self.0.lock();
            state.failure.get_or_insert(text);
            (state.is_over, state.is_traced) = (true, false);
        }
    }
}

fn wake_next(state: &mut State) {
    let Reverse((time, actor)) = state.sleepers.pop().unwrap();
    (state.now, state.running) = (time, actor);
    state.bells[actor].notify_one();
}

fn wait_for_turn(state: &mut MutexGuard<'_, State>) {
    let bell = Arc::clone(&state.bells[ACTOR.get()]);
    while state.running != ACTOR.get() {
        bell.wait(state);
    }
}
