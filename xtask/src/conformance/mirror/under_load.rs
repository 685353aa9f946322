//! The command and a library's subscriber follow a busy ensemble through all that can happen to it.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use zkstore::mirror::{self, Mirror};
use zkstore::{Change, Event, Subscription};

use super::{SETTINGS, wait_until_level};
use crate::conformance::{Tally, Tools};
use crate::data_dir::{DataDir, Scratch};
use crate::mirror_process::MirrorProcess;
use crate::process;
use crate::state::State;
use crate::zookeeper::{Ensemble, Producer, Server, Settings, client};

/// A leader keeps this many transactions at hand.
const AT_HAND: u32 = 500;

pub(in crate::conformance) fn check(tools: &Tools, tally: &mut Tally) -> Result<()> {
    // With no DIFF from its logs, a leader must send its tree to whoever is further behind than that.
    let java =
        tools.java.with_options(["-Dzookeeper.snapshotSizeFactor=-1", "-Dzookeeper.skipACL=yes"]);
    let mut ensemble =
        Ensemble::configure(&java, Settings { snapshot_delay_ms: 200, ..SETTINGS }, false)?;
    if java.is_from_3_6() {
        ensemble.add_to_configs("reconfigEnabled=true")?;
    }
    ensemble.start(&Ensemble::ALL)?;
    let (copy, embedded_copy, config) =
        (Scratch::new(false)?, Scratch::new(false)?, ensemble.config(0));
    let start = || {
        MirrorProcess::start(&tools.zkstore, &config, &copy.dir.data, &["--snap-count", "300"])?
            .following()
    };

    // The leader dawdles over its tree, so the first one that each mirror gets is fuzzy.
    let workload = ensemble.keep_working(tools.seed)?;
    process::wait_until(|| {
        Ok(ensemble
            .dir(0)
            .logs()?
            .iter()
            .any(|log| log.path.metadata().is_ok_and(|file| file.len() > 64 << 10)))
    })?;
    let hosts = mirror::Ensemble::at(&ensemble.quorum_addresses())?;
    let embedded = Mirror::start(mirror::Options::new(&embedded_copy.dir.data, hosts))?;
    let mut command = start()?;
    ensure!(embedded.wait_until_following(Duration::from_secs(60))?, "{:?}", embedded.status());
    drop(workload);

    let producer = Producer::start(&tools.java, &ensemble.addresses(), "/load")?;
    let feed = embedded.subscribe(producer.ready_at)?;
    let produced =
        || embedded.read(|tree| tree.get("/load").map_or(0, |load| load.stat().cversion));
    let see_more_writes = || {
        let before = produced()?;
        process::wait_until(|| Ok(produced()? >= before + 50))
    };
    for _ in 0..2 {
        see_more_writes()?;
        let fallen = ensemble.kill_leader()?;
        drop(command);
        command = start()?;
        ensemble.start(&[fallen])?;
    }
    if java.is_from_3_6() {
        let leader = ensemble.leader()?;
        ensemble.reconfigure(leader, false)?;
        process::wait_until(|| Ok(ensemble.leader()? != leader))?;
        ensemble.reconfigure(leader, true)?;
    }
    see_more_writes()?;
    drop(command);
    ensemble.write_plainly(AT_HAND + 20)?;
    let mut command = start()?;
    tally.record(
        "a mirror that is far behind takes the leader's tree",
        command.wait_to_say(r#""gaps":1"#),
    );

    let acknowledged = producer.finish()?;
    let leader = ensemble.leader()?;
    let seen = ensemble.dump_tree(leader)?;
    for dir in [&copy.dir, &embedded_copy.dir] {
        wait_until_level(tools, &mut ensemble, dir)
            .with_context(|| format!("{:?}: {:?}", command.output(), embedded.status()))?;
    }
    tally.record("it exits 0 on SIGTERM", command.terminate());
    embedded.close()?;
    ensemble.stop()?;

    let what = format!(
        "a subscriber saw each of {} acknowledged writes once, in order",
        acknowledged.len()
    );
    tally.record(what, saw_each_once(feed, &acknowledged));
    let mut diff = tools.zkstore.command("diff", &copy.dir);
    diff.arg(&embedded_copy.dir.data).args(Ensemble::ALL.map(|member| &ensemble.dir(member).data));
    let differences = diff.output()?;
    let said =
        String::from_utf8_lossy(&[differences.stdout, differences.stderr].concat()).into_owned();
    tally.record(
        "both mirrors equal the members",
        differences.status.success().then_some(()).context(said),
    );
    tally.record(
        "check passes its directory",
        process::stdout_of(&mut tools.for_this_release("check", &copy.dir)).map(drop),
    );
    tally.record("a server starts on its directory", serves(tools, &copy.dir, &seen));
    Ok(())
}

fn saw_each_once(feed: Subscription, acknowledged: &[String]) -> Result<()> {
    let (wanted, mut seen) = (HashSet::<&String>::from_iter(acknowledged), Vec::new());
    for event in feed {
        let Event::Committed(commit) = event? else { bail!("the feed was truncated") };
        for change in commit.changes {
            if let Change::Created { path, .. } = change {
                seen.extend(wanted.contains(&path).then_some(path));
            }
        }
    }
    ensure!(seen == acknowledged && !seen.is_empty(), "it saw {}", seen.len());
    Ok(())
}

fn serves(tools: &Tools, dir: &DataDir, expected: &State) -> Result<()> {
    let server = Server::start(&tools.java, dir, SETTINGS)?;
    client::dump_tree(&tools.java, &server)?
        .without_config()
        .must_equal(&expected.without_config())?;
    server.kill()
}
