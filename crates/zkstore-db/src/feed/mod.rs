//! The change feed.

mod ephemerals;
mod event;
mod mailbox;
mod pump;
mod subscription;
mod threads;

use std::sync::Arc;

use zkstore_format::{Zxid, path};
use zkstore_tree::Reason;

pub use event::{Change, Commit, Event};
use pump::Pump;
pub use subscription::Subscription;
pub(crate) use threads::Feeds;

use crate::{Error, Store};

impl Store {
    /// Reports every durable, applied change after `zxid`: first from the log, and then as it comes.
    ///
    /// To start from the present, give the zxid of a [frozen view](Self::freeze). It fails at once if
    /// the history never had `zxid`, or the logs are no longer whole from there.
    ///
    /// Each subscription has a thread, and about 1 MiB of events waiting at most. Writers never wait
    /// for it. This call may read logs from before the store was opened, and so can block.
    pub fn subscribe(&self, after: Zxid) -> Result<Subscription, Error> {
        self.start_feed(after, None)
    }

    /// Like [`Store::subscribe`], for the node at `root` and all below it. The node need not exist.
    pub fn subscribe_subtree(&self, root: &str, after: Zxid) -> Result<Subscription, Error> {
        path::validate(root.as_bytes()).map_err(|rule| Reason::BadArguments(rule).about(root))?;
        self.start_feed(after, Some(root.to_owned()))
    }

    fn start_feed(&self, after: Zxid, subtree: Option<String>) -> Result<Subscription, Error> {
        let (engine, rewinds_seen) = (&self.engine, self.engine.index.rewind_count());
        if after > engine.index.durable() {
            // A follower may have applied it before its log has it.
            engine.sync()?;
        }
        engine.index.read(after, after)?;

        let pump = Pump::new(after, subtree, rewinds_seen);
        let mailbox = Arc::clone(&pump.mailbox);
        // Held from before the thread starts, so that it misses no wake-up.
        let mut threads = engine.health.feeds.threads.lock();
        threads.retain(|thread| !thread.is_finished());
        let thread = self.spawn("zkstore-feed", |engine| pump.run(engine))?;
        let subscription = Subscription { mailbox, pump: thread.thread().clone() };
        threads.push(thread);
        Ok(subscription)
    }
}
