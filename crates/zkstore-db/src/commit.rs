//! Group commit: one thread takes all the requests that are waiting, and syncs them once.

use std::time::{SystemTime, UNIX_EPOCH};

use crossbeam_channel::{Receiver, Sender};
use zkstore_log::LogWriter;
use zkstore_tree::{Draft, Outcome, Planned, Refusal, Request};

use crate::Error;
use crate::engine::Engine;

type Reply = Result<Vec<Outcome>, Error>;

/// A request, and where its caller waits.
#[derive(Debug)]
pub(crate) struct Job {
    pub(crate) request: Request,
    pub(crate) reply: Sender<Reply>,
}

pub(crate) fn serve(engine: &Engine, queue: &Receiver<Option<Job>>) {
    // The order to stop is sent only when no caller can be waiting, so it is never in a batch.
    while let Ok(Some(first)) = queue.recv() {
        let mut log = engine.log.lock();
        let others = queue.try_iter().flatten().take(engine.options.max_batch.saturating_sub(1));
        let batch: Vec<Job> = [first].into_iter().chain(others).collect();
        let replies = commit(engine, &mut log, &batch);
        drop(log);
        for (job, reply) in batch.iter().zip(replies) {
            let _ = job.reply.send(reply);
        }
    }
}

fn commit(engine: &Engine, log: &mut LogWriter, batch: &[Job]) -> Vec<Reply> {
    if !engine.unapplied.lock().is_empty() || engine.check_writable().is_err() {
        return batch.iter().map(|_| engine.check_writable().and(Err(Error::Unapplied))).collect();
    }

    let before = log.last_zxid();
    let log_one = |planned: Result<Planned, Refusal>| {
        let Planned { payload, outcomes, .. } = planned?;
        engine.fatal(engine.append(log, payload)).map(|()| outcomes)
    };
    let replies: Vec<Reply> = plan(engine, batch).into_iter().map(log_one).collect();
    if log.last_zxid() > before && engine.check_health().is_ok() {
        // A failure poisons the store, which each caller then hears.
        let _ = engine.sync(log).and_then(|durable| engine.apply(durable));
    }
    // Not even a refusal holds then, since it may rest on a change that was lost.
    replies.into_iter().map(|reply| engine.check_health().and(reply)).collect()
}

fn plan(engine: &Engine, batch: &[Job]) -> Vec<Result<Planned, Refusal>> {
    let tree = engine.tree.read();
    let mut draft = Draft::new(&tree, engine.options.snapshot.digest, engine.options.for_writing());
    let (mut last, time) = (tree.zxid(), now_millis());
    batch
        .iter()
        .map(|job| draft.plan(&job.request, last.next(), time).inspect(|_| last = last.next()))
        .collect()
}

pub(crate) fn now_millis() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}
