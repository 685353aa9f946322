//! Whether a real server does with a damaged directory what `check` said, and serves the true tree after
//! `repair` or `prestart`.

use std::fs;

use anyhow::{Result, bail, ensure};
use zkstore::check::{self, Code, Release, Report, Start, check};
use zkstore::fs::RealDisk;
use zkstore::repair::{Error, Plan, Preflight, Prestart, RepairOptions, StartOptions};
use zkstore_harness::data_dir::DataDir;
use zkstore_harness::zookeeper::{Java, Loaded, Loader};
use zkstore_testkit::Scratch;

use super::blind_spots::BlindSpot;
use super::files::Files;
use super::fingerprint::Fingerprint;
use super::outcome::{layout, restore};
use super::tally::Tally;
use super::trial::Trial;

const FALSE_WRONG: [&str; 3] = [
    "cautious: `check` said wrong, but it was right, though the files lack what would show that",
    "cautious: `check` said wrong, but it was right, though the state is unproven",
    "cautious: `check` said wrong, but it was right, for another reason",
];
const FALSE_REFUSED: &str = "cautious: `check` said refused, but it started";
const UNFORESEEN_REFUSAL: &str = "`check` said wrong, but it was refused";
const OTHER_WORDS: &str = "`check` said refused, and it was, but in other words";
const REFUSED_THOUGH_RESTORABLE: &str =
    "cautious: `prestart` refused, though `restore` gives a state";

/// To call every start wrong would keep every promise.
pub(super) fn check_ceilings(tally: &Tally, trials: u64) -> Result<()> {
    // A fuzzy snapshot may happen to hold all that a gap has lost, and nothing can show that it does.
    tally.check_ceiling(&FALSE_WRONG[..1], trials as usize, 8)?;
    tally.check_ceiling(&FALSE_WRONG[1..], trials as usize, 4)?;
    tally.check_ceiling(&[REFUSED_THOUGH_RESTORABLE], trials as usize, 2)?;
    tally.check_ceiling(&[FALSE_REFUSED, UNFORESEEN_REFUSAL, OTHER_WORDS], trials as usize, 1)
}

pub(super) struct Server {
    release: Release,
    loader: Loader,
}

impl Server {
    pub(super) fn start(java: &Java) -> Result<Server> {
        Ok(Server { release: java.release(), loader: Loader::start(java)? })
    }

    /// Whether this release can use the undamaged directory. 3.4 cannot read what later ones write.
    pub(super) fn suits(&self, files: &Files) -> Result<bool> {
        Ok(self.check(&files.write()?)?.verdict.outlooks[0].start == Start::Right)
    }

    pub(super) fn compare(&mut self, trial: &Trial<'_>, tally: &mut Tally) {
        for (promise, outcome) in [
            ("check", self.as_found(trial)),
            ("repair", self.after_repair(trial)),
            ("prestart", self.after_prestart(trial)),
        ] {
            match outcome {
                Ok(row) => tally.count(trial, row),
                Err(error) => tally.fail(trial, promise, &error),
            }
        }
    }

    fn as_found(&mut self, trial: &Trial<'_>) -> Result<&'static str> {
        let dir = trial.files.write()?;
        let report = self.check(&dir)?;
        let said = &report.verdict.outlooks[0].start;
        let state = match self.load(&dir)? {
            Ok(state) => state,
            Err(why) => {
                return match said {
                    Start::Refused(text) if why.contains(text) => {
                        Ok("`check` said refused, and it was")
                    }
                    Start::Refused(_) => Ok(OTHER_WORDS),
                    Start::Right => bail!("it said right, but the server refuses: {why}"),
                    _ => Ok(UNFORESEEN_REFUSAL),
                };
            }
        };
        let is_right = state.is_some_and(|state| trial.is_latest(state));
        Ok(match said {
            Start::Right if is_right => "`check` said right, and it was",
            Start::Right if state.is_some_and(|state| BlindSpot::of(trial, state).is_some()) => {
                "`check` said right, in a case that no reader can tell"
            }
            Start::Right => bail!(
                "it said right, but the server has {state:?} and a file shows {}",
                trial.shown
            ),
            Start::Refused(_) => FALSE_REFUSED,
            _ if !is_right => "`check` said wrong, and it was",
            _ if state
                .is_some_and(|state| state.zxid < trial.cluster.last_up_to(trial.member.end)) =>
            {
                "`check` said wrong, and it lacked transactions that no file shows any more"
            }
            _ if !report.verdict.restorable => FALSE_WRONG[0],
            _ if report.findings.iter().any(|found| found.certainty.is_some()) => FALSE_WRONG[1],
            _ => FALSE_WRONG[2],
        })
    }

    fn after_repair(&mut self, trial: &Trial<'_>) -> Result<&'static str> {
        let dir = trial.files.write()?;
        let options =
            RepairOptions::default().is_data_dir(true).server(self.options()).accept_loss(true);
        let report = match Plan::new(&layout(&dir), &options).and_then(|plan| plan.apply(&RealDisk))
        {
            Ok(applied) => applied.report,
            Err(Error::TwoTrees { .. }) if restore(&dir, None).is_err() => {
                return Ok("`repair` named two trees, for the operator to choose");
            }
            Err(_) if !trial.holds_true_state() => {
                return Ok("`repair` refused, with no state left");
            }
            Err(error) => bail!("it refuses: {error}"),
        };
        if report.errors().any(|finding| finding.code == Code::StrayNewer) {
            return Ok(
                "`repair` named a stray with later transactions, for the operator to decide",
            );
        }
        let expected = restore(&dir, None).map_err(anyhow::Error::msg)?.state;

        let found = self.load(&dir)?;
        let is_deleted = |code| matches!(code, Code::OrphanEphemerals | Code::NodesUnsupported);
        if !trial.is_true(expected) && report.findings.iter().any(|found| is_deleted(found.code)) {
            ensure!(found.is_ok(), "the server refuses it: {found:?}");
            return Ok(
                "`repair` kept an incomplete or foreign tree, with nodes that a server deletes",
            );
        }
        let is_same =
            |found: Fingerprint| found.hash == expected.hash && found.zxid >= expected.zxid;
        ensure!(
            found.as_ref().is_ok_and(|found| found.is_some_and(is_same)),
            "the server has {found:?}, not {expected:?}; {:?}",
            report.errors().next()
        );
        // The trials of the commands check that a repair admits it, if that is no true state.
        Ok(match trial.is_true(expected) {
            true => "after `repair`, the server had the restored tree",
            false => {
                "after `repair`, the server had the restored tree, which is incomplete or foreign"
            }
        })
    }

    fn after_prestart(&mut self, trial: &Trial<'_>) -> Result<&'static str> {
        let (dir, zoo_cfg) = (trial.files.write()?, tempfile::NamedTempFile::new()?);
        let mut text = format!("dataDir={}\nclientPort=2181\n", dir.path().display());
        if trial.cluster.members.len() > 1 || trial.files.by_name.contains_key("currentEpoch") {
            text += "initLimit=5\nsyncLimit=2\nserver.1=a:1:2\nserver.2=b:1:2\n";
            fs::write(dir.path().join("myid"), "1")?;
        }
        fs::write(&zoo_cfg, text)?;
        let (server, options) =
            (Preflight::read(zoo_cfg.path())?, StartOptions::default().server(self.options()));
        let prestart = || Prestart::plan(&server, &options, Vec::new)?.apply(&RealDisk, |_| ());
        let before = dir.contents();
        if let Err(error) = prestart() {
            ensure!(dir.contents() == before, "it changed the files, and then said: {error}");
            ensure!(
                matches!(error, Error::NeedsLoss { .. } | Error::NotReady { .. }),
                "it fails: {error}"
            );
            return Ok(if restore(&dir, None).is_ok() {
                REFUSED_THOUGH_RESTORABLE
            } else {
                "`prestart` refused, as `restore` does"
            });
        }
        let after = dir.contents();
        prestart()?;
        ensure!(dir.contents() == after, "a second run changed the files");
        match self.load(&dir)? {
            Ok(Some(state)) if trial.is_latest(state) => Ok(match after == before {
                true => "`prestart` changed nothing, and the server had the true tree",
                false => "`prestart` mended it, and the server had the true tree",
            }),
            Ok(Some(state)) if BlindSpot::of(trial, state).is_some() => {
                Ok("`prestart` said ready, in a case that no reader can tell")
            }
            other => bail!(
                "it said ready, but the server has {other:?} and a file shows {}",
                trial.shown
            ),
        }
    }

    fn options(&self) -> check::Options {
        check::Options::default().release(self.release)
    }

    fn check(&self, dir: &Scratch) -> Result<Report> {
        Ok(check(&layout(dir), &self.options())?)
    }

    /// Why it refuses, or its state unless that is no tree at all.
    fn load(&mut self, dir: &Scratch) -> Result<Result<Option<Fingerprint>, String>> {
        Ok(match self.loader.load(&DataDir::single(dir.path()))? {
            Loaded::Refused(why) => Err(why),
            Loaded::Started(state) => Ok(Fingerprint::of_state(&state)?),
        })
    }
}
