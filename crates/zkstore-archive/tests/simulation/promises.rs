//! What must hold in every schedule. The answers come from the cluster's model, never from the archive.

use std::sync::Arc;

use parking_lot::Mutex;
use zkstore_archive::{Archive, Error, Keeper, Notice, Object, Point, Timeline};
use zkstore_format::Zxid;
use zkstore_restore::Options;
use zkstore_restore::moment_at;
use zkstore_testkit::Model;

use crate::bucket::Link;
use crate::member::State;
use crate::scheduler::{MINUTE, SECOND};
use crate::story::{PERIOD, Site, Story};
use crate::writer::{Machine, is_refused};
use zkstore_log::{Event, Readable, Record, Segment};

/// Restores the latest state now and then, while everything else goes on.
pub(crate) struct Reader(Arc<Mutex<Vec<Result<Model, Error>>>>);

impl Reader {
    pub(crate) fn start(story: &Story) -> Reader {
        let (link, scheduler) =
            (Link::new(&story.bucket, "reader".into(), false), Arc::clone(&story.scheduler));
        let (archive, found) = (story.open(link, None), Arc::new(Mutex::new(Vec::new())));
        let reader = Reader(Arc::clone(&found));
        story.scheduler.spawn(move || {
            for _ in 0..3 {
                scheduler.sleep_up_to(3 * MINUTE);
                let state = restore(&archive, Point::End);
                scheduler.trace(format_args!(
                    "  the reader gets {:?}",
                    state.as_ref().map(|state| state.zxid)
                ));
                found.lock().push(state);
            }
        });
        reader
    }
}

fn restore(archive: &Archive, point: Point) -> Result<Model, Error> {
    let options = Options::default();
    let source = archive.fetch(point, point)?.whole()?;
    let zxid = match point {
        Point::Zxid(zxid) => Some(zxid),
        Point::Time(time) => {
            let moment = moment_at(&source, time, &options);
            Some(moment.map_err(|error| Error::NotThere(error.to_string()))?.last.zxid)
        }
        _ => None,
    };
    match source.restore(&options.at(zxid)) {
        Err(error) if error.to_string().ends_with("an outage") => {
            Err(Error::Unavailable(error.to_string()))
        }
        restored => Ok(Model::of(&restored?.tree.freeze())),
    }
}

fn has(timeline: &Timeline, zxid: Zxid) -> bool {
    timeline.runs.iter().any(|run| (run.first.zxid..=run.last.zxid).contains(&zxid))
}

impl Story {
    fn open(&self, link: Arc<Link>, timeline: Option<u32>) -> Archive {
        Archive::on(
            link,
            "archive",
            Some(Machine::new(&self.scheduler)),
            &self.bucket.settings,
            timeline,
        )
    }

    /// The world stands still while this is read.
    fn archive(&self, timeline: Option<u32>) -> Archive {
        self.open(Link::new(&self.bucket, "judge".into(), true), timeline)
    }

    /// The cluster whose writers were the first to be accepted.
    fn owner(&self) -> Option<&Site> {
        let is_accepted = |site: &&Site| !site.reports.lock().confirmed.is_empty();
        self.sites.iter().find(is_accepted)
    }

    fn is_in_period(&self, state: &State, now: i64) -> bool {
        self.options.keep_for.is_none() || state.time >= now - PERIOD
    }

    fn is_lone_writer_refused(&self) -> bool {
        self.left_alone
            .is_some_and(|member| is_refused(&self.sites[0].cluster.members[member].layout()))
    }

    /// These hold at any instant.
    pub(crate) fn check_safety(&self) {
        self.scheduler.trace(format_args!("the judge looks"));
        let Some(owner) = self.owner() else { return };
        let timelines = self.archive(None).timelines().unwrap();
        timelines.iter().for_each(|timeline| self.check_one_history(owner, timeline));
        self.check_reports(owner, &timelines);
        self.check_overview(owner, &timelines);
    }

    /// Two clusters never share a timeline, and a stranger never gets one.
    fn check_one_history(&self, owner: &Site, timeline: &Timeline) {
        let archive = self.archive(Some(timeline.number));
        let fetched = archive.fetch_logs(Point::Start, Point::End).unwrap();
        let mut previous = None::<Zxid>;
        for log in fetched.source.list().unwrap().logs {
            previous = previous.filter(|_| log.remote().unwrap().follows().is_some());
            let mut records = Vec::new();
            for event in Segment::open(&log, &Default::default()).unwrap() {
                let Event::Records(block) = event.unwrap() else { continue };
                let bytes = |record: Record<'_>| {
                    block.between(record.offset..record.end_offset()).as_bytes().to_vec()
                };
                records.extend(block.records().map(|record| (record.zxid(), bytes(record))));
            }
            for (zxid, record) in records {
                let state = owner.cluster.states.get(&zxid).filter(|state| state.record == record);
                let state =
                    state.unwrap_or_else(|| panic!("another cluster's transaction: {zxid}"));
                let is_joined = |previous: &Zxid| {
                    timeline
                        .runs
                        .iter()
                        .any(|run| run.first.zxid <= *previous && zxid <= run.last.zxid)
                };
                let skipped =
                    previous.replace(zxid).filter(is_joined).filter(|&zxid| zxid != state.previous);
                assert!(skipped.is_none(), "a wrong history: {zxid} after {skipped:?}");
            }
        }
    }

    /// Whatever a writer reported as shipped restores exactly, until it expires.
    fn check_reports(&self, owner: &Site, timelines: &[Timeline]) {
        for site in &self.sites {
            let confirmed = site.reports.lock().confirmed.clone();
            let sample = self.scheduler.below(confirmed.len().max(1));
            for (index, reported) in confirmed.iter().enumerate() {
                let state = &site.cluster.states[&reported.zxid];
                let is_owners = owner
                    .cluster
                    .states
                    .get(&reported.zxid)
                    .is_some_and(|own| own.model == state.model);
                assert!(is_owners, "a second cluster was accepted: {reported:?}");
                if self.has_lost_objects || !self.is_in_period(state, self.scheduler.now()) {
                    continue;
                }
                let timeline =
                    timelines.iter().find(|timeline| timeline.number == reported.timeline);
                assert!(
                    timeline.is_some_and(|timeline| has(timeline, reported.zxid)),
                    "shipped, and gone: {reported:?}"
                );
                if index == sample || index + 1 == confirmed.len() {
                    let found =
                        restore(&self.archive(Some(reported.timeline)), Point::Zxid(reported.zxid));
                    assert!(
                        found.as_ref().ok() == Some(&state.model),
                        "shipped, and not restored: {reported:?}: {:?}",
                        found.err()
                    );
                }
            }
        }
    }

    /// `files` and `check` say just what a restore then does.
    fn check_overview(&self, owner: &Site, timelines: &[Timeline]) {
        let (archive, present) = (self.archive(None), timelines.last().unwrap());
        let faults = Vec::from_iter(timelines.iter().flat_map(|timeline| &timeline.faults));
        assert!(
            faults.is_empty() || self.has_lost_objects,
            "a fault of its own making: {faults:?}"
        );
        let checked = archive.verify().unwrap().faults;
        assert_eq!(
            checked.is_empty(),
            faults.is_empty(),
            "check and files differ: {checked:?}, {faults:?}"
        );

        let latest = restore(&archive, Point::End);
        assert_eq!(
            latest.is_ok(),
            present.has_latest,
            "files is wrong about the end: {:?}",
            latest.err()
        );
        if let Ok(latest) = latest {
            assert_eq!(
                latest.zxid,
                present.runs.last().unwrap().last.zxid,
                "files is wrong about the end"
            );
            assert!(
                latest == owner.cluster.states[&latest.zxid].model,
                "a wrong latest state: {}",
                latest.zxid
            );
        }
        // Of a history that the archive has not taken yet, it says nothing.
        let newest = present.runs.last().map(|run| run.last.zxid);
        let committed = &owner.cluster.committed;
        if !committed.iter().any(|state| Some(state.zxid()) == newest) {
            return;
        }
        for _ in 0..3 {
            let state = &committed[self.scheduler.below(committed.len())];
            // `files` lists a snapshot whose logs are lost, but not as a run.
            let is_snapshot = |object: &Object| object.is_snapshot && object.zxid == state.zxid();
            let is_lone = self.has_lost_objects
                && timelines.iter().flat_map(|timeline| &timeline.objects).any(is_snapshot);
            if !state.record.is_empty() && !is_lone {
                let (zxid, found) = (state.zxid(), restore(&archive, Point::Zxid(state.zxid())));
                assert_eq!(
                    found.is_ok(),
                    has(present, zxid),
                    "files is wrong about a state: {zxid}: {:?}",
                    found.err()
                );
                assert!(
                    found.ok().is_none_or(|found| found == state.model),
                    "a wrong state: {zxid}"
                );
            }
        }
    }

    /// These hold once the trouble has been over for a while.
    pub(crate) fn check_progress(&self, reader: &Reader) {
        let Some(owner) = self.owner() else {
            return assert!(self.is_lone_writer_refused(), "no cluster was accepted");
        };
        for found in reader.0.lock().iter() {
            match found {
                Ok(model) => assert!(
                    owner
                        .cluster
                        .states
                        .get(&model.zxid)
                        .is_some_and(|state| state.model == *model),
                    "the reader got a wrong state: {}",
                    model.zxid
                ),
                Err(Error::Unavailable(_) | Error::NotAnArchive(_)) => {}
                Err(error) => assert!(self.has_lost_objects, "the reader failed: {error}"),
            }
        }
        let (archive, reports) = (self.archive(None), owner.reports.lock());
        let timelines = archive.timelines().unwrap();
        let (present, last) = (timelines.last().unwrap(), owner.cluster.last());
        let is_at_end = present.has_latest && has(present, last.zxid());

        // If nothing but a lost base ties a directory to the archive, its writers rightly ask for help.
        assert!(
            is_at_end
                || self.is_lone_writer_refused()
                || (self.has_lost_objects && !reports.errors.is_empty()),
            "the archive stays behind: {:?}",
            present.runs
        );
        if !self.has_lost_objects {
            assert!(reports.errors.is_empty(), "a healthy writer failed: {}", reports.errors[0]);
            let is_expected = |notice: &&Notice| match notice {
                Notice::ClockWentBack(_) => self.has_wrong_clock,
                Notice::Gap { .. } | Notice::LongerPeriodHolds(_) | Notice::InDoubt(_) => true,
                notice => !notice.is_warning(),
            };
            let warning = reports.notices.iter().find(|notice| !is_expected(notice));
            assert!(warning.is_none(), "a false warning: {warning:?}");
            let contents = self.bucket.contents();
            let claims = contents
                .objects
                .iter()
                .filter(|(key, _)| key.ends_with("/first") && !key.starts_with("00000001"));
            let asked =
                claims.filter(|(_, (bytes, _))| bytes.windows(7).any(|word| word == b"\nasked\n"));
            assert!(asked.count() <= self.rollbacks, "one rollback made two timelines");
        }
        if is_at_end {
            self.check_period(
                owner,
                present,
                reports.confirmed.iter().map(|state| state.zxid).min(),
            );
            self.check_times(owner, present);
            self.check_metrics(owner);
        }
        for other in self.sites.iter().filter(|site| !std::ptr::eq(*site, owner)) {
            let reports = other.reports.lock();
            assert!(
                !reports.errors.is_empty()
                    || reports.was_left_behind
                    || reports.notices.iter().any(|notice| matches!(notice, Notice::Older(_))),
                "the second cluster is not told"
            );
        }
    }

    /// Every moment of the period restores, or lies in a gap that no member can fill.
    fn check_period(&self, owner: &Site, present: &Timeline, first_shipped: Option<Zxid>) {
        let committed = &owner.cluster.committed;
        for pair in committed.windows(2).filter(|pair| !pair[0].record.is_empty()) {
            let zxid = pair[0].zxid();
            // An idle cluster's period ends with its last transaction.
            if has(present, zxid) || !self.is_in_period(&pair[1], owner.cluster.last().time) {
                continue;
            }
            let Some(before) = present.runs.iter().rfind(|run| run.last.zxid < zxid) else {
                let was_shipped = first_shipped <= Some(zxid) && self.rollbacks == 0;
                assert!(!was_shipped || self.has_lost_objects, "it has expired too early: {zxid}");
                continue;
            };
            let after =
                present.runs.iter().find(|run| run.first.zxid > zxid).map(|run| run.first.zxid);
            let is_committed = |zxid: Zxid| committed.iter().any(|state| state.zxid() == zxid);
            let can_fill = is_committed(before.last.zxid)
                && after.is_none_or(is_committed)
                && owner.cluster.members.iter().enumerate().any(|(index, member)| {
                    member.whole_from < before.last.zxid
                        && self.left_alone.is_none_or(|alone| alone == index)
                });
            assert!(!can_fill, "a gap that a member can fill: {zxid}");
        }
    }

    /// A time that was stamped rightly gives its state, whatever a clock did before or after.
    fn check_times(&self, owner: &Site, present: &Timeline) {
        if self.has_lost_objects || present.runs.len() > 1 {
            return;
        }
        let logged =
            Vec::from_iter(owner.cluster.committed.iter().filter(|state| !state.record.is_empty()));
        let is_plain = |pair: &&[&Arc<State>]| {
            pair.iter().all(|state| {
                state.timestamp == state.time
                    && has(present, state.zxid())
                    && has(present, state.previous)
            }) && pair[0].time < pair[1].time
        };
        let pairs = self.scheduler.rng().choose_multiple(logged.windows(2).filter(is_plain), 3);
        for state in pairs.into_iter().map(|pair| pair[0]) {
            let found = restore(&self.archive(None), Point::Time(state.time));
            let zxids = (state.zxid(), found.as_ref().map(|found| found.zxid));
            assert!(found.as_ref().ok() == Some(&state.model), "a time is not restored: {zxids:?}");
        }
    }

    fn check_metrics(&self, owner: &Site) {
        let mut keeper =
            Keeper::new(&self.archive(None), owner.cluster.members[0].layout(), self.options);
        let outcome = keeper.tidy(zkstore_archive::Host::now(&*Machine::new(&self.scheduler)));
        let timelines = self.archive(None).timelines().unwrap();
        let summary = |timeline: &Timeline| {
            (timeline.has_latest, timeline.runs.clone(), timeline.faults.len())
        };
        assert_eq!(
            keeper.present().map(summary),
            timelines.last().map(summary),
            "the metrics are wrong: {outcome:?}"
        );
    }

    /// A drill passes while the writers work, though the cluster is idle, and fails once they have stopped.
    pub(crate) fn check_drill(&mut self) {
        let drill =
            |story: &Story| restore(&story.archive(None), Point::Time(story.scheduler.now())).err();
        let has_ended = |error: &Option<Error>| matches!(error, Some(Error::Ended { .. }));
        let is_lone_clock_wrong =
            self.has_wrong_clock && (self.sites.len() > 1 || self.left_alone.is_some());
        assert!(
            !has_ended(&drill(self))
                || self.has_lost_objects
                || is_lone_clock_wrong
                || self.is_lone_writer_refused(),
            "a living archive counts as dead"
        );
        self.stop_writers();
        self.scheduler.sleep(SECOND);
        self.sites.iter_mut().for_each(Site::write);
        self.scheduler.sleep(25 * MINUTE);
        let error = drill(self);
        assert!(
            has_ended(&error)
                || ((self.has_lost_objects || self.has_wrong_clock || self.owner().is_none())
                    && error.is_some()),
            "a dead archive passes a drill: {error:?}"
        );
    }
}
