//! `--metrics FILE`. The conformance checks give these files to `promtool`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use zkstore_testkit::{Scratch, flip_bit, sample};

use crate::inspect::made::{create, directory};
use crate::run::{wait_until, zkstore};

struct Metrics(TempDir);

impl Metrics {
    fn new() -> Metrics {
        Metrics(tempfile::tempdir().unwrap())
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("zkstore.prom")
    }

    /// The sample with this name, and with `label` among its labels.
    fn labelled(&self, name: &str, label: &str) -> Option<f64> {
        let text = fs::read_to_string(self.file()).ok()?;
        let line = text
            .lines()
            .find(|line| line.starts_with(&format!("zkstore_{name}{{")) && line.contains(label))?;
        Some(line.rsplit_once(' ').unwrap().1.parse().unwrap())
    }

    fn get(&self, name: &str) -> Option<f64> {
        self.labelled(name, "")
    }
}

#[test]
fn check_reports_health_and_keeps_the_time_of_its_last_success() {
    let (dir, metrics) = (Scratch::copy_of(&sample()), Metrics::new());
    let check = || zkstore!("check", dir.path(), "--metrics", metrics.file());
    check().exits(0);
    assert_eq!(
        ["success", "restorable", "server_starts", "nodes", "sessions"]
            .map(|name| metrics.get(name)),
        [1.0, 1.0, 1.0, 109.0, 6.0].map(Some)
    );
    assert_eq!(metrics.get("last_transaction_timestamp_seconds"), Some(1_798_180_049.886));
    assert_eq!(metrics.labelled("files", "log"), Some(dir.logs().len() as f64));
    // The queue has 84 children with names of 14 bytes.
    assert_eq!(
        metrics.labelled("limit_used_ratio", "children"),
        Some(f64::from(20 + 84 * 18) / f64::from(0xf_ffff))
    );
    assert_eq!(metrics.file().metadata().unwrap().permissions().mode() & 0o777, 0o644);
    let succeeded = metrics.get("last_success_timestamp_seconds").unwrap();
    assert_eq!(Some(succeeded), metrics.get("last_run_timestamp_seconds"));

    flip_bit(dir.logs().last().unwrap(), 60, 0);
    check().exits(1);
    assert_eq!([metrics.get("success"), metrics.get("restorable")], [Some(0.0); 2]);
    assert_eq!(metrics.labelled("findings", r#"code="log-damaged",severity="error""#), Some(1.0));
    fs::remove_dir_all(dir.path().join("version-2")).unwrap();
    check().exits(2);
    assert_eq!(
        ["success", "nodes", "restorable"].map(|name| metrics.get(name)),
        [Some(0.0), None, None]
    );
    assert_eq!(metrics.get("last_success_timestamp_seconds"), Some(succeeded));
    assert_eq!(fs::read_dir(metrics.0.path()).unwrap().count(), 1);
}

#[test]
fn a_last_stamp_in_the_future_does_not_make_a_dead_member_look_fresh() {
    let (now, day) = (jiff::Timestamp::now().as_millisecond(), 86_400_000);
    let stamps = [(b"/a", now - 7 * day), (b"/b", now + 365 * day), (b"/c", now + 365 * day)];
    let logs = directory(stamps.map(|(path, time)| (create(path, b"", false), time)));
    let (dir, metrics) = (tempfile::tempdir().unwrap(), Metrics::new());
    zkstore!("repair", logs.path(), "--out", dir.path()).exits(0);
    let run = zkstore!("check", dir.path(), "--metrics", metrics.file()).exits(0);
    run.prints("warning [clock-ahead]").prints("7 d ago");
    assert!(metrics.get("last_transaction_age_seconds") >= Some(604_800.0));
    zkstore!("check", dir.path(), "--max-age", "8d").exits(0);
    zkstore!("check", dir.path(), "--max-age", "6d").exits(1).prints("is 7 days old");

    let only_snapshot = tempfile::tempdir().unwrap();
    zkstore!("restore", logs.path(), "--out", only_snapshot.path()).exits(0);
    let run = zkstore!("check", only_snapshot.path(), "--max-age", "6d").exits(1);
    run.prints("error [stale]").prints("warning [clock-ahead]");
    assert!(zkstore::check::why_stale(Some(now + day), std::time::Duration::MAX).is_some());
}

#[test]
fn a_member_that_died_last_week_shows_its_age() {
    let week = 7 * 86_400_000;
    let then = jiff::Timestamp::now().as_millisecond() - week;
    // A clock that was once far ahead must not hide the age.
    let logs = directory(
        [(b"/a", then * 2), (b"/b", then)].map(|(path, time)| (create(path, b"", false), time)),
    );
    let (dir, metrics) = (tempfile::tempdir().unwrap(), Metrics::new());
    zkstore!("repair", logs.path(), "--out", dir.path()).exits(0);
    zkstore!("check", dir.path(), "--metrics", metrics.file()).exits(0).prints("7 d ago");
    assert!(metrics.get("last_transaction_age_seconds") >= Some(604_800.0));
    assert!(
        zkstore!("check", dir.path(), "--json").json().pop().unwrap()["age"].as_i64() >= Some(week)
    );
    zkstore!("check", dir.path(), "--max-age", "8d").exits(0);
    zkstore!("check", dir.path(), "--max-age", "6d").exits(1).prints("error [stale]");

    let url = format!("file://{}/archive", metrics.0.path().display());
    zkstore!("archive", logs.path(), "--to", url).exits(0);
    zkstore!("check", url, "--max-age", "8d").exits(0);
    zkstore!("check", url, "--max-age", "6d").exits(1).prints("is 7 days old");

    let only_snapshot = tempfile::tempdir().unwrap();
    let url = format!("file://{}/other", metrics.0.path().display());
    zkstore!("restore", logs.path(), "--out", only_snapshot.path()).exits(0);
    zkstore!("check", only_snapshot.path(), "--max-age", "6d").exits(1).prints("is 7 days old");
    zkstore!("archive", only_snapshot.path(), "--to", url).exits(0);
    zkstore!("check", url, "--max-age", "8d").exits(1).prints("no transaction shows the age");
}

#[test]
fn each_job_writes_its_figures_and_its_failure() {
    let (dir, out) = (Scratch::of_fixture("plain"), tempfile::tempdir().unwrap());
    let (copy, url) = (out.path().join("copy"), format!("file://{}/archive", out.path().display()));
    let jobs = [
        ("backup", "--out", copy.to_str().unwrap(), "backup_bytes"),
        ("archive", "--to", &url, "uploaded_bytes"),
        ("purge", "-n", "3", "purged_files"),
    ];
    for (command, flag, value, figure) in jobs {
        let metrics = Metrics::new();
        zkstore!(command, out.path().join("missing"), flag, value, "--metrics", metrics.file())
            .exits(2);
        assert_eq!(
            [metrics.get("success"), metrics.get("last_success_timestamp_seconds")],
            [Some(0.0); 2]
        );
        zkstore!(command, dir.path(), flag, value, "--metrics", metrics.file()).exits(0);
        assert_eq!(metrics.labelled("success", command), Some(1.0));
        assert!(metrics.get(figure) > Some(0.0), "{command}");
    }
}

#[test]
fn a_job_that_runs_for_long_reports_trouble_while_it_goes_on() {
    let out = tempfile::tempdir().unwrap();
    let url = format!("file://{}/archive", out.path().display());
    for arguments in [["purge", "-n3", "--every", "50ms"], ["archive", "--follow", "--to", &url]] {
        let (dir, metrics) = (Scratch::of_fixture("tiny"), Metrics::new());
        let mut job = Command::new(env!("CARGO_BIN_EXE_zkstore"));
        let mut job = job
            .args(arguments)
            .arg(dir.path())
            .arg("--metrics")
            .arg(metrics.file())
            .spawn()
            .unwrap();
        wait_until(|| metrics.get("success") == Some(1.0));
        fs::rename(dir.path().join("version-2"), dir.path().join("gone")).unwrap();
        wait_until(|| metrics.get("success") == Some(0.0));
        kill_process(Pid::from_child(&job), Signal::TERM).unwrap();
        assert!(job.wait().unwrap().success());
        assert_eq!(metrics.get("success"), Some(0.0));
        assert!(metrics.get("last_success_timestamp_seconds") > Some(0.0));
    }
}

#[test]
fn a_bad_place_for_the_file_harms_nothing_and_hides_nothing() {
    let dir = Scratch::of_fixture("tiny");
    let before = dir.contents();
    for place in
        [dir.file("log.1"), dir.file("new.prom"), dir.path().join("myid"), dir.path().into()]
    {
        zkstore!("check", dir.path(), "--metrics", place).exits(2).says("a file of its own");
    }
    assert_eq!(dir.contents(), before);
    let other = Metrics::new();
    for content in [&b"server.1=zk1:2888:3888"[..], b"\x1f\x8b\xff", b"# HELP node_load1"] {
        fs::write(other.file(), content).unwrap();
        zkstore!("check", dir.path(), "--metrics", other.file()).exits(2).says("it exists");
        assert_eq!(fs::read(other.file()).unwrap(), content);
    }
    let nowhere = dir.path().join("missing/zkstore.prom");
    zkstore!("check", dir.path(), "--metrics", nowhere).exits(2).says("cannot write metrics");
    flip_bit(&dir.file("log.27"), 50, 3);
    zkstore!("check", dir.path(), "--metrics", nowhere).exits(1).says("cannot write metrics");
}

#[test]
fn the_manual_lists_every_metric_and_the_alerts_use_no_other() {
    let names = |text: &str| {
        let words = text.split(|c: char| !(c.is_ascii_lowercase() || c == '_'));
        std::collections::BTreeSet::from_iter(
            words.filter(|word| word.len() > 8 && word.starts_with("zkstore_")).map(String::from),
        )
    };
    let read = |path: &str| {
        names(&fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap())
    };
    let written = read("src/metrics/names.rs");
    assert_eq!(read("../../docs/monitoring.md"), written);
    assert!(read("../../packaging/prometheus/alerts.yml").is_subset(&written));
}
