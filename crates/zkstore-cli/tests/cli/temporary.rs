//! Temporary copies do not outlive their run.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use zkstore_testkit::{fixture, sample};

use crate::inspect::made::{create, directory};
use crate::run::{Run, command, wait_until, zkstore};

/// A tar file of a value that is larger than any pipe, and a `TMPDIR`.
struct Place {
    tar: tempfile::NamedTempFile,
    tmp: TempDir,
}

impl Place {
    fn new() -> Place {
        let dir = directory([(create(b"/large", &vec![b'a'; 4 << 20], false), 0)]);
        let place = Place {
            tar: tempfile::NamedTempFile::with_suffix(".tar").unwrap(),
            tmp: tempfile::tempdir().unwrap(),
        };
        tar::Builder::new(place.tar.as_file()).append_dir_all("data", dir.path()).unwrap();

        place
    }

    /// A command that has unpacked the tar file, and now waits for its reader.
    fn blocked_export(&self, wrapper: &[&str]) -> Child {
        let mut command = Command::new(wrapper[0]);
        command.args(&wrapper[1..]);
        command.args([env!("CARGO_BIN_EXE_zkstore"), "export", self.tar.path().to_str().unwrap()]);
        let mut child =
            command.env("TMPDIR", self.tmp.path()).stdout(Stdio::piped()).spawn().unwrap();
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        child
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(command().env("TMPDIR", self.tmp.path()).args(arguments))
    }

    fn copies(&self) -> usize {
        fs::read_dir(self.tmp.path()).unwrap().count()
    }
}

fn url(folder: &Path) -> String {
    format!("file://{}", folder.display())
}

#[test]
fn a_signal_removes_them_and_still_ends_the_command() {
    let place = Place::new();
    for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
        // The tests themselves may have been started with some signals ignored.
        let mut child = place.blocked_export(&["env", "--default-signal"]);
        assert_eq!(place.copies(), 1);
        kill_process(Pid::from_child(&child), signal).unwrap();
        wait_until(|| child.try_wait().unwrap().is_some());
        assert_eq!(child.wait().unwrap().signal(), Some(signal.as_raw()));
        assert_eq!(place.copies(), 0);
    }
}

#[test]
fn a_hang_up_does_nothing_under_nohup() {
    let place = Place::new();
    let child = place.blocked_export(&["nohup"]);
    kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
    Run::from(child.wait_with_output().unwrap()).exits(0).prints("/zookeeper");
    assert_eq!(place.copies(), 0);
}

#[test]
fn any_command_removes_those_of_a_killed_run_and_no_others() {
    let place = Place::new();
    let (mut killed, alive) = (place.blocked_export(&["env"]), place.blocked_export(&["env"]));
    fs::create_dir(place.tmp.path().join("zkstore-backup")).unwrap();
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert_eq!(place.copies(), 3);
    place.run(&["ls", sample().to_str().unwrap()]).exits(0);
    assert_eq!(place.copies(), 2);
    Run::from(alive.wait_with_output().unwrap()).exits(0);
    assert_eq!(place.copies(), 1);
}

#[test]
fn running_out_of_memory_removes_them() {
    let place = Place::new();
    for name in ["export", "check"] {
        let run = place.run(&[name, place.tar.path().to_str().unwrap(), "--max-memory", "3M"]);
        run.exits(1).says("out of memory");
        assert_eq!(place.copies(), 0);
    }
}

#[test]
fn a_writer_removes_half_written_objects_unless_another_is_writing() {
    let archive = tempfile::tempdir().unwrap();
    let ship = || zkstore!("archive", fixture("tiny"), "--to", url(archive.path())).exits(0);
    ship();
    let base = fs::read_dir(archive.path().join("00000001/base")).unwrap().next().unwrap().unwrap();
    let half = format!("{}#1", base.path().display());
    fs::write(&half, "secret").unwrap();

    let other_writer = File::open(archive.path().join("zkstore-archive-2")).unwrap();
    other_writer.lock_shared().unwrap();
    ship();
    other_writer.unlock().unwrap();
    zkstore!("check", url(archive.path())).exits(0);
    assert!(Path::new(&half).exists());
    ship();
    assert!(!Path::new(&half).exists() && base.path().exists());
}

#[test]
fn an_archive_is_read_with_no_temporary_folder_and_under_its_own_names() {
    let (place, new) = (Place::new(), tempfile::tempdir().unwrap());
    let (archive, out) =
        (url(&new.path().join("archive")), |name| new.path().join(name).display().to_string());
    zkstore!("archive", sample(), "--to", &archive).exits(0);
    fs::remove_dir(place.tmp.path()).unwrap();
    for command in ["export", "log", "check", "files", "du"] {
        place.run(&[command, &archive]).exits(0);
    }
    place.run(&["backup", &archive, "--out", &out("backup")]).exits(0);
    let restored = place.run(&["restore", &archive, "--out", &out("restored")]).exits(0);
    restored.prints(&format!("{archive}/00000001/base/"));
    zkstore!("diff", out("backup"), out("restored"), &archive).exits(0);
    assert!(!place.tmp.path().exists());
}
