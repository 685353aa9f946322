//! Whether the way that a server takes through a directory ends in the right state.
//!
//! The answer is `Right` only where each step of that way is known to be harmless.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use zkstore_config::NodeKind;
use zkstore_format::{Printable, Zxid};
use zkstore_history::{Choices, Survey};
use zkstore_restore::{Note, Restored, Selection, restore};

use super::leftovers;
use super::reading::ServerReading;
use super::replay::ServerReplay;
use super::tree::Divergence;
use crate::{
    Code, Condition, Directory, Finding, Options, Release, Severity, SnapshotFile, Start, State,
};

/// The state that a server must reach to be right.
pub(crate) struct Goal {
    /// The least zxid that it must come to. Beside a live server, the state is a later one.
    zxid: Zxid,
    state: State,
    /// The snapshot that is known to lead to it.
    base: Option<PathBuf>,
    choices: Choices,
    /// How many nodes of each kind it has.
    kinds: BTreeMap<NodeKind, u64>,
}

impl Goal {
    pub(crate) fn of(
        Restored { tree, report, .. }: &Restored,
        state: State,
        survey: &Survey,
    ) -> Goal {
        let mut kinds = BTreeMap::new();
        for (owner, count) in tree.owner_counts() {
            if let Some(kind) = NodeKind::of(tree.lifetime_of(owner), owner) {
                *kinds.entry(kind).or_default() += count;
            }
        }
        let logged = survey.with(report.choices.clone()).merged().leads_to(report.start());
        Goal {
            zxid: survey.newer_strays().map(|(_, zxid)| zxid).fold(logged, Zxid::max),
            state,
            base: report.base.as_ref().map(|base| base.path.clone()),
            choices: report.choices.clone(),
            kinds,
        }
    }
}

/// What stops the first of the judged releases that does not reach the `restored` state. The list is empty
/// if that release starts with a wrong state, and there is none if all start with the right one.
///
/// `written` is a snapshot of that state which has joined the files since the restore. Kinds of node that
/// a release does not know are not judged, since no change to the files helps with them.
pub fn start_obstacles(
    directory: &Directory,
    restored: &Restored,
    written: Option<&SnapshotFile>,
    options: &Options,
) -> Option<Vec<Finding>> {
    let mut goal = Goal {
        kinds: BTreeMap::new(),
        ..Goal::of(restored, State::of(&restored.tree), &directory.survey)
    };
    if let Some(snapshot) = written {
        (goal.base, goal.zxid) = (Some(snapshot.path.clone()), goal.zxid.max(goal.state.zxid));
    }
    let model = Model::new(directory, options, Some(goal));
    let mut outcomes = options.judged().into_iter().map(|release| model.outcome(release));
    outcomes.find(|outcome| outcome.start != Start::Right).map(|outcome| outcome.obstacles)
}

/// What one release does.
pub(crate) struct Prediction {
    pub(crate) start: Start,
    /// Whatever stops it.
    pub(crate) obstacles: Vec<Finding>,
    /// Why it starts with a wrong state, though the right one can be restored.
    pub(crate) cause: Option<Finding>,
}

/// Says what each release does with a directory. Releases that go the same way share the work.
pub(crate) struct Model<'a> {
    directory: &'a Directory,
    options: &'a Options,
    goal: Option<Goal>,
    survey: Survey,
    /// For each snapshot that a server loads in place of the goal's, whether it leads there too.
    other_bases: RefCell<BTreeMap<Option<PathBuf>, bool>>,
    /// For each damaged snapshot and the one that is loaded after it, whether it leaves harm behind.
    harmful: RefCell<BTreeMap<(PathBuf, Option<PathBuf>), bool>>,
    replays: RefCell<Vec<ServerReplay<'a>>>,
}

impl<'a> Model<'a> {
    /// With no goal, no state is known to be right.
    pub(crate) fn new(
        directory: &'a Directory,
        options: &'a Options,
        goal: Option<Goal>,
    ) -> Model<'a> {
        let choices = goal.as_ref().map(|goal| goal.choices.clone()).unwrap_or_default();
        let survey = directory.survey.with(choices);
        Model {
            directory,
            options,
            goal,
            survey,
            other_bases: RefCell::default(),
            harmful: RefCell::default(),
            replays: RefCell::default(),
        }
    }

    /// The worst of what a server of `release` may do.
    pub(crate) fn outcome(&self, release: Release) -> Prediction {
        let mut worst = Prediction { start: Start::Right, obstacles: Vec::new(), cause: None };
        for mut reading in ServerReading::all(self.directory, release, self.options) {
            let verdict = match &self.goal {
                Some(goal) if reading.obstacles.is_empty() => {
                    self.judge(&reading, goal, release).map_err(Some)
                }
                _ => Err(None),
            };
            // A way that goes wrong may also end in the server's death.
            let verdict = match verdict {
                Err(cause) if cause.as_ref().is_none_or(|cause| cause.server_error.is_none()) => {
                    Err(self.death(&reading, release).or(cause))
                }
                verdict => verdict,
            };
            match verdict {
                Err(Some(cause)) if cause.server_error.is_some() => reading.obstacles.push(cause),
                Err(cause) => (worst.start, worst.cause) = (Start::Wrong, cause),
                Ok(()) => {}
            }
            if let Some(first) = reading.obstacles.first() {
                let start = Start::Refused(first.server_error.clone().unwrap_or_default());
                return Prediction { start, obstacles: reading.obstacles, cause: None };
            }
        }
        worst
    }

    /// A finding with a server's error means that it dies on the way.
    fn judge(
        &self,
        reading: &ServerReading<'a>,
        goal: &Goal,
        release: Release,
    ) -> Result<(), Finding> {
        let wrong = |code, file: Option<&Path>, what: &str| {
            let message = format!("ZooKeeper {release} starts, but {what}");
            Err(Finding::new(Severity::Error, code, message).in_file(file))
        };
        let base = reading.base.map(|base| self.original_of(base));
        let base_path = base.map(|base| &*base.path);
        if let Some(damaged) = reading.rejected.iter().find(|file| self.leaves_harm(file, base)) {
            let what = "it keeps the sessions and ephemerals that it read from this damaged snapshot, and may then delete the wrong nodes";
            return wrong(Code::ServerFails, Some(&damaged.path), what);
        }
        if !self.leads_to_goal(base, goal) {
            return wrong(
                Code::ServerFails,
                base_path,
                "the snapshot that it loads does not lead to the state",
            );
        }
        let skips = || wrong(Code::ServerFails, None, "skips transactions that are here");
        let path = self.follows_history(reading);
        if reading.reached < goal.zxid {
            return skips();
        }
        // A fuzzy snapshot may hold all that is skipped, which only a replay shows.
        let is_regular = path == Some(true);
        let start = base.map_or(Zxid::ZERO, |base| base.zxid);
        for (log, _) in &reading.replayed {
            let mut parts =
                log.types_in_multis.iter().filter(|(place, _)| place.zxid > start || !is_regular);
            if let Some((place, code)) = parts.find(|(_, code)| !release.replays_in_multi(*code)) {
                let what = format!("drops the rest of the multi {} at its {code}", place.zxid);
                return wrong(Code::ServerReplay, Some(&log.path), &what);
            }
        }
        match self.replay(reading, base, is_regular, release) {
            Some(Divergence::MissingAcl(id)) => return Err(missing_acl(id, base, release)),
            Some(Divergence::Differs(_)) if path.is_none() => return skips(),
            Some(Divergence::Differs(what)) if is_regular => {
                return wrong(
                    Code::ServerReplay,
                    base_path,
                    &format!("its replay over this fuzzy snapshot gets {what} wrong"),
                );
            }
            Some(Divergence::Differs(what)) => {
                return wrong(
                    Code::ServerReplay,
                    None,
                    &format!("replays logs that overlap or do not belong, and gets {what} wrong"),
                );
            }
            None => {}
        }
        let is_off =
            |kind| kind == NodeKind::Ttl && self.options.settings.extended_types == Some(false);
        let unknown = goal.kinds.iter().find(|(kind, _)| !release.keeps(**kind) || is_off(**kind));
        let Some((kind, count)) = unknown else { return Ok(()) };
        let what = format!(
            "takes {kind} for ephemerals with no session, and deletes them ({count} in all)"
        );
        wrong(Code::NodesUnsupported, None, &what)
    }

    fn leaves_harm(&self, rejected: &SnapshotFile, base: Option<&SnapshotFile>) -> bool {
        let key = (rejected.path.clone(), base.map(|base| base.path.clone()));
        let judge = || !leftovers::are_harmless(rejected, base, self.survey.history());
        matches!(rejected.condition, Condition::Damaged { .. })
            && *self.harmful.borrow_mut().entry(key).or_insert_with(judge)
    }

    /// Why it dies while it replays all that it reads, if it does.
    fn death(&self, reading: &ServerReading<'a>, release: Release) -> Option<Finding> {
        let may_die = release.replay_habits().fetches_acls && reading.obstacles.is_empty();
        let base = reading.base.map(|base| self.original_of(base));
        match (may_die && !reading.replayed.is_empty())
            .then(|| self.replay(reading, base, false, release))??
        {
            Divergence::MissingAcl(id) => Some(missing_acl(id, base, release)),
            Divergence::Differs(_) => None,
        }
    }

    /// A stray that is only a copy of the snapshot with its zxid counts as that snapshot.
    fn original_of(&self, file: &'a SnapshotFile) -> &'a SnapshotFile {
        let content = |file: &'a SnapshotFile| {
            file.summary()
                .map(|found| (file.zxid, file.size, found.nodes, found.reach, &found.trailer))
        };
        let mut snapshots = self.directory.survey.snapshots().iter();
        let is_listed = snapshots.clone().any(|listed| listed.path == file.path);
        snapshots.find(|listed| !is_listed && content(listed) == content(file)).unwrap_or(file)
    }

    fn leads_to_goal(&self, base: Option<&SnapshotFile>, goal: &Goal) -> bool {
        let content = base.map(|base| base.path.clone());
        if content == goal.base {
            return true;
        }
        // A restore takes a stray's reach for its name.
        if base.is_some_and(|base| base.summary().is_none_or(|summary| summary.zxid != base.zxid)) {
            return false;
        }
        let restores = || {
            let mut listing = self.directory.listing();
            listing.snapshots = Vec::from_iter(base.map(|base| base.file.clone()));
            let Ok(Restored { tree, report, .. }) =
                restore(&listing, &self.directory.restore_options(), &mut Selection::default())
            else {
                return false;
            };
            // The other snapshots were left out, and so cannot vouch for the end of an epoch.
            let is_clean = report.skipped.is_empty()
                && report.doubts().all(|note| matches!(note, Note::UnprovenEpochEnd { .. }));
            let is_goal = || {
                tree.zxid() == goal.state.zxid
                    && tree.fingerprint().has_same_data(goal.state.fingerprint)
            };
            is_clean && (tree.zxid() > goal.state.zxid || is_goal())
        };
        *self.other_bases.borrow_mut().entry(content).or_insert_with(restores)
    }

    /// `None` if it skips a transaction, and otherwise whether it replays each once and nothing else.
    fn follows_history(&self, reading: &ServerReading<'_>) -> Option<bool> {
        let merged = self.survey.merged();
        let is_ours = |log: &Path| {
            let index = self.directory.survey.logs().iter().position(|listed| listed.path == log);
            index.is_some_and(|index| {
                self.survey.history().left_out().iter().all(|records| records.log != index)
            })
        };
        let start = reading.base.map_or(Zxid::ZERO, |base| base.zxid);
        let (mut reached, mut is_regular) = (start, true);
        for (index, (log, run)) in reading.replayed.iter().enumerate() {
            if run.first > reached && merged.next_after(reached) != Some(run.first) {
                return None;
            }
            is_regular &= (index == 0 || run.first > reached) && is_ours(&log.path);
            reached = reached.max(run.last);
        }
        (reached <= merged.last().unwrap_or_default().max(start)).then_some(is_regular)
    }

    /// Over an exact snapshot, every release replays an orderly history rightly.
    fn replay(
        &self,
        reading: &ServerReading<'a>,
        base: Option<&'a SnapshotFile>,
        is_regular: bool,
        release: Release,
    ) -> Option<Divergence> {
        let is_exact = base
            .and_then(SnapshotFile::summary)
            .is_none_or(|base| base.is_bounded() && !base.is_fuzzy());
        if is_regular && is_exact {
            return None;
        }
        let runs = if is_regular { &[] } else { &reading.replayed[..] };
        let mut replays = self.replays.borrow_mut();
        let index =
            replays.iter().position(|replay| replay.is_of(base, runs)).unwrap_or_else(|| {
                replays.push(ServerReplay::prepare(self.survey.history(), base, runs));
                replays.len() - 1
            });
        let replay = &mut replays[index];
        // A snapshot that it gave up on has used up ids, so it is not known which ones come next.
        let is_unknown = !reading.rejected.is_empty() && replay.lacks_acls();
        let unknown = || {
            Divergence::Differs(format!(
                "an ACL, after it gave up on {}",
                Printable::path(&reading.rejected[0].path)
            ))
        };
        replay
            .divergence(self.survey.history(), release.replay_habits())
            .or_else(|| is_unknown.then(unknown))
    }
}

fn missing_acl(id: i64, base: Option<&SnapshotFile>, release: Release) -> Finding {
    let message = format!(
        "this snapshot is sound, but it is fuzzy and names an ACL that its table lacks, \
         so ZooKeeper {release} does not start"
    );
    let finding = Finding::new(Severity::Error, Code::ServerReplay, message);
    let finding = finding.in_file(base.map(|base| &base.path));
    finding.server_says(format!("Failed to fetch acls for {id}"))
}
