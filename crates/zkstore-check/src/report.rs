use std::cmp::Reverse;
use std::collections::BTreeMap;

use zkstore_format::Zxid;
use zkstore_tree::{Fingerprint, View};

use crate::options::Settings;
use crate::{Code, Finding, Measures, Release, Severity, server};

/// All that a [`check`](crate::check) found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// The gravest first.
    pub findings: Vec<Finding>,
    /// What they come to.
    pub verdict: Verdict,
    /// Sizes, and how near the data is to its limits.
    pub measures: Measures,
}

/// What can be restored, and what a server will do.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether a restore gives the latest state, with nothing that speaks against it.
    pub restorable: bool,
    /// Whether replay comes to the end of the logs, however certain that state is.
    pub reaches_end: bool,
    /// That state, or else the one that a best effort reaches.
    pub state: Option<State>,
    /// Whether each release that was judged starts, be it with data missing.
    pub starts: bool,
    /// What the named release does, or else what every release does, oldest first.
    pub outlooks: Vec<Outlook>,
}

/// A state in brief.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct State {
    /// Its last transaction.
    pub zxid: Zxid,
    /// How many nodes it has.
    pub nodes: usize,
    /// How many sessions are open.
    pub sessions: usize,
    /// The tree's digest.
    pub digest: u64,
    /// All of the state, for comparing it with another.
    pub fingerprint: Fingerprint,
}

/// What a range of releases does with the directory.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outlook {
    /// The first of them.
    pub from: Release,
    /// The first that does otherwise, if one is known to.
    pub before: Option<Release>,
    /// What they do.
    pub start: Start,
}

/// What a server does with the directory.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// It starts, with the right state.
    Right,
    /// It starts, but data is or may be missing or wrong.
    Wrong,
    /// It does not start, and prints this.
    Refused(String),
}

impl Report {
    /// The findings that are errors.
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Error)
    }

    /// Whether no finding is an error.
    pub fn is_healthy(&self) -> bool {
        self.errors().next().is_none()
    }

    /// Whether each release that was judged starts, and nothing speaks against the state that it serves.
    pub fn is_ready(&self, options: &crate::Options) -> bool {
        let is_right = |release| self.verdict.start_of(release) == Start::Right;
        self.verdict.starts && (self.is_healthy() || options.judged().into_iter().all(is_right))
    }

    /// What a server that [is ready](Self::is_ready) may still get wrong, since not all is known.
    pub fn cautions(&self, options: &crate::Options) -> Vec<String> {
        let Settings { storage, extended_types, .. } = options.settings;
        let caution = |found: &Finding| match found.code {
            Code::Unproven | Code::MyidWrong if found.severity == Severity::Warning => {
                Some(found.message.clone())
            }
            Code::TtlNodes if extended_types.is_none() => Some(format!(
                "{}. The server deletes them unless it has -Dzookeeper.extendedTypesEnabled=true",
                found.message
            )),
            Code::SnapshotTrailer if storage.digest.is_none() => Some(
                "a snapshot was written with digests off. The server misreads it unless it has \
                 -Dzookeeper.digest.enabled=false"
                    .into(),
            ),
            _ => None,
        };
        let mut cautions = Vec::from_iter(self.findings.iter().filter_map(caution));
        cautions.dedup();
        cautions
    }

    /// How many findings have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }

    /// Why the verdict says nothing of the data, if it does not: [`Code::OverLimit`], or
    /// [`Code::FileUnreadable`] for a file without which there is no state.
    pub fn obstruction(&self) -> Option<Code> {
        let has = |code| self.errors().any(|finding| finding.code == code).then_some(code);
        has(Code::OverLimit).or(has(Code::FileUnreadable).filter(|_| !self.verdict.restorable))
    }

    /// Each limit of a server by its name, with the share of it that the state has used. At 1 it fails.
    pub fn limits_used(&self, options: &crate::Options) -> Vec<(&'static str, f64)> {
        let (measures, max_buffer) = (&self.measures, options.buffer_limit().max(1));
        let limits = self.verdict.state.into_iter().flat_map(|state| {
            [
                ("value", measures.largest_value, max_buffer),
                ("children", measures.largest_child_list, max_buffer),
                ("session", measures.largest_session_close, max_buffer),
                ("counter", measures.highest_counter.into(), i32::MAX.cast_unsigned()),
                ("zxid", state.zxid.counter().into(), u32::MAX),
            ]
        });
        limits.map(|(name, used, limit)| (name, used as f64 / f64::from(limit))).collect()
    }

    /// Adds what a server meets before it reads any data. `find` gives that for one release.
    pub(crate) fn add_first(
        &mut self,
        options: &crate::Options,
        find: impl Fn(Release) -> Vec<Finding>,
    ) {
        let of_each = BTreeMap::from_iter(options.foretold().into_iter().map(|it| (it, find(it))));
        let start_of = |release: Release| {
            let errors =
                || of_each[&release].iter().filter(|found| found.severity == Severity::Error);
            match (
                errors().find_map(|found| found.server_error.clone()),
                self.verdict.start_of(release),
            ) {
                (Some(text), _) => Start::Refused(text),
                (None, Start::Right) if errors().next().is_some() => Start::Wrong,
                (None, start) => start,
            }
        };
        let Verdict { restorable, reaches_end, state, .. } = self.verdict;
        self.verdict =
            Verdict { reaches_end, ..Verdict::new(restorable, state, options, start_of) };
        let mut first = Vec::new();
        for finding in options.judged().iter().flat_map(|release| &of_each[release]) {
            first.extend((!first.contains(finding)).then(|| finding.clone()));
        }
        self.findings.splice(..0, first);
        self.findings.sort_by_key(|finding| Reverse(finding.severity));
    }

    /// The report for folders that cannot be listed because they are swapped or mixed up, if that
    /// is what `error` says.
    pub fn of_mixed_folders(error: &zkstore_fs::Error, options: &crate::Options) -> Option<Report> {
        let (path, text) = match error {
            zkstore_fs::Error::Swapped { log_dir, .. } => (log_dir, server::SNAPSHOTS_AMONG_LOGS),
            zkstore_fs::Error::Misplaced { file, .. } => (file, server::misplaced(file)),
            _ => return None,
        };
        let finding = Finding::new(Severity::Error, Code::DirectoriesMixed, error.to_string());
        let verdict = Verdict::new(false, None, options, |release| {
            if release.refuses_mixed_folders() { Start::Refused(text.into()) } else { Start::Wrong }
        });
        Some(Report {
            findings: vec![finding.at(path, None).server_says(text)],
            verdict,
            measures: Measures::default(),
        })
    }
}

impl Verdict {
    /// What this release does. It must be one that the verdict is about.
    pub fn start_of(&self, release: Release) -> Start {
        let outlook = self.outlooks.iter().rfind(|outlook| outlook.from <= release);
        outlook.map_or(Start::Wrong, |outlook| outlook.start.clone())
    }

    pub(crate) fn new(
        restorable: bool,
        state: Option<State>,
        options: &crate::Options,
        start_of: impl Fn(Release) -> Start,
    ) -> Verdict {
        let mut outlooks: Vec<Outlook> = Vec::new();
        for from in options.foretold() {
            let start = start_of(from);
            match outlooks.last_mut() {
                Some(last) if last.start == start => continue,
                Some(last) => last.before = Some(from),
                None => {}
            }
            outlooks.push(Outlook { from, before: None, start });
        }
        let refuses = |release| matches!(start_of(release), Start::Refused(_));
        let starts = !options.judged().into_iter().any(refuses);
        Verdict { restorable, reaches_end: restorable, state, starts, outlooks }
    }
}

impl State {
    /// The state that `view` shows.
    pub fn of(view: &View) -> State {
        State {
            zxid: view.zxid(),
            nodes: view.node_count(),
            sessions: view.session_count(),
            digest: view.digest(),
            fingerprint: view.fingerprint(),
        }
    }
}
