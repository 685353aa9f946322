//! The change feed.
//!
//! Old and new changes alike come from the log. So writers do nothing for subscribers but wake one
//! thread, and a subscriber that falls behind takes no more memory than one that keeps up.

mod chunk;
mod ephemerals;
mod event;
mod group;
mod inbox;
mod mailbox;
mod parcel;
mod pump;
mod recent;
mod subscription;

use std::sync::Arc;

use zkstore_format::{Zxid, path};
use zkstore_tree::Reason;

pub use event::{Change, Commit, Event};
pub(crate) use inbox::Inbox;
use mailbox::Mailbox;
pub use subscription::Subscription;

use crate::log_index::Position;
use crate::{Error, Store};

impl Store {
    /// Reports every durable, applied change after `zxid`: first from the log, and then as it comes.
    ///
    /// To start from the present, give the zxid of a [frozen view](Self::freeze). It fails at once if
    /// the history never had `zxid`, or the logs are no longer whole from there.
    ///
    /// One thread serves all subscriptions, and each has about 1 MiB of events waiting at most. Writers
    /// never wait for one. A store that closes adds the events of up to 1.5 MiB of its log.
    ///
    /// This call may read logs from before the store was opened, and so can block.
    pub fn subscribe(&self, after: Zxid) -> Result<Subscription, Error> {
        self.start_feed(after, None)
    }

    /// Like [`Store::subscribe`], for the node at `root` and all below it. The node need not exist.
    pub fn subscribe_subtree(&self, root: &str, after: Zxid) -> Result<Subscription, Error> {
        path::validate(root.as_bytes()).map_err(|rule| Reason::BadArguments(rule).about(root))?;
        self.start_feed(after, Some(root))
    }

    fn start_feed(&self, after: Zxid, subtree: Option<&str>) -> Result<Subscription, Error> {
        let (engine, rewinds) = (&self.engine, self.engine.index.rewind_count());
        if after > engine.index.durable() {
            // A follower may have applied it before its log has it.
            engine.sync()?;
        }
        engine.index.read(after, after)?;

        let (mailbox, inbox) =
            (Arc::new(Mailbox::new(subtree, after)), Arc::clone(&engine.health.feed));
        let start = Position { rewinds, zxid: after };
        inbox.join(Arc::clone(&mailbox), start, || self.spawn("zkstore-feed", pump::run))?;
        Ok(Subscription { mailbox, inbox, taken_in_a_row: 0 })
    }
}
