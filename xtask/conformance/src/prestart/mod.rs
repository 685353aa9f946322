//! An ensemble under load, with `prestart` before every start, through one fault after another.

mod faults;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use zkstore_harness::process;
use zkstore_harness::zookeeper::{Ensemble, Producer, Settings};

use crate::small_disk::SmallDisk;
use crate::{Tally, Tools};
use faults::Fault;

const SETTINGS: Settings = Settings { snap_count: 200, ..Settings::SMALL };
const DISK_MEBIBYTES: u32 = 96;
/// What Kubernetes shows of a failed container's output.
const TERMINATION_MESSAGE: usize = 2048;
/// A server that exits this often with no new fault is in a crash loop.
const MOST_STARTS: usize = 6;

struct Cluster<'t> {
    tools: &'t Tools,
    ensemble: Ensemble,
    disks: Vec<SmallDisk>,
    rng: Rng,
    /// How often `prestart` took each kind of step, or refused.
    seen: BTreeMap<String, usize>,
}

pub(crate) fn check(tools: &Tools, tally: &mut Tally) -> Result<()> {
    let mut cluster = Cluster::new(tools)?;
    cluster.bring_all_back()?;
    let slow = tools.java.with_options(["-Dxtask.pauseMs=25"]);
    let producer = Producer::start(&slow, &cluster.ensemble.addresses(), "/load")?;
    cluster.ensemble.write_plainly(4 * SETTINGS.snap_count)?;
    let survived =
        Fault::ALL.iter().cycle().take(tools.faults).enumerate().try_for_each(|(number, fault)| {
            let member = cluster.rng.usize(..Ensemble::ALL.len());
            cluster
                .survive(*fault, member)
                .with_context(|| format!("fault {number}, {fault:?} of member {member}"))
        });
    let has_survived = survived.is_ok();
    tally.record(
        format!("every member comes back from {} faults: {:?}", tools.faults, cluster.seen),
        survived,
    );
    if has_survived {
        let acknowledged = producer.finish()?;
        tally.record(
            format!("each has all {} acknowledged writes", acknowledged.len()),
            cluster.all_have(&acknowledged),
        );
    }
    Ok(())
}

impl<'t> Cluster<'t> {
    fn new(tools: &'t Tools) -> Result<Cluster<'t>> {
        let (ensemble, mut disks) = (Ensemble::configure(&tools.java, SETTINGS, true)?, Vec::new());
        for dir in Ensemble::ALL.map(|member| ensemble.dir(member)) {
            let (disk, myid) =
                (SmallDisk::in_memory(DISK_MEBIBYTES)?, fs::read(dir.data.join("myid"))?);
            for (folder, name) in [(&dir.data, "data"), (&dir.log, "logs")] {
                fs::remove_dir_all(folder)?;
                fs::create_dir(disk.path.join(name))?;
                symlink(disk.path.join(name), folder)?;
            }
            fs::write(dir.data.join("myid"), myid)?;
            disks.push(disk);
        }
        Ok(Cluster {
            tools,
            ensemble,
            disks,
            rng: Rng::with_seed(tools.seed.into()),
            seen: BTreeMap::new(),
        })
    }

    fn survive(&mut self, fault: Fault, member: usize) -> Result<()> {
        fault.strike(&mut self.ensemble, member, &self.disks[member], &mut self.rng)?;
        self.start_if_down(member)?;
        self.bring_all_back()?;
        self.disks[member].free()?;
        process::stdout_of(self.zkstore("purge", member).args(["-n", "8"]))?;
        self.bring_all_back()
    }

    /// Does what a supervisor does, until all serve.
    fn bring_all_back(&mut self) -> Result<()> {
        let (deadline, mut starts) = (Instant::now() + Duration::from_secs(90), [0; 3]);
        while !Ensemble::ALL.into_iter().all(|member| self.ensemble.is_serving(member)) {
            for member in Ensemble::ALL {
                let output = self.ensemble.output(member).unwrap_or_default();
                starts[member] += usize::from(self.start_if_down(member)?);
                let is_stuck = Instant::now() > deadline && !self.ensemble.is_serving(member);
                let last = &output[output.floor_char_boundary(output.len().saturating_sub(6000))..];
                ensure!(
                    starts[member] < MOST_STARTS && !is_stuck,
                    "member {member} does not serve:\n{last}"
                );
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    }

    /// Returns whether it was down.
    fn start_if_down(&mut self, member: usize) -> Result<bool> {
        if self.ensemble.is_alive(member)? {
            return Ok(false);
        }
        self.ensemble.end(member)?;
        let first = self.prestart(member)?;
        if !first.status.success() {
            self.follow_hint(member, &first)?;
            let second = self.prestart(member)?;
            ensure!(
                second.status.success(),
                "the hint did not help: {first:?}, and then {second:?}"
            );
        }
        self.ensemble.launch(member).map(|()| true)
    }

    fn prestart(&mut self, member: usize) -> Result<Output> {
        let mut command = self.zkstore("prestart", member);
        command.args([
            "--apply",
            "--json",
            "--server-version",
            &self.tools.java.release().to_string(),
        ]);
        if self.rng.bool() {
            command.arg("--peer").arg(self.ensemble.config((member + 1) % Ensemble::ALL.len()));
        }
        let output = command.output()?;
        let lines =
            str::from_utf8(&output.stdout)?.lines().map(serde_json::from_str::<serde_json::Value>);
        let actions = BTreeSet::from_iter(
            lines.flatten().map(|line| line["action"].as_str().unwrap_or("ready").to_owned()),
        );
        actions.into_iter().for_each(|action| *self.seen.entry(action).or_default() += 1);
        Ok(output)
    }

    fn follow_hint(&mut self, member: usize, refusal: &Output) -> Result<()> {
        let said = str::from_utf8(&refusal.stderr)?;
        ensure!(
            refusal.status.code() == Some(1) && said.len() <= TERMINATION_MESSAGE,
            "{refusal:?}"
        );
        println!("note  member {member}: {}", said.lines().next().unwrap_or_default());
        let hint = if said.contains("--resync --apply") {
            let mut others = Ensemble::ALL.into_iter().filter(|&other| other != member);
            others.try_for_each(|other| {
                process::wait_until(|| Ok(self.ensemble.is_serving(other)))
            })?;
            process::stdout_of(self.zkstore("repair", member).args(["--resync", "--apply"]))?;
            "refused, until a resync"
        } else {
            ensure!(said.to_lowercase().contains("enlarge"), "it gives no way out: {said}");
            self.disks[member].free()?;
            "refused, until there was more room"
        };
        *self.seen.entry(hint.into()).or_default() += 1;
        Ok(())
    }

    fn zkstore(&self, subcommand: &str, member: usize) -> Command {
        let mut command = Command::new(self.tools.zkstore.path());
        command.arg(subcommand).arg(self.ensemble.config(member));
        command
    }

    fn all_have(&mut self, acknowledged: &[String]) -> Result<()> {
        ensure!(acknowledged.len() > self.tools.faults, "there was no load");
        let first = self.ensemble.dump_tree(0)?.without_config();
        let paths =
            BTreeSet::from_iter(first.lines().iter().filter_map(|line| line["path"].as_str()));
        let lost = acknowledged.iter().find(|path| !paths.contains(path.as_str()));
        ensure!(lost.is_none(), "{lost:?} is lost");
        for member in 1..Ensemble::ALL.len() {
            self.ensemble.dump_tree(member)?.without_config().must_equal(&first)?;
        }
        Ensemble::ALL.into_iter().try_for_each(|member| self.ensemble.kill(member))
    }
}
