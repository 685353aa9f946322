//! The one guard against a running server. ZooKeeper takes no lock, so there is only evidence.

mod activity;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod platform;
#[cfg(target_os = "linux")]
mod processes;
mod takeover;

use std::thread;
use std::time::Duration;

use crate::{Error, Layout, Listing};
pub use activity::Activity;
pub use platform::has_running_server;
pub(crate) use platform::is_log_dir_of_running_server;
pub use takeover::Takeover;

/// Long enough for a process that has just been forked to drop its parent's descriptors.
const SECOND_LOOK: Duration = Duration::from_millis(200);

/// Asks the kernel whether a data file is open for writing, which shows a server in any container.
/// It also looks for a ZooKeeper whose configuration names the directory. It probes no port.
pub fn activity(layout: &Layout) -> Activity {
    let before = match layout.list() {
        Ok(files) => files,
        Err(error) => return Activity::Unknown { why: error.to_string() },
    };
    let first = platform::look(layout, &before);
    let is_running = first.is_running();
    if is_running {
        thread::sleep(SECOND_LOOK);
    }
    // A busy server may have closed one log and begun another meanwhile.
    let Listing { logs, snapshots, .. } = layout.list().unwrap_or_default();
    let has_new_file =
        logs.last() > before.logs.last() || snapshots.last() > before.snapshots.last();
    match (has_new_file, is_running) {
        (true, false) => Activity::Running { proof: "it has just made a new file".into() },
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
    files.logs.last().is_some_and(|log| platform::look_at_files(&[&log.path]).is_running())
}
