//! Each procedure of `docs/recovery.md`, on three real members that keep their logs apart.
//!
//! A real client reads the tree before the trouble, and must read the same from every member after.

mod operator;

use std::fs;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use zkstore::check::Release;
use zkstore_harness::mirror_process::MirrorProcess;
use zkstore_harness::state::State;
use zkstore_harness::zookeeper::{Ensemble, Java, Server, Settings, client};
use zkstore_harness::{data_dir, process};
use zkstore_testkit::{flip_bit, records_in};

use super::{Tally, Tools, full_disk};
use operator::Operator;

const SETTINGS: Settings = Settings { snap_count: 150, ..Settings::SMALL };
const REQUESTS: u32 = 300;

/// Causes the trouble, and follows the procedure under a heading.
type Trial = fn(&Tools, &mut Operator<'_>, &str) -> Result<()>;

pub(crate) fn on_one_release(tools: &Tools, tally: &mut Tally) -> Result<()> {
    let trials: [(&str, Trial); 11] = [
        ("The disk is full", disk_is_full),
        ("Copy the tree from the leader", damaged_member),
        ("One member will not start", damaged_member),
        ("Repair its files", damaged_member),
        ("All members are lost", all_are_lost),
        ("All members are lost", back_to_an_archive),
        ("All members are lost", from_a_mirror),
        ("Roll back to a time", roll_back),
        ("Prune a huge subtree", prune),
        ("Go from one server to three", one_to_three),
        ("New members emptied the tree", emptied),
    ];
    trials.into_iter().try_for_each(|trial| run(tools, trial, tally))
}

pub(crate) fn that_need_this_release(tools: &Tools, tally: &mut Tally) -> Result<()> {
    if !tools.java.is_from_3_6() && tools.first_java.is_from_3_6() {
        run(tools, ("Upgrade from 3.4", upgrade), tally)?;
        run(tools, ("Downgrade", downgrade), tally)?;
    }
    if tools.java.release() >= Release::new(3, 9, 0) {
        run(tools, ("Feed the admin server's `restore`", admin_restore), tally)?;
    }
    Ok(())
}

fn run(tools: &Tools, (heading, trial): (&str, Trial), tally: &mut Tally) -> Result<()> {
    tally.record(heading, trial(tools, &mut Operator::new(tools)?, heading));
    Ok(())
}

/// Three running members with some history, and the tree that a client reads from them.
fn busy_ensemble(java: &Java, settings: Settings, seed: u32) -> Result<(Ensemble, State)> {
    busy_ensemble_with(java, settings, seed, true)
}

fn busy_ensemble_with(
    java: &Java,
    settings: Settings,
    seed: u32,
    has_log_dir: bool,
) -> Result<(Ensemble, State)> {
    let mut ensemble = Ensemble::configure(java, settings, has_log_dir)?;
    ensemble.start(&Ensemble::ALL)?;
    ensemble.work(seed, REQUESTS)?;
    // From a snapshot taken under the random workload, ZooKeeper itself may restart wrongly.
    ensemble.write_plainly(2 * SETTINGS.snap_count)?;
    let tree = ensemble.dump_tree(0)?;
    Ok((ensemble, tree))
}

/// Lets member 0 work as a lone server and stops it. The others have never run.
fn lone_server(tools: &Tools) -> Result<(Ensemble, State)> {
    let ensemble = Ensemble::configure(&tools.java, SETTINGS, true)?;
    let server =
        Server::start(&tools.java, ensemble.dir(0), Settings { snap_count: 100_000, ..SETTINGS })?;
    // A lone server's sessions would expire during the trial, and the workload leaves some open.
    process::stdout_of(
        tools.java.command("Enqueue").args([server.address(), REQUESTS.to_string()]),
    )?;
    let tree = client::dump_tree(&tools.java, &server)?;
    server.kill()?;
    Ok((ensemble, tree))
}

fn all_serve(ensemble: &Ensemble, expected: &State) -> Result<()> {
    all_serve_these_nodes(ensemble, expected, |_| true)
}

fn all_serve_these_nodes(
    ensemble: &Ensemble,
    expected: &State,
    counts: fn(&Value) -> bool,
) -> Result<()> {
    let expected = expected.without_config().only(counts);
    Ensemble::ALL.into_iter().try_for_each(|member| {
        let seen = ensemble.dump_tree(member)?.without_config().only(counts);
        seen.must_equal(&expected).with_context(|| format!("member {}", member + 1))
    })
}

fn disk_is_full(tools: &Tools, operator: &mut Operator<'_>, heading: &str) -> Result<()> {
    let (mut ensemble, tree) = busy_ensemble(&tools.java, SETTINGS, tools.seed)?;
    // In turn, so that in the end no member has a file that was not compacted.
    for member in Ensemble::ALL {
        ensemble.kill(member)?;
        full_disk::leave_unfinished_files(tools, ensemble.dir(member))?;
        operator.member = member;
        operator.follow(heading, &mut ensemble)?;
    }
    all_serve(&ensemble, &tree)
}

fn damaged_member(tools: &Tools, operator: &mut Operator<'_>, heading: &str) -> Result<()> {
    let (mut ensemble, tree) = busy_ensemble(&tools.java, SETTINGS, tools.seed)?;
    ensemble.kill(0)?;
    let logs =
        ensemble.dir(0).logs()?.into_iter().rev().map(|log| (records_in(&log.path), log.path));
    let (records, log) =
        logs.into_iter().find(|(records, _)| records.len() > 2).context("no log")?;
    // This is a byte of the time in the header of its first record.
    flip_bit(&log, records[0].1.start + 38, 1);
    let check = tools.zkstore.command("check", ensemble.dir(0)).output()?;
    ensure!(check.status.code() == Some(1), "the damage does not show");
    operator.follow(heading, &mut ensemble)?;
    all_serve(&ensemble, &tree)
}

/// Sets `BACKUP` to a backup of a running ensemble, and returns the tree that this had.
fn back_up(tools: &Tools, operator: &mut Operator<'_>) -> Result<State> {
    let (mut ensemble, tree) = busy_ensemble(&tools.java, SETTINGS, tools.seed)?;
    let (backup, leader) = (operator.folder.path().join("backup"), ensemble.leader()?);
    process::stdout_of(
        tools.zkstore.command("backup", ensemble.dir(leader)).arg("--out").arg(&backup),
    )?;
    operator.set("BACKUP", backup);
    Ok(tree)
}

/// Leaves a member as a host is on which no server has ever been.
fn wipe(ensemble: &Ensemble, member: usize) -> Result<()> {
    data_dir::remove(&ensemble.dir(member).data)?;
    data_dir::remove(&ensemble.dir(member).log)
}

fn all_are_lost(tools: &Tools, operator: &mut Operator<'_>, heading: &str) -> Result<()> {
    let tree = back_up(tools, operator)?;
    let mut ensemble = Ensemble::configure(&tools.java, SETTINGS, true)?;
    Ensemble::ALL.into_iter().try_for_each(|member| wipe(&ensemble, member))?;
    operator.follow(heading, &mut ensemble)?;
    all_serve(&ensemble, &tree)
}

/// The hosts still have their data, which has gone on into a later epoch.
fn back_to_an_archive(tools: &Tools, operator: &mut Operator<'_>, heading: &str) -> Result<()> {
    let (mut ensemble, tree) = busy_ensemble(&tools.java, SETTINGS, tools.seed)?;
    let (url, leader) =
        (format!("file://{}/archive", operator.folder.path().display()), ensemble.leader()?);
    process::stdout_of(
        tools.zkstore.command("archive", ensemble.dir(leader)).args(["--to", &url]),
    )?;
    operator.set("BACKUP", url);
    ensemble.kill_leader()?;
    ensemble.enqueue(10)?;
    operator.follow(heading, &mut ensemble)?;
    all_serve(&ensemble, &tree)
}

fn from_a_mirror(tools: &Tools, operator: &mut Operator<'_>, heading: &str) -> Result<()> {
    let (mut ensemble, tree) = busy_ensemble(&tools.java, SETTINGS, tools.seed)?;
    let copy = operator.folder.path().join("mirror");
    MirrorProcess::start(&tools.zkstore, ensemble.config(0), &copy, &[])?
        .following()?
        .terminate()?;
    operator.set("BACKUP", copy);
    ensemble.stop()?;
    wipe(&ensemble, 1)?;
    operator.follow(heading, &mut ensemble)?;
    all_serve(&ensemble, &tree)
}

fn roll_back(tools: &Tools, operator: &mut Operator<'_>, heading: &str) -> Result<()> {
    let (mut ensemble, tree) = busy_ensemble(&tools.java, SETTINGS, tools.seed)?;
    let now = i64::try_from(SystemTime::UNIX_EPOCH.elapsed()?.as_millis())?;
    operator.set("TIME", jiff::Timestamp::from_millisecond(now)?.to_string());
    ensemble.enqueue(REQUESTS)?;
    operator.member = ensemble.leader()?;
    operator.follow(heading, &mut ensemble)?;
    all_serve(&ensemble, &tree)
}

fn prune(tools: &Tools, operator: &mut Operator<'_>, heading: &str) -> Result<()> {
    // The same steps must work with no dataLogDir.
    let (mut ensemble, _) = busy_ensemble_with(&tools.java, SETTINGS, tools.seed, false)?;
    ensemble.enqueue(1000)?;
    let before = ensemble.dump_tree(0)?;
    operator.member = ensemble.leader()?;
    operator.follow(heading, &mut ensemble)?;

    let after = ensemble.dump_tree(0)?;
    all_serve(&ensemble, &after)?;
    let is_in = |line: &Value, prefix: &str| {
        line["path"].as_str().is_some_and(|path| path.starts_with(prefix))
    };
    ensure!(!after.lines().iter().any(|line| is_in(line, "/queue/")), "some children are left");
    let rest = |tree: &State| tree.without_config().only(|line| !is_in(line, "/queue"));
    rest(&after).must_equal(&rest(&before))?;
    let next = ensemble.enqueue(1)?;
    ensure!(next == "/queue/entry-0000001000", "the next child is {next}");
    Ok(())
}

fn one_to_three(tools: &Tools, operator: &mut Operator<'_>, heading: &str) -> Result<()> {
    let (mut ensemble, tree) = lone_server(tools)?;
    for member in Ensemble::ALL {
        fs::remove_file(ensemble.dir(member).data.join("myid"))?;
    }
    wipe(&ensemble, 2)?;
    operator.follow(heading, &mut ensemble)?;
    all_serve(&ensemble, &tree)
}

fn emptied(tools: &Tools, operator: &mut Operator<'_>, heading: &str) -> Result<()> {
    let (mut ensemble, tree) = lone_server(tools)?;
    ensemble.start(&[1, 2])?;
    ensemble.start(&[0])?;
    ensure!(ensemble.dump_tree(0)?.lines().len() < tree.lines().len(), "the tree was not emptied");
    let check = tools.zkstore.command("check", ensemble.dir(0)).arg("--json").output()?;
    let findings = State::parse(String::from_utf8(check.stdout)?)?;
    let replaced = findings.lines().iter().find(|line| line["code"] == "tree-replaced");
    operator
        .set("ZXID", replaced.and_then(|line| line["last_zxid"].as_str()).context("no finding")?);
    operator.follow(heading, &mut ensemble)?;
    all_serve(&ensemble, &tree)
}

fn upgrade(tools: &Tools, operator: &mut Operator<'_>, heading: &str) -> Result<()> {
    let (mut ensemble, tree) =
        busy_ensemble(&tools.java, Settings { snap_count: 100_000, ..SETTINGS }, tools.seed)?;
    let leader = ensemble.leader()?;
    ensure!(ensemble.dir(leader).snapshots()?.is_empty(), "the leader has a snapshot");
    ensemble.switch_to(&tools.first_java);
    operator.set("VERSION", tools.first_java.release().to_string());
    operator.follow(heading, &mut ensemble)?;
    // The new release gives that node another child.
    all_serve_these_nodes(&ensemble, &tree, |node| node["path"] != "/zookeeper")
}

fn downgrade(tools: &Tools, operator: &mut Operator<'_>, heading: &str) -> Result<()> {
    let (mut ensemble, tree) = busy_ensemble(&tools.first_java, SETTINGS, tools.seed)?;
    operator.member = ensemble.leader()?;
    ensemble.switch_to(&tools.java);
    operator.set("VERSION", tools.java.release().to_string());
    operator.follow(heading, &mut ensemble)?;
    all_serve(&ensemble, &tree)
}

fn admin_restore(tools: &Tools, operator: &mut Operator<'_>, heading: &str) -> Result<()> {
    let (old, tree) = lone_server(tools)?;
    let (backup, auth) =
        (operator.folder.path().join("backup"), operator.folder.path().join("auth"));
    process::stdout_of(tools.zkstore.command("backup", old.dir(0)).arg("--out").arg(&backup))?;
    fs::write(&auth, "Authorization: digest user:password\n")?;
    operator.set("BACKUP", backup);
    operator.set("AUTH", auth);

    let mut ensemble = Ensemble::configure(&tools.java.with_admin_libraries()?, SETTINGS, true)?;
    for member in Ensemble::ALL {
        operator.set_on(member, "ADMIN", ensemble.add_admin_server(member)?);
    }
    ensemble.start(&Ensemble::ALL)?;
    operator.follow(heading, &mut ensemble)?;
    all_serve(&ensemble, &tree)?;
    let zxid = tools.zkstore.restore(old.dir(0))?.summary()["zxid"]
        .as_str()
        .context("no zxid")?
        .parse::<zkstore::Zxid>()?;
    let restored = format!("Restored to a new database. lastProcessedZxid={},", zxid.0);
    ensure!(ensemble.output(0)?.contains(&restored), "the server did not log {restored:?}");
    Ok(())
}
