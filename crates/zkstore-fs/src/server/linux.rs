//! Weighing what leases, processes and the files' times say.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use zkstore_format::Printable;

pub(crate) use super::processes::is_log_dir_of_running_server;
use super::{Activity, processes};
use crate::sys::{has_writer, is_shared_with_other_hosts};
use crate::{Layout, Listing, open_regular};

/// A copy writes its files one right after another. A server takes longer than this to start.
const LEAST_PAUSE: Duration = Duration::from_millis(100);

pub(super) fn look(layout: &Layout, files: &Listing) -> Activity {
    let in_files = look_at_files(&may_be_open(files));
    if in_files.is_running() {
        return in_files;
    }
    let in_processes = processes::server_of(layout);
    if in_processes.is_running() {
        return in_processes;
    }
    if let Some(why) = processes::live_pid_file(layout) {
        return Activity::Unknown { why };
    }
    match (in_files, in_processes) {
        (Activity::Stopped, Activity::Unknown { why }) if may_await_a_write(files) => {
            Activity::Unknown {
                why: format!(
                    "a server wrote the last snapshot and no log since, as one does that is idle, and {why}"
                ),
            }
        }
        (in_files, _) => in_files,
    }
}

/// Whether any of these files is open for writing.
pub(super) fn look_at_files(files: &[&Path]) -> Activity {
    let mut untold = Vec::new();
    for &path in files {
        let is_no_file = || path.metadata().is_ok_and(|it| !it.is_file());
        let is_open = match open_regular(path) {
            Ok(file) if !is_shared_with_other_hosts(path) => has_writer(&file),
            Err(error) if error.is_not_found() || is_no_file() => Some(false),
            _ => None,
        };
        if is_open == Some(true) {
            let proof = format!("{} is open for writing", Printable::path(path));
            return Activity::Running { proof };
        }
        untold.extend(is_open.is_none().then_some(path));
    }
    let Some(first) = untold.first() else { return Activity::Stopped };
    match processes::writer_of(&untold) {
        running @ Activity::Running { .. } => running,
        _ if untold.iter().any(|path| is_shared_with_other_hosts(path)) => {
            Activity::Unknown { why: "it is on a file system that another host can use".into() }
        }
        Activity::Unknown { why } => Activity::Unknown {
            why: format!(
                "the kernel does not tell this user whether {} is open, and {why}",
                Printable::path(first)
            ),
        },
        Activity::Stopped => Activity::Stopped,
    }
}

/// Whether a process is seen to use the directory. Unlike [`activity`](crate::activity), it takes no
/// lease and never waits, so it misses a server in another container.
pub fn has_running_server(layout: &Layout) -> bool {
    let files = layout.list().unwrap_or_default();
    processes::server_of(layout).is_running()
        || processes::writer_of(&may_be_open(&files)).is_running()
}

/// Newest first. Between two logs, a server is writing a snapshot.
fn may_be_open(files: &Listing) -> Vec<&Path> {
    files.logs.iter().rev().chain(files.snapshots.last()).map(|file| &*file.path).collect()
}

/// A server writes a snapshot when it starts and when it ends a log, and then has no file open until
/// its next transaction. Only that snapshot hints at it.
fn may_await_a_write(files: &Listing) -> bool {
    let Some(snapshot) = files.snapshots.last() else { return false };
    let Ok(file) = snapshot.path.metadata() else { return false };
    // The two times differ in a file of zkstore's, and in a copy that kept its times.
    let is_written_in_place =
        (file.mtime(), file.mtime_nsec()) == (file.ctime(), file.ctime_nsec());
    let pause_after = |log: &Path| {
        file.modified().ok()?.duration_since(log.metadata().ok()?.modified().ok()?).ok()
    };
    is_written_in_place
        && files.logs.last().is_none_or(|log| {
            log.zxid <= snapshot.zxid && pause_after(&log.path) >= Some(LEAST_PAUSE)
        })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::{AtomicFile, RealDisk};

    #[test]
    fn only_a_snapshot_that_a_server_wrote_last_hints_at_an_idle_one() {
        let dir = tempfile::tempdir().unwrap();
        let layout = Layout::new(dir.path(), None);
        let file = |name: &str| layout.log_dir().join(name);
        let hints = || may_await_a_write(&layout.list().unwrap());
        fs::create_dir(layout.log_dir()).unwrap();
        fs::write(file("log.1"), "").unwrap();
        std::thread::sleep(LEAST_PAUSE * 2);
        AtomicFile::put(&RealDisk, &file("snapshot.5"), Default::default(), b"").unwrap();
        assert!(!hints());
        fs::write(file("snapshot.5"), "as a server writes it").unwrap();
        assert!(hints());
        fs::write(file("log.6"), "").unwrap();
        assert!(!hints());
    }
}
