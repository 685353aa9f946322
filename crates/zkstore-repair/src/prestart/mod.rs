//! Making a stopped server ready to start, with nobody watching.
//!
//! A check says what is wrong, a repair what can be mended with no loss, and a compaction or a purge
//! what may be deleted. This only puts them in order.

mod moves;
mod room;
mod spare_files;

use std::cell::LazyCell;

use zkstore_check::{Code, Finding, Preflight, Report, Severity};
use zkstore_config::Scope;
use zkstore_fs::{Disk, Layout, Ownership, is_read_only};
use zkstore_restore::Source;

use crate::replacement::has_other_voter;
use crate::{Error, Plan, RepairOptions, StartOptions, Step};
use moves::Moves;
use room::{Room, existing};
use spare_files::SpareFiles;

/// Each round moves, deletes or repairs. Most rounds go to finding how much room a repair needs.
const MOST_ROUNDS: usize = 32;

type Peers<'p> = LazyCell<Vec<Source>, Box<dyn FnOnce() -> Vec<Source> + 'p>>;

/// All that a server needs before it starts. It never loses a transaction, and never empties a member.
///
/// ```
/// use zkstore_fs::RealDisk;
/// use zkstore_repair::{Preflight, Prestart, StartOptions};
///
/// # let scratch = zkstore_testkit::Scratch::of_fixture("tiny");
/// # zkstore_testkit::flip_bit(&scratch.file("log.27"), 50, 3);
/// # let zoo_cfg = scratch.path().join("zoo.cfg");
/// # std::fs::write(&zoo_cfg, format!("dataDir={}", scratch.path().display()))?;
/// let server = Preflight::read(&zoo_cfg)?;
/// let plan = Prestart::plan(&server, &StartOptions::default(), Vec::new)?;
/// let report = plan.apply(&RealDisk, |step| println!("{} {:?}", step.action, step.file))?;
/// assert!(report.verdict.starts);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(derive_more::Debug)]
pub struct Prestart<'p> {
    server: &'p Preflight,
    layout: Layout,
    options: StartOptions,
    #[debug(skip)]
    peers: Peers<'p>,
    work: Work,
}

/// What is left to do, in its order.
#[derive(Debug)]
struct Work {
    report: Report,
    spare: Option<SpareFiles>,
    moves: Moves,
    repair: Option<Plan>,
}

impl<'p> Prestart<'p> {
    /// Makes the plan, and changes nothing. It fails if the server cannot be made ready.
    ///
    /// It calls `peers` only if transactions are missing. On a healthy server it costs one check.
    pub fn plan(
        server: &'p Preflight,
        options: &StartOptions,
        peers: impl FnOnce() -> Vec<Source> + 'p,
    ) -> Result<Prestart<'p>, Error> {
        let options = options.server(options.server.configured(server.config()));
        let layout = server.config().own_layout().map_err(|error| {
            server.refusal(None, &options.server).as_ref().map_or(error.into(), Error::not_ready)
        })?;
        let mut layout = layout.before_first_start().including_misplaced();
        // After a slip in the key of a folder, the logs may well be somewhere else.
        if server.config().warnings(Scope::Folders).next().is_none() {
            layout = layout.trusting_log_dir();
        }
        if let Some(folder) = layout.folders().find(|folder| is_read_only(existing(folder))) {
            return Err(Error::ReadOnly { folder: folder.to_owned() });
        }
        let peers: Peers<'p> = LazyCell::new(Box::new(peers));
        let work = Work::find(server, &layout, &options, &peers)?;
        Ok(Prestart { server, layout, options, peers, work })
    }

    /// What it expects to do. After each kind of step it looks again, and may then do more or less.
    pub fn steps(&self) -> Vec<Step> {
        let Work { moves, spare, repair, .. } = &self.work;
        let repair = repair.iter().flat_map(Plan::steps).cloned();
        spare.iter().flat_map(SpareFiles::steps).chain(moves.steps()).chain(repair).collect()
    }

    /// What a check found before any step.
    pub fn report(&self) -> &Report {
        &self.work.report
    }

    /// Carries it out, unless a server may be using the directory, and tells `done` of each step.
    /// It returns the last check. After a crash or an error, a new plan finishes the work.
    pub fn apply(self, disk: &dyn Disk, mut done: impl FnMut(&Step)) -> Result<Report, Error> {
        let Prestart { server, layout, options, peers, mut work } = self;
        for _ in 0..MOST_ROUNDS {
            let Work { report, moves, mut spare, repair } = work;
            if moves.is_empty() && spare.is_none() && repair.is_none() {
                return Ok(report);
            }
            let ownership = Ownership::of_layout(&layout);
            layout.folders().try_for_each(|folder| ownership.create_dirs(disk, folder))?;
            if spare.is_none() && !moves.is_empty() {
                moves.apply(disk, &layout, options.server_stopped, &mut done)?;
            } else if let Some(repair) = repair.filter(|_| spare.is_none()) {
                match repair.apply(disk) {
                    Ok(_) => repair.steps().iter().for_each(&mut done),
                    Err(error) => spare = Some(room_for(error, &layout, &report, &options)?),
                }
            }
            if let Some(spare) = spare {
                let steps = spare.steps();
                spare.delete(disk, &layout, options.server_stopped)?;
                steps.iter().for_each(&mut done);
            }
            work = Work::find(server, &layout, &options, &peers)?;
        }
        Err(Error::Changed)
    }
}

impl Work {
    fn find(
        server: &Preflight,
        layout: &Layout,
        options: &StartOptions,
        peers: &Peers<'_>,
    ) -> Result<Work, Error> {
        let report = server.check(layout, &options.server)?;
        let is_new = Preflight::is_new(layout, &options.server);
        // A container writes the myid of a new volume as it starts, which is after its init containers.
        let is_awaited_myid =
            |found: &Finding| found.code == Code::MyidWrong && layout.myid().is_none();
        let is_final = |found: &&Finding| {
            if is_new { !is_awaited_myid(found) } else { found.code.is_beyond_repair() }
        };
        if let Some(finding) = report.errors().find(is_final) {
            return Err(Error::NotReady { finding: finding.clone().into() });
        }
        let moves = Moves::plan(layout)?;
        let repair = match !is_new && may_need_repair(&report, layout) {
            true => plan_repair(server, &report, layout, options, peers),
            false => Ok(None),
        };
        let (spare, repair) = match repair {
            repair if !moves.is_empty() => {
                let room = Room::of(layout, &report).after_moves(moves.pairs());
                let spare = room
                    .lack()
                    .and_then(|_| SpareFiles::choose(layout, &report, room.clone(), options).ok());
                (spare.flatten(), repair?)
            }
            // A repair is rehearsed in the temporary folder, which may be on the server's own disk.
            Err(error) => (Some(room_for(error, layout, &report, options)?), None),
            Ok(repair) => {
                match SpareFiles::choose(layout, &report, Room::of(layout, &report), options) {
                    // A compaction may spare more once the files are mended.
                    Err(Error::NoRoom { .. }) if repair.is_some() => (None, repair),
                    spare => (spare?, repair),
                }
            }
        };
        Ok(Work { report, moves, spare, repair })
    }
}

/// What to delete so that work which has failed with `error` may succeed.
fn room_for(
    error: Error,
    layout: &Layout,
    report: &Report,
    options: &StartOptions,
) -> Result<SpareFiles, Error> {
    let Some(room) = Room::of(layout, report).doubled_after(&error) else { return Err(error) };
    SpareFiles::choose(layout, report, room, options)?.ok_or(error)
}

fn may_need_repair(report: &Report, layout: &Layout) -> bool {
    let is_about_a_file = |found: &Finding| {
        let folder = found.file.as_deref().and_then(|file| file.parent());
        found.severity == Severity::Warning && layout.folders().any(|ours| Some(ours) == folder)
    };
    !report.is_healthy() || report.findings.iter().any(is_about_a_file)
}

/// The repair that loses nothing and makes the server ready. There is none if it is ready without one.
fn plan_repair(
    preflight: &Preflight,
    report: &Report,
    layout: &Layout,
    options: &StartOptions,
    peers: &Peers<'_>,
) -> Result<Option<Plan>, Error> {
    let server = options.server;
    let alone = RepairOptions::default()
        .server(server)
        .server_stopped(options.server_stopped)
        .is_data_dir(true);
    let helps = |plan: &Plan| plan.permitted().is_ok() && plan.outcome().is_ready(&server);
    let mut plan = Plan::new(layout, &alone)?;
    if !helps(&plan) && !peers.is_empty() {
        drop(plan);
        // A member gets the rest from its leader, which alone knows what was committed.
        let options = RepairOptions {
            peers: peers.to_vec(),
            fills_to_peers_end: server.is_standalone(),
            ..alone
        };
        plan = Plan::new(layout, &options)?;
    }
    match report.errors().next() {
        _ if helps(&plan) => Ok(Some(plan).filter(|plan| !plan.steps().is_empty())),
        _ if report.is_ready(&server) => Ok(None),
        Some(finding) if plan.permitted().is_err() => Err(Error::NeedsLoss {
            finding: finding.clone().into(),
            can_resync: has_other_voter(preflight, layout, options),
            has_logs: !layout.list()?.logs.is_empty(),
            refused_peers: plan.refused_peers().to_vec(),
        }),
        _ => Err(Error::not_ready(plan.outcome())),
    }
}
