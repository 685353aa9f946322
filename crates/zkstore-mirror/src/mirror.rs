use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use zkstore_db::{Metrics, Store, Subscription};
use zkstore_format::Zxid;
use zkstore_tree::{Tree, View};

use crate::identity::ObserverId;
use crate::search::LeaderSearch;
use crate::status::Shared;
use crate::{Error, Options, Status, directory, writer};

/// A copy of a live ensemble that keeps itself up to date. Share it between threads by reference, or in an `Arc`.
///
/// It rides out lost leaders and a lost network. It stops by itself only for an [`Error`], which
/// [`health`](Self::health) then gives. Its tree can still be read after that.
#[derive(derive_more::Debug)]
#[debug("Mirror({:?})", self.status())]
pub struct Mirror {
    store: Arc<Store>,
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

impl Mirror {
    /// Opens the directory, and begins to look for the leader. It does not wait for one.
    pub fn start(options: Options) -> Result<Mirror, Error> {
        if options.ensemble.needs_tls {
            return Err(Error::NeedsTls);
        }
        directory::claim(&options)?;
        let id = ObserverId::of_marker(&options.store.data_dir.join(directory::MARKER))?;
        // All that a mirror logs is committed, and an empty directory is no empty tree.
        let store =
            Arc::new(Store::open(options.store.clone().db_autocreate(false).commit_point(None))?);
        let position = directory::position(&store, &options);
        let (written, for_writer) = (Arc::clone(&store), options.clone());
        let mut mirror = Mirror { store, shared: Arc::default(), threads: Vec::new() };
        mirror.shared.update(|status| status.zxid = position.zxid);

        let (backlog, received) = mpsc::channel();
        mirror.spawn("zkstore-mirror", move |shared| {
            writer::serve(&written, &received, shared, &for_writer)
        })?;
        mirror.spawn("zkstore-observe", move |shared| {
            LeaderSearch::new(options, id, backlog, shared, position).run()
        })?;
        Ok(mirror)
    }

    /// Waits until it has a leader, and has written all that this had sent when it was caught up.
    /// Returns false if `timeout` passes first.
    pub fn wait_until_following(&self, timeout: Duration) -> Result<bool, Error> {
        let is_there = self.shared.wait(timeout, Status::is_caught_up);
        self.health().map(|()| is_there)
    }

    /// Waits until this transaction is applied and durable. Returns false if `timeout` passes first.
    pub fn wait_for(&self, zxid: Zxid, timeout: Duration) -> Result<bool, Error> {
        let is_there = self.shared.wait(timeout, |status| status.zxid >= Some(zxid));
        self.health().map(|()| is_there)
    }

    /// Whom it follows, and how far behind it is.
    pub fn status(&self) -> Status {
        self.shared.status()
    }

    /// The error that has stopped it, if one has.
    pub fn health(&self) -> Result<(), Error> {
        self.shared.health()
    }

    /// As [`Store::read`]. While `read` runs the mirror writes nothing, and it hangs up if that lasts too long.
    pub fn read<T>(&self, read: impl FnOnce(&Tree) -> T) -> Result<T, Error> {
        Ok(self.store_with_tree()?.read(read))
    }

    /// As [`Store::freeze`].
    pub fn freeze(&self) -> Result<View, Error> {
        Ok(self.store_with_tree()?.freeze())
    }

    /// As [`Store::subscribe`]. The feed is never truncated. If the mirror falls so far behind that the
    /// leader sends its tree, the feed ends with `NotInLog`: start again from a frozen view.
    pub fn subscribe(&self, after: Zxid) -> Result<Subscription, Error> {
        Ok(self.store_with_tree()?.subscribe(after)?)
    }

    /// As [`Store::subscribe_subtree`].
    pub fn subscribe_subtree(&self, root: &str, after: Zxid) -> Result<Subscription, Error> {
        Ok(self.store_with_tree()?.subscribe_subtree(root, after)?)
    }

    /// The counters of its store, with the error of a snapshot that has failed.
    pub fn metrics(&self) -> Metrics {
        self.store.metrics()
    }

    /// Why its last purge failed, if it did.
    pub fn purge_error(&self) -> Option<String> {
        self.store.cleaner_status().last_failure
    }

    /// Hangs up, writes what it has received, and closes the directory. Dropping does the same but for the error.
    pub fn close(self) -> Result<(), Error> {
        let (store, shared) = (Arc::clone(&self.store), Arc::clone(&self.shared));
        drop(self);
        let closed = store.shutdown();
        shared.health().and(closed.map_err(Error::from))
    }

    /// If one thread fails, both stop.
    fn spawn(
        &mut self,
        name: &str,
        work: impl FnOnce(&Shared) -> Result<(), Error> + Send + 'static,
    ) -> Result<(), Error> {
        let (shared, lost) =
            (Arc::clone(&self.shared), || Error::from(zkstore_db::Error::ThreadLost));
        let run = move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&shared)));
            if let Err(error) = outcome.unwrap_or_else(|_| Err(lost())) {
                shared.stop(Some(error));
            }
        };
        self.threads.push(thread::Builder::new().name(name.into()).spawn(run).map_err(|_| lost())?);
        Ok(())
    }

    fn store_with_tree(&self) -> Result<&Store, Error> {
        self.shared.status().zxid.map(|_| &*self.store).ok_or(Error::NoTree)
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        self.shared.stop(None);
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
