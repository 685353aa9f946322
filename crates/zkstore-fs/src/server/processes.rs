//! What `/proc` shows of a server.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use zkstore_format::Printable;

use super::Activity;
use crate::identity::{Identity, identity};
use crate::{Layout, read_start};

const MAIN_CLASSES: [&[u8]; 2] = [b".QuorumPeerMain", b".ZooKeeperServerMain"];

const OWNER_WRITES: u32 = 0o200;
/// The kernel gives the outermost PID namespace this fixed number.
const HOST_NAMESPACE: &str = "pid:[4026531836]";

/// Looks for a process that has one of `files` open for writing.
pub(super) fn writer_of(files: &[&Path]) -> Activity {
    let files = Vec::from_iter(files.iter().filter_map(|&path| Some((identity(path)?, path))));
    search(|process| {
        let path = written_file(process, &files)?.map(Printable::path);
        Ok(path.map(|path| format!("has {path} open for writing")))
    })
}

/// Looks for a ZooKeeper whose arguments lead to `layout`. That shows one which has no file open.
pub(super) fn server_of(layout: &Layout) -> Activity {
    let folders = [layout.snapshot_dir(), layout.log_dir()];
    let folders = Vec::from_iter(folders.into_iter().filter_map(identity));
    search(|process| {
        let is_ours = folders_of(process)?.iter().flatten().any(|used| folders.contains(used));
        Ok(is_ours.then(|| "is its ZooKeeper".to_owned()))
    })
}

/// Whether a ZooKeeper is seen whose own settings put its logs where `layout` has them.
pub(crate) fn is_log_dir_of_running_server(layout: &Layout) -> bool {
    search(|process| {
        let [_, logs] = folders_of(process)?;
        Ok((logs.is_some() && logs == identity(layout.log_dir())).then(|| "logs there".to_owned()))
    })
    .is_running()
}

pub(super) fn live_pid_file(layout: &Layout) -> Option<String> {
    let path = layout.snapshot_dir().parent()?.join("zookeeper_server.pid");
    let pid: u32 = str::from_utf8(&small_file(&path)?).ok()?.trim().parse().ok()?;
    Path::new(&format!("/proc/{pid}")).exists().then(|| {
        format!(
            "{} names process {pid}, which is alive; if `ps -fp {pid}` shows that it is not this \
             server, the file is stale, so remove it",
            Printable::path(&path)
        )
    })
}

/// Asks `proof` of each process's folder.
fn search(proof: impl Fn(&Path) -> io::Result<Option<String>>) -> Activity {
    let is_on_host =
        fs::read_link("/proc/self/ns/pid").is_ok_and(|name| name == Path::new(HOST_NAMESPACE));
    // With `hidepid`, not even the first process is shown.
    let mut outcome = match is_on_host && small_file(Path::new("/proc/1/stat")).is_some() {
        true => Activity::Stopped,
        false => Activity::Unknown { why: "not every process is visible from here".into() },
    };
    for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(pid) = process.file_name().to_str().and_then(|name| name.parse::<u32>().ok())
        else {
            continue;
        };
        match proof(&process.path()) {
            Ok(Some(proof)) => {
                return Activity::Running { proof: format!("process {pid} {proof}") };
            }
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                outcome = Activity::Unknown { why: "not every process can be looked into".into() };
            }
            Ok(None) | Err(_) => {}
        }
    }
    outcome
}

fn small_file(path: &Path) -> Option<Vec<u8>> {
    read_start(path, 1 << 20).ok()
}

fn written_file<'p>(
    process: &Path,
    files: &[(Identity, &'p Path)],
) -> io::Result<Option<&'p Path>> {
    for link in fs::read_dir(process.join("fd"))?.flatten() {
        // The link's own mode is that of the descriptor.
        if !link.metadata().is_ok_and(|metadata| metadata.mode() & OWNER_WRITES != 0) {
            continue;
        }
        let target = match fs::read_link(link.path()) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            target => target?,
        };
        // Going by name first keeps this from touching another process's files, which may be on a
        // mount that hangs.
        if let Some(&(wanted, path)) =
            files.iter().find(|(_, path)| path.file_name() == target.file_name())
            && identity(&link.path()) == Some(wanted)
        {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Where a ZooKeeper has its snapshots and its logs. It is denied if its arguments cannot be followed.
fn folders_of(process: &Path) -> io::Result<[Option<Identity>; 2]> {
    let command = small_file(&process.join("cmdline")).unwrap_or_default();
    let is_main = |word: &[u8]| MAIN_CLASSES.iter().any(|class| word.ends_with(class));
    let arguments = command.split(|&byte| byte == 0).skip_while(|word| !is_main(word)).skip(1);
    let arguments = Vec::from_iter(arguments.filter(|word| !word.is_empty()));
    let folder = |dir: &[u8]| identity(&as_seen_by(process, dir).join(Layout::VERSION_DIR));
    match arguments[..] {
        [] => Ok([None; 2]),
        [config] => {
            let config =
                small_file(&as_seen_by(process, config)).ok_or(ErrorKind::PermissionDenied)?;
            let data = setting(&config, b"dataDir");
            Ok([data, setting(&config, b"dataLogDir").or(data)].map(|dir| folder(dir?)))
        }
        // A port, and then the `dataDir`.
        [_, dir, ..] => fs::metadata(process.join("root")).map(|_| [folder(dir); 2]),
    }
}

fn as_seen_by(process: &Path, path: &[u8]) -> PathBuf {
    let path = Path::new(OsStr::from_bytes(path));
    match path.strip_prefix("/") {
        Ok(relative) => process.join("root").join(relative),
        Err(_) => process.join("cwd").join(path),
    }
}

/// A value in a `zoo.cfg`, where the last line with a key counts. The real parser lies above this crate.
fn setting<'c>(config: &'c [u8], wanted: &[u8]) -> Option<&'c [u8]> {
    config.rsplit(|byte| b"\r\n".contains(byte)).find_map(|line| {
        let line = line.trim_ascii();
        let (key, rest) = line.split_at(line.iter().position(|byte| b"=: \t".contains(byte))?);
        let rest = rest.trim_ascii();
        let value = rest.strip_prefix(b"=").or(rest.strip_prefix(b":")).unwrap_or(rest);
        (key == wanted).then(|| value.trim_ascii())
    })
}
