//! The two threads that take requests from the queue to their answers.

use zkstore_format::Zxid;

use crate::engine::Engine;
use crate::queue::{Batch, Job, Task};

/// After a failure or a panic it goes on, so that every caller is told.
pub(crate) fn serve(engine: &Engine) {
    while let Some(task) = engine.queue.next_task() {
        match task {
            Task::Plan(jobs) => plan(engine, jobs),
            Task::Sync(batch) => commit(engine, batch),
        }
    }
}

fn plan(engine: &Engine, jobs: Vec<Job>) {
    let planned = engine.poison_on_panic(|| {
        let mut planner = engine.planner.lock();
        let replies = planner.plan_requests(engine, jobs.iter().map(|job| &job.request));
        (replies, planner.last)
    });
    let (replies, last) = planned.unwrap_or_else(|_| (Vec::new(), Zxid::ZERO));
    let repliers = jobs.into_iter().map(|job| job.replier);
    engine.queue.finish_planning(repliers.zip(replies).collect(), last);
}

fn commit(engine: &Engine, Batch { replies, last, .. }: Batch) {
    // A failure poisons the store, which each caller then hears.
    let _ = engine.poison_on_panic(|| engine.sync_through(last.unwrap_or_default()));
    let _in_order = engine.answering.lock();
    engine.queue.finish_syncing();
    let _ = engine.apply_durable_requests();
    for (replier, reply) in replies {
        // Not even a refusal holds after a failure, since it may rest on a change that was lost.
        let _ = engine.poison_on_panic(|| replier.send(engine.health.check().and(reply)));
    }
}
