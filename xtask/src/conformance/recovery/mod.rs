//! `check` predicts what ZooKeeper does, and `repair` leaves what it starts on.

mod faults;

use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use zkstore::check::{Activity, activity};
use zkstore::fs::Layout;

use super::{Case, Tally, Tools};
use crate::data_dir::DataDir;
use crate::state::State;
use crate::zookeeper::{Java, Loader, Server, Settings, client, offline};
use crate::{process, project};
use faults::{FAULTS, Fault, Kind};

/// Test data of the Apache ZooKeeper project that is damaged on purpose.
const DAMAGED_CASE: &str = "apache-invalidsnap";
/// ZooKeeper 3.4 left it, and later releases refuse it.
const NO_SNAPSHOT_CASE: &str = "no-snapshot";

pub(super) fn case(tools: &Tools, case: &Case, tally: &mut Tally) -> Result<()> {
    let is_healthy = ![DAMAGED_CASE, NO_SNAPSHOT_CASE].iter().any(|name| case.name.ends_with(name));
    let expected = case.state()?;
    let outcome = run(&mut tools.zkstore.command("check", &case.dir)).and_then(|(code, lines)| {
        let verdict = lines.last().context("no verdict")?;
        ensure!(code == i32::from(!is_healthy), "it exits {code}: {lines:?}");
        ensure!(verdict["restorable"] == true, "{verdict}");
        State::parse(verdict.to_string())?.must_have_summary_of(&expected)
    });
    tally.record("check", outcome);

    let copy = case.dir.scratch_copy()?;
    let repaired = process::stdout_of(tools.zkstore.command("repair", &copy.dir).arg("--apply"));
    let exported = repaired.and_then(|_| tools.zkstore.export(&copy.dir, None));
    tally.record("repair keeps the state", exported.and_then(|state| state.must_equal(&expected)));
    Ok(())
}

pub(super) fn live(tools: &Tools, tally: &mut Tally) -> Result<()> {
    // These JVMs live for a second or two.
    let java = tools.java.with_options(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]);
    let sound = DataDir::inside(&project::fixtures().join("plain"), false);
    for fault in FAULTS {
        tally.record(fault.name, try_fault(tools, &java, &sound, fault));
    }
    tally.record("swapped directories", swapped(tools, &java));
    tally.record("check and repair beside a running server", beside_a_server(tools, &java, &sound));
    Ok(())
}

fn try_fault(tools: &Tools, java: &Java, sound: &DataDir, fault: &Fault) -> Result<()> {
    let copy = sound.scratch_copy()?;
    let dir = &copy.dir;
    (fault.inflict)(&dir.data.join("version-2"))?;

    let (code, lines) = run(tools
        .zkstore
        .command("check", dir)
        .args(["--server-version", &java.release().to_string()]))?;
    let is_expected = |line: &Value| line["code"] == fault.code && line["severity"] == "error";
    ensure!(code == 1 && lines.iter().any(is_expected), "check exits {code}: {lines:?}");
    let outlook = &lines.last().context("no verdict")?["servers"][0];
    let before = tools.zkstore.export(sound, None)?;
    match outlook["server_error"].as_str() {
        Some(text) => {
            let Err(refusal) = start(java, dir, fault.kind) else {
                bail!("it starts, against {outlook}")
            };
            ensure!(format!("{refusal:#}").contains(text), "no {text:?} in: {refusal:#}");
        }
        None => {
            ensure!(outlook["start"] == "wrong", "check predicts {outlook}");
            let unchecked = java.with_options(["-Dzookeeper.digest.enabled=false"]);
            let reached = offline::restore(&unchecked, dir)?;
            let nodes =
                |state: &State| (state.summary()["zxid"].clone(), state.summary()["nodes"].clone());
            ensure!(nodes(&reached) != nodes(&before), "ZooKeeper lost nothing");
        }
    }

    let mut repair = tools.zkstore.command("repair", dir);
    match fault.kind {
        Kind::NeedsPeer => repair.arg("--peer").arg(&sound.data),
        Kind::Loses => repair.arg("--accept-loss"),
        Kind::Lossless | Kind::Appends | Kind::Member => &mut repair,
    };
    process::stdout_of(repair.arg("--apply"))?;
    let after = tools.zkstore.export(dir, None)?;
    match fault.kind {
        Kind::Loses => {
            let kept = after.summary()["zxid"].as_str().context("no zxid")?.parse()?;
            after.must_equal(&tools.zkstore.export(sound, Some(kept))?)?;
        }
        Kind::Appends | Kind::Member => {
            ensure!(after.summary()["digest"] == before.summary()["digest"], "the tree changed")
        }
        _ => after.must_equal(&before)?,
    }
    if fault.kind == Kind::Member {
        return start(java, dir, fault.kind);
    }
    // A running server expires nodes at once, so its tree is compared as it loads it.
    offline::restore(java, dir)?.must_equal(&after)?;
    start(java, dir, fault.kind)
}

fn swapped(tools: &Tools, java: &Java) -> Result<()> {
    let copy = DataDir::inside(&project::fixtures().join("split-dirs"), true).scratch_copy()?;
    let dir = DataDir { data: copy.dir.log.clone(), log: copy.dir.data.clone() };
    let (code, lines) = run(&mut tools.zkstore.command("check", &dir))?;
    let text = lines.first().and_then(|finding| finding["server_error"].as_str());
    let text =
        text.filter(|_| code == 1).with_context(|| format!("check exits {code}: {lines:?}"))?;
    let refusal = start(java, &dir, Kind::Lossless).err().context("it starts")?;
    ensure!(format!("{refusal:#}").contains(text), "no {text:?} in: {refusal:#}");
    Ok(())
}

/// Starts ZooKeeper on `dir`, and stops it again.
fn start(java: &Java, dir: &DataDir, kind: Kind) -> Result<()> {
    if kind == Kind::Member {
        return Loader::start(java)?.load(dir)?.started().map(drop);
    }
    Server::start(java, dir, Settings::SMALL)?.kill()
}

fn beside_a_server(tools: &Tools, java: &Java, sound: &DataDir) -> Result<()> {
    let copy = crate::data_dir::Scratch::new(false)?;
    let server = Server::start(java, &copy.dir, Settings::SMALL)?;
    let mut workload =
        process::Background::spawn(&mut client::random_workload(java, &server, tools.seed, 2000))?;
    while workload.is_running()? {
        let (code, lines) = run(&mut tools.zkstore.command("check", &copy.dir))?;
        ensure!(code == 0, "check exits {code} beside a server: {lines:?}");
    }
    let stray = copy.dir.data.join("version-2/snapshot.0.bak");
    std::fs::copy(sound.data.join("version-2/snapshot.0"), &stray)?;
    // A server that has just rolled its log has none open until its next write.
    if !matches!(activity(&Layout::new(&copy.dir.data, None)), Activity::Running(_)) {
        client::dump_tree(java, &server)?;
    }
    let (code, _) = run(tools.zkstore.command("repair", &copy.dir).arg("--apply"))?;
    ensure!(code == 1 && stray.exists(), "repair exits {code} beside a server");
    server.kill()?;
    process::stdout_of(&mut tools.zkstore.command("check", &copy.dir)).map(drop)
}

/// The exit code and the JSON lines of a command that may well exit 1.
fn run(command: &mut Command) -> Result<(i32, Vec<Value>)> {
    let output = command.arg("--json").output()?;
    let lines =
        str::from_utf8(&output.stdout)?.lines().map(serde_json::from_str).collect::<Result<_, _>>();
    Ok((output.status.code().context("it was killed")?, lines?))
}
