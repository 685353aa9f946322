//! The manual's steps get ZooKeeper's files out of an archive, with only `age` and `zstd`.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use zkstore_harness::data_dir::DataDir;
use zkstore_harness::zookeeper::offline;
use zkstore_harness::{process, project};

use crate::{Tally, Tools};

pub(crate) fn check(tools: &Tools, tally: &mut Tally) -> Result<()> {
    let page = fs::read_to_string(project::root().join("docs/archive-format.md"))?;
    let script = page.split("```").nth(1).and_then(|block| block.strip_prefix("sh\n"));
    let script = script.context("the page has no script")?;
    for is_encrypted in [false, true] {
        let outcome = unpack(tools, script, is_encrypted);
        tally.record(
            format!(
                "ZooKeeper restores what the manual's script unpacks (encrypted: {is_encrypted})"
            ),
            outcome,
        );
    }
    Ok(())
}

fn unpack(tools: &Tools, script: &str, is_encrypted: bool) -> Result<()> {
    let folder = TempDir::new()?;
    let [archive, key, new, early] =
        ["archive", "key", "new", "early"].map(|name| folder.path().join(name));
    process::stdout_of(Command::new("age-keygen").arg("-o").arg(&key))?;
    // So the archive has a snapshot with nodes, and a log after that.
    let sample = DataDir::single(&project::sample());
    let cut = ["--at", "0x40", "--keep-zxid", "--out"];
    process::stdout_of(tools.zkstore.command("restore", &sample).args(cut).arg(&early))?;
    for dir in [&DataDir::single(&early), &sample] {
        let mut ship = tools.zkstore.command("archive", dir);
        ship.arg("--to").arg(format!("file://{}", archive.display()));
        process::stdout_of(ship.envs(is_encrypted.then_some(("ZKSTORE_KEY_FILE", &key))))?;
    }
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(&archive).env("NEW", &new).env("KEY", &key);
    process::stdout_of(&mut shell)?;
    let (theirs, expected) = (
        offline::replay_history(&tools.java, &DataDir::single(&new), None)?,
        tools.zkstore.export(&sample, None)?,
    );
    ensure!(new.join("version-2/snapshot.40").exists(), "it lacks the newest snapshot");
    theirs.without_config().must_equal(&expected.without_config())
}
