//! `repair`, `compact` and `prestart` on real file systems that have no free block.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use zkstore_format::{Compression, FileName, Zxid};
use zkstore_harness::data_dir::DataDir;
use zkstore_harness::process;
use zkstore_harness::state::State;
use zkstore_harness::zookeeper::{Server, Settings};
use zkstore_testkit::{fixture, flip_bit};

use super::{Tally, Tools};
use crate::small_disk::SmallDisk;

/// On tmpfs a new folder needs no block, and on ext4 it does. Only root may mount ext4.
const MOUNTS: [(&str, &str, &str); 2] = [
    ("tmpfs", "--map-root-user", "mount -t tmpfs -o size=2m tmpfs disk"),
    (
        "ext4",
        "--mount",
        "truncate -s 8M image && mkfs.ext4 -q -m 0 image && mount -o loop image disk",
    ),
];

type Trial = fn(&Tools, &SmallDisk, &DataDir) -> Result<()>;

pub(crate) fn check(tools: &Tools, tally: &mut Tally) -> Result<()> {
    let is_root = process::stdout_of(Command::new("id").arg("-u"))?.trim() == "0";
    let trials: [(&str, Trial); 7] = [
        ("repair", repair),
        ("compact", compact),
        ("compact with no room", compact_with_no_room),
        ("prestart", prestart),
        ("prestart of damage", prestart_of_damage),
        ("prestart of logs that must move there", prestart_of_misplaced_logs),
        ("prestart with no room", prestart_with_no_room),
    ];
    for (system, flag, mount) in MOUNTS.into_iter().take(if is_root { 2 } else { 1 }) {
        for (name, trial) in trials {
            let disk =
                SmallDisk::mount(flag, mount).with_context(|| format!("mounting {system}"))?;
            let dir = DataDir::single(&disk.path.join("zk"));
            DataDir::single(&fixture("plain").join("data")).copy_to(&dir)?;
            let outcome =
                trial(tools, &disk, &dir).and_then(|()| server_starts(tools, &disk, &dir));
            tally.record(format!("{name} on a full {system}"), outcome);
        }
    }
    Ok(())
}

/// Adds what a server leaves when its disk fills up: a log with no header, and half of a snapshot.
pub(crate) fn leave_unfinished_files(tools: &Tools, dir: &DataDir) -> Result<()> {
    let state = tools.zkstore.restore(dir)?;
    let zxid: Zxid = state.summary()["zxid"].as_str().context("no zxid")?.parse()?;
    let path = |dir: &Path, name: FileName| dir.join("version-2").join(name.to_string());
    fs::write(path(&dir.log, FileName::Log(zxid.next())), "")?;
    let whole = fs::read(dir.snapshots()?.pop().context("no snapshot")?.path)?;
    let unfinished = path(&dir.data, FileName::Snapshot { zxid, compression: Compression::None });
    if !unfinished.exists() {
        fs::write(unfinished, &whole[..whole.len() / 2])?;
    }
    Ok(())
}

fn repair(tools: &Tools, disk: &SmallDisk, dir: &DataDir) -> Result<()> {
    leave_unfinished_files(tools, dir)?;
    disk.fill()?;
    let mut repair = tools.zkstore.command("repair", dir);
    process::stdout_of(repair.arg("--apply").env("TMPDIR", &disk.path))?;
    process::stdout_of(&mut tools.zkstore.command("check", dir)).map(drop)
}

fn compact(tools: &Tools, disk: &SmallDisk, dir: &DataDir) -> Result<()> {
    leave_unfinished_files(tools, dir)?;
    disk.fill()?;
    process::stdout_of(
        tools.zkstore.command("compact", dir).arg("--apply").env("TMPDIR", &disk.path),
    )?;
    ensure!(dir.snapshots()?.len() == 1 && dir.logs()?.is_empty(), "other files are left");
    Ok(())
}

/// A backup has no file that can be spared. Freeing what the command asks for must be enough.
fn compact_with_no_room(tools: &Tools, disk: &SmallDisk, dir: &DataDir) -> Result<()> {
    fs::remove_dir_all(&dir.data)?;
    let mut backup = tools.zkstore.command("backup", &DataDir::single(&fixture("plain")));
    process::stdout_of(backup.arg("--out").arg(&dir.data))?;
    let filler = disk.fill()?;
    let compact = || tools.zkstore.command("compact", dir).args(["--apply", "--json"]).output();
    let refusal = compact()?;
    ensure!(refusal.status.code() == Some(1), "it did not exit 1: {refusal:?}");
    has_true_state(tools, dir)?;

    let report = State::parse(String::from_utf8(refusal.stdout)?)?;
    let missing = report.lines().iter().find_map(|line| line["missing_bytes"].as_u64());
    let blocks = missing.context("it does not say how much is missing")?.next_multiple_of(4096);
    filler.set_len(filler.metadata()?.len() - blocks)?;
    filler.sync_all()?;
    let second = compact()?;
    ensure!(second.status.success(), "{blocks} more bytes were not enough: {second:?}");
    Ok(())
}

/// It must free enough for a server, and leave the newest history alone.
fn prestart(tools: &Tools, disk: &SmallDisk, dir: &DataDir) -> Result<()> {
    let before = dir.snapshots()?;
    leave_unfinished_files(tools, dir)?;
    disk.fill()?;
    process::stdout_of(&mut prestart_on(tools, disk, dir)?)?;
    let (kept, newest) = (dir.snapshots()?, &before[before.len() - 2..]);
    ensure!(kept.len() < before.len(), "it deleted no snapshot");
    ensure!(
        newest.iter().all(|file| file.path.exists()),
        "it deleted more than it had to: {kept:?}"
    );
    let again = process::stdout_of(&mut prestart_on(tools, disk, dir)?)?;
    ensure!(again.lines().count() == 1, "a second run did more: {again}");
    let scratch = dir.scratch_copy()?;
    Server::start(&tools.java, dir, Settings::SMALL)?.kill()?;
    // That server has gone on from the true state.
    fs::remove_dir_all(&dir.data)?;
    disk.free()?;
    scratch.dir.copy_to(dir)
}

/// The repair needs room too, and is rehearsed on the same disk.
fn prestart_of_damage(tools: &Tools, disk: &SmallDisk, dir: &DataDir) -> Result<()> {
    flip_bit(&dir.logs()?.pop().context("no log")?.path, 55, 2);
    disk.fill()?;
    process::stdout_of(&mut prestart_on(tools, disk, dir)?).map(drop)
}

/// The new log disk has room only for the logs that the latest state needs.
fn prestart_of_misplaced_logs(tools: &Tools, disk: &SmallDisk, dir: &DataDir) -> Result<()> {
    let mixed = dir.scratch_copy()?;
    let split = DataDir { data: mixed.dir.data.clone(), log: disk.path.join("wal") };
    let (config, logs) = (disk.outside().join("zoo.cfg"), mixed.dir.logs()?);
    let folders = format!("dataDir={}\ndataLogDir={}", split.data.display(), split.log.display());
    fs::write(&config, folders)?;
    // So large an old log is of no use, and cannot be moved.
    fs::write(&logs[0].path, vec![1; 1 << 20])?;
    let filler = disk.fill()?;
    filler.set_len(filler.metadata()?.len() - (512 << 10))?;
    filler.sync_all()?;
    process::stdout_of(
        Command::new(tools.zkstore.path()).arg("prestart").arg(config).arg("--apply"),
    )?;
    has_true_state(tools, &split)
}

fn prestart_with_no_room(tools: &Tools, disk: &SmallDisk, dir: &DataDir) -> Result<()> {
    fs::remove_dir_all(&dir.data)?;
    let mut backup = tools.zkstore.command("backup", &DataDir::single(&fixture("plain")));
    process::stdout_of(backup.arg("--out").arg(&dir.data))?;
    let mut prestart = prestart_on(tools, disk, dir)?;
    disk.fill()?;
    let refusal = prestart.output()?;
    let says_why = String::from_utf8_lossy(&refusal.stderr).contains("more free bytes");
    ensure!(refusal.status.code() == Some(1) && says_why, "{refusal:?}");
    Ok(())
}

fn prestart_on(tools: &Tools, disk: &SmallDisk, dir: &DataDir) -> Result<Command> {
    let config = disk.outside().join("zoo.cfg");
    fs::write(&config, format!("dataDir={}\nclientPort=2181\n", dir.data.display()))?;
    let mut command = Command::new(tools.zkstore.path());
    command.arg("prestart").arg(config).arg("--apply").env("TMPDIR", &disk.path);
    Ok(command)
}

fn has_true_state(tools: &Tools, dir: &DataDir) -> Result<()> {
    tools
        .zkstore
        .export(dir, None)?
        .must_equal(&State::read(&fixture("plain").join("state.jsonl"))?)
}

fn server_starts(tools: &Tools, disk: &SmallDisk, dir: &DataDir) -> Result<()> {
    has_true_state(tools, dir)?;
    disk.free()?;
    Server::start(&tools.java, dir, Settings::SMALL)?.kill()
}
