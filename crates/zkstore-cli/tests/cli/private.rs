//! Nothing that is written from private data can be read by another user.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

use rustix::fs::Mode;
use tempfile::TempDir;
use zkstore::{NodeSpec, Options, Store};
use zkstore_testkit::{History, Scratch, Style, fixture, flip_bit, sample};

use crate::mirror::mirror_of;
use crate::run::{Run, command};

/// A folder that everyone can read, with a private `dataDir` whose files have a server's usual modes.
struct Place(TempDir);

impl Place {
    fn new() -> Place {
        rustix::process::umask(Mode::from_raw_mode(0o022));
        let place = Place(tempfile::tempdir().unwrap());
        place.run_shell("mkdir -m 700 data && mkdir out && chmod 755 .");
        place.copy(&sample(), "data");
        place
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn copy(&self, data_dir: &Path, name: &str) {
        let copy = Scratch::copy_of(data_dir);
        fs::rename(copy.file(""), self.path(name).join("version-2")).unwrap();
    }

    fn run_shell(&self, line: &str) {
        assert_cmd::Command::new("sh").current_dir(&self.0).args(["-c", line]).assert().success();
    }

    #[track_caller]
    fn run_with(&self, line: &str, input: String) -> Run {
        let url = format!("file://{}", self.path("out").display());
        let words = line.split(' ').map(|word| word.replace("URL", &url));
        Run::of(command().current_dir(&self.0).args(words).write_stdin(input)).exits(0)
    }

    #[track_caller]
    fn run(&self, line: &str) -> Run {
        self.run_with(line, String::new())
    }

    fn write_with_a_store(&self, name: &str) {
        let store = Store::open(Options::new(self.path(name))).unwrap();
        store.create(NodeSpec::new("/secret", "")).and_then(|_| store.save()).unwrap();
    }
}

fn all_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| all_in(&path).into_iter().chain([path])).collect()
}

fn is_shared(path: &Path) -> bool {
    path.metadata().unwrap().mode() & 0o077 != 0
}

#[track_caller]
fn assert_none_is_shared(mut written: Vec<PathBuf>) {
    written.retain(|path| is_shared(path));
    assert_eq!(written, [] as [PathBuf; 0]);
}

#[test]
fn no_command_writes_what_another_user_can_read() {
    let place = Place::new();
    place.run_shell("mkdir out/ready out/archive out/mirror out/store");
    let ready = all_in(&place.path("out"));
    place.run_shell("tar -cf data/data.tar -C data version-2");
    let export = place.run("export data").stdout;
    fs::write(place.path("data/export.jsonl"), &export).unwrap();

    for line in [
        "archive data --to URL/archive",
        "archive data --to URL/new/archive",
        "backup data --out out/backup",
        "backup data --out out/ready",
        "backup data --out out/split/data --out-log-dir out/split/wal --myid 2",
        "restore data --out out/restore",
        "restore data --at 0xb5 --out out/rollback",
        "restore out/restore/version-2/snapshot.d3 --out out/of-snapshot",
        "restore data/data.tar --out out/of-tar",
        "restore URL/archive --out out/of-archive",
        "repair data --out out/repair",
        "repair data/data.tar --out out/repair-of-tar",
        "undo data /app/config --at 0xb5 --out out/undo",
        "import data/export.jsonl --out out/import",
    ] {
        place.run(line);
    }
    place.run_with("import - --out out/import-of-pipe", export);
    let history = History::random(1, 20, Style { digests: true, epochs: true });
    for name in ["out/mirror", "out/new/mirror"] {
        mirror_of(history.last(), &place.path(name)).exits(0);
    }
    place.write_with_a_store("out/store");
    place.write_with_a_store("out/new/store");

    let mut written = all_in(&place.path("out"));
    written.retain(|path| !ready.contains(path));
    assert!(written.len() > 80);
    assert_none_is_shared(written);
}

#[test]
fn no_change_in_place_opens_what_a_private_log_directory_held() {
    let place = Place::new();
    place.run_shell("chmod 755 data && mkdir -m 700 wal && mkdir wal/version-2");
    place.run_shell("mv data/version-2/log.* wal/version-2");
    let before = all_in(&place.path("data"));
    flip_bit(&place.path("wal/version-2/log.c5"), 300, 2);
    place.run("repair data --log-dir wal --apply");
    place.run("compact data --log-dir wal --apply");

    let mut written = all_in(&place.path("data"));
    written.retain(|path| !before.contains(path));
    assert!(written.iter().any(|path| path.ends_with("zkstore-repair-1/log.c5")));
    assert!(written.iter().any(|path| path.ends_with("snapshot.d3")));
    assert_none_is_shared(written);
}

#[test]
fn metrics_stay_readable_for_the_exporter() {
    let place = Place::new();
    place.run("backup data --out out/backup --metrics out/backup.prom");
    assert_eq!(place.path("out/backup.prom").metadata().unwrap().mode() & 0o777, 0o644);
}

#[test]
fn what_root_writes_for_a_server_belongs_to_that_server() {
    let place = Place::new();
    place.run_shell("mkdir -m 700 out/archive out/of-archive out/store member");
    if !all_in(&place.path("out")).iter().all(|dir| chown(dir, Some(4242), Some(4242)).is_ok()) {
        return eprintln!("skipped: only root can give files away");
    }
    place.copy(&fixture("ensemble/member-1/data"), "member");
    place.run_shell("chown -R 4242:4242 member data");

    place.run("archive member --to URL/archive");
    place.run("restore URL/archive --myid 3 --out out/of-archive");
    place.run("backup member --out out/above/backup");
    place.write_with_a_store("out/store");
    place.write_with_a_store("data");
    let mut written = [all_in(&place.path("out")), all_in(&place.path("data"))].concat();
    written.retain(|path| path.metadata().unwrap().uid() != 4242);
    assert_eq!(written, [] as [PathBuf; 0]);
}
