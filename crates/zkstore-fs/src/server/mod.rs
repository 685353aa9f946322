//! The one guard against a running server. ZooKeeper takes no lock, so there is only evidence.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod platform;
#[cfg(target_os = "linux")]
mod processes;
mod takeover;

use std::thread;
use std::time::Duration;

use crate::{Error, Layout, Listing};
pub use platform::has_running_server;
pub(crate) use platform::is_log_dir_of_running_server;
pub use takeover::Takeover;

/// Long enough for a process that has just been forked to drop its parent's descriptors.
const SECOND_LOOK: Duration = Duration::from_millis(200);

/// Whether a server is using a directory.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// There is this proof of one.
    Running(String),
    /// Nothing can tell, for this reason.
    Unknown(String),
    /// Nothing writes to the files, and nothing hints at a server that is about to.
    Stopped,
}

/// Asks the kernel whether a data file is open for writing, which shows a server in any container.
/// It also looks for a ZooKeeper whose configuration names the directory. It probes no port.
pub fn activity(layout: &Layout) -> Activity {
    let before = match layout.list() {
        Ok(files) => files,
        Err(error) => return Activity::Unknown(error.to_string()),
    };
    let first = platform::look(layout, &before);
    let is_running = matches!(first, Activity::Running(_));
    if is_running {
        thread::sleep(SECOND_LOOK);
    }
    // A busy server may have closed one log and begun another meanwhile.
    match (has_new_file(&before, &layout.list().unwrap_or_default()), is_running) {
        (true, false) => Activity::Running("it has just made a new file".into()),
        (false, true) => platform::look(layout, &before),
        _ => first,
    }
}

/// Fails with [`Error::ServerRunning`] or [`Error::ServerUnknown`], unless the directory's server is
/// stopped. To change the directory, use a [`Takeover`].
pub fn require_stopped(layout: &Layout) -> Result<(), Error> {
    activity(layout).allow(layout, false)
}

/// Whether some process is known to have the newest log open for writing.
pub fn has_open_log(files: &Listing) -> bool {
    let newest = files.logs.last().map(|log| platform::look_at_files(&[&log.path]));
    matches!(newest, Some(Activity::Running(_)))
}

impl Activity {
    /// The user's word that the server is stopped settles a doubt, but never outweighs a proof.
    fn allow(self, layout: &Layout, server_stopped: bool) -> Result<(), Error> {
        let dir = layout.snapshot_dir().to_owned();
        match self {
            Activity::Running(proof) => Err(Error::ServerRunning { dir, proof }),
            Activity::Unknown(why) if !server_stopped => Err(Error::ServerUnknown { dir, why }),
            _ => Ok(()),
        }
    }
}

fn has_new_file(before: &Listing, after: &Listing) -> bool {
    after.logs.last() > before.logs.last() || after.snapshots.last() > before.snapshots.last()
}
