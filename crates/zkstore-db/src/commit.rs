//! The three steps that take a request from the queue to its answer.

use std::time::Instant;

use zkstore_format::Zxid;

use crate::engine::Engine;
use crate::relay::PATIENCE;
use crate::schedule::{Done, Group, Role, Task};
use crate::ticket::Replier;

/// After a failure or a panic it goes on, so that every caller is told.
pub(crate) fn serve(engine: &Engine, role: Role) {
    let (tickets, mut done) = (&engine.tickets, Done::Nothing);
    // The thread that has started a relay must see it through by then.
    let mut deadline: Option<Instant> = None;
    loop {
        deadline.take_if(|_| !tickets.relay.has_waiting());
        let task = engine.queue.next_task(role, done, deadline);
        let is_quick = matches!(task, Task::Plan(_) | Task::Answer(_));
        if deadline.take_if(|deadline| !is_quick || *deadline <= Instant::now()).is_some() {
            tickets.wake(tickets.relay.take());
        }
        done = match task {
            Task::Plan(jobs) => Done::Planned(plan(engine, jobs)),
            Task::Sync(groups) => {
                // A failure poisons the store, which each caller then hears.
                let _ = engine
                    .sync_through(groups.iter().map(|group| group.last).max().unwrap_or_default());
                Done::Synced(groups)
            }
            Task::Answer(group) => {
                answer(engine, group);
                deadline.get_or_insert_with(|| Instant::now() + PATIENCE);
                Done::Nothing
            }
            Task::TimedOut => Done::Nothing,
            Task::Stop => return,
        };
    }
}

fn plan(engine: &Engine, jobs: Vec<Replier>) -> Group {
    let planned = engine.health.poison_on_panic(|| {
        let mut planner = engine.planner.lock();
        (planner.plan_requests(engine, &jobs), planner.last)
    });
    let (replies, last) = planned.unwrap_or((Vec::new(), Zxid::ZERO));
    Group { jobs, replies, last }
}

fn answer(engine: &Engine, Group { jobs, replies, last }: Group) {
    let _ = engine.apply_durable_requests(last);
    jobs.iter().for_each(Replier::prefetch_answer);
    // Not even a refusal holds after a failure, since it may rest on a change that was lost.
    let answer =
        |(job, reply): (Replier, _)| job.answer(engine.health.check().map_err(Box::new).and(reply));
    let wakers = jobs.into_iter().zip(replies).filter_map(answer).collect();
    engine.tickets.wake(engine.tickets.relay.start(wakers));
}
