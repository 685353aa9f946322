//! Each command that writes, killed at each rename and sync. `strace` sends the signal.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use zkstore_harness::data_dir::{self, DataDir};
use zkstore_harness::process;
use zkstore_harness::state::State;
use zkstore_testkit::{fixture, flip_bit};

use super::{Tally, Tools, full_disk};

/// `strace` counts each apart. The `?` allows for a call that this processor lacks.
const CALLS: [&str; 5] = ["?rename", "?renameat", "?renameat2", "fsync", "fdatasync"];

/// Each runs in a folder that has a member's directory as `zk`, and the empty `empty` and `wal`. The
/// server of `split.cfg` is that member with a `dataLogDir`, and that of `new.cfg` is on a new host. With
/// each come the `dataDir` and the `dataLogDir` of its result.
const COMMANDS: [(&str, &str, &str); 14] = [
    ("restore zk --out new", "new", "new"),
    ("restore zk --out empty --out-log-dir wal --myid 2", "empty", "wal"),
    ("import state.jsonl --keep-zxid --out new --myid 2", "new", "new"),
    ("backup zk --out empty", "empty", "empty"),
    ("backup zk --out new --out-log-dir new-wal", "new", "new-wal"),
    ("backup zk --out new --out-log-dir new/wal", "new", "new/wal"),
    ("repair zk --out empty --out-log-dir wal", "empty", "wal"),
    ("repair zk --apply", "zk", "zk"),
    ("prestart split.cfg --apply", "zk", "wal"),
    ("restore zk --into new.cfg --myid 2 --apply", "new", "new-wal"),
    ("restore state --into split.cfg --myid 2 --apply", "zk", "wal"),
    ("restore zk --into split.cfg --apply", "zk", "wal"),
    ("compact zk --apply", "zk", "zk"),
    ("purge zk -n 3", "zk", "zk"),
];

pub(crate) fn check(tools: &Tools, tally: &mut Tally) -> Result<()> {
    for command @ (line, ..) in COMMANDS {
        let kills =
            CALLS.into_iter().map(|call| kill_at_each(call, tools, command)).sum::<Result<usize>>();
        let what = format!("{line}, killed {} times", kills.as_ref().unwrap_or(&0));
        tally.record(
            what,
            kills.and_then(|kills| (kills > 0).then_some(()).context("it never syncs")),
        );
    }
    Ok(())
}

/// Returns how many kills it survived.
fn kill_at_each(
    call: &str,
    tools: &Tools,
    (line, data, logs): (&str, &str, &str),
) -> Result<usize> {
    let expected = State::read(&fixture("plain").join("state.jsonl"))?;
    let mut kills = 0;
    loop {
        let folder = prepare(tools, line.starts_with("repair") || line.starts_with("prestart"))?;
        let (folder, nth) = (folder.path(), kills + 1);
        let in_folder = |mut command: Command| {
            command.args(line.split(' ')).current_dir(folder).env("TMPDIR", folder.join("tmp"));
            command
        };
        let zkstore = std::path::absolute(tools.zkstore.path())?;
        let mut strace = Command::new("strace");
        strace.args([
            "-f",
            "-e",
            &format!("trace={call}"),
            "-e",
            &format!("inject={call}:signal=KILL:when={nth}"),
        ]);
        strace.arg(&zkstore);
        let first = in_folder(strace).output().context("cannot run strace")?;
        if first.status.success() {
            return Ok(kills);
        }
        ensure!(first.status.signal() == Some(libc::SIGKILL), "it failed before a kill: {first:?}");

        let result = DataDir { data: folder.join(data), log: folder.join(logs) };
        let again = process::stdout_of(&mut in_folder(Command::new(&zkstore)))
            .and_then(|_| tools.zkstore.export(&result, None)?.must_equal(&expected))
            .and_then(|()| must_have_no_leftovers(folder));
        again.with_context(|| format!("after a kill at {call} number {nth}"))?;
        kills += 1;
    }
}

fn prepare(tools: &Tools, is_damaged: bool) -> Result<TempDir> {
    let (folder, case) = (TempDir::new()?, fixture("plain"));
    let dir = DataDir::single(&folder.path().join("zk"));
    DataDir::single(&case.join("data")).copy_to(&dir)?;
    fs::write(dir.data.join("myid"), "1")?;
    fs::copy(case.join("state.jsonl"), folder.path().join("state.jsonl"))?;
    ["empty", "wal", "tmp"].iter().try_for_each(|name| fs::create_dir(folder.path().join(name)))?;
    DataDir::single(&case.join("data")).copy_to(&DataDir::single(&folder.path().join("state")))?;
    for (name, data, logs) in [("split.cfg", "zk", "wal"), ("new.cfg", "new", "new-wal")] {
        let [data, logs] = [data, logs].map(|name| folder.path().join(name).display().to_string());
        let members = "initLimit=5\nsyncLimit=2\nserver.1=a:1:2\nserver.2=b:1:2";
        fs::write(
            folder.path().join(name),
            format!("dataDir={data}\ndataLogDir={logs}\n{members}\n"),
        )?;
    }
    let last_log = dir.logs()?.pop().context("no log")?.path;
    full_disk::leave_unfinished_files(tools, &dir)?;
    if is_damaged {
        flip_bit(&last_log, 55, 2);
    }
    Ok(folder)
}

fn must_have_no_leftovers(dir: &Path) -> Result<()> {
    let is_hidden = |path: &PathBuf| {
        path.file_name().is_some_and(|name| {
            [".", "zkstore-incoming"].iter().any(|start| name.to_string_lossy().starts_with(start))
        })
    };
    data_dir::entries(dir)?.into_iter().try_for_each(|path| {
        ensure!(!is_hidden(&path) && !dir.ends_with("tmp"), "{} is left", path.display());
        if path.is_dir() { must_have_no_leftovers(&path) } else { Ok(()) }
    })
}
