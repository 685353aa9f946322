//! From the files and a restore to the findings and the verdict.

use std::cmp::Reverse;

use zkstore_format::Zxid;
use zkstore_fs::Layout;
use zkstore_restore::{Recovery, restore};

use crate::inventory::Stamp;
use crate::options::restoring;
use crate::startup::{NO_SNAPSHOT, Startup};
use crate::{
    Code, Error, Finding, Inventory, Options, Report, Severity, Start, State, Verdict, findings,
};

/// How often a check starts over because it saw errors in a directory that was changing.
const RETRIES: usize = 2;

/// Reads every file, restores the state, and says what is wrong and whether a server will start.
///
/// It changes nothing, and is safe beside a running server or a purge.
pub fn check(layout: &Layout, options: &Options) -> Result<Report, Error> {
    let mut retries = 0..RETRIES;
    loop {
        let stamp = match Stamp::of(layout) {
            Ok(stamp) => stamp,
            Err(error) => return Report::of_mixed_folders(&error, options).ok_or(error.into()),
        };
        let inventory = Inventory::read(layout, options.limits)?;
        let mut report = examine(&inventory, options);
        if report.is_healthy() || retries.next().is_none() || Stamp::of(layout)? == stamp {
            if report.verdict.restorable {
                report.findings.extend(findings::older_history(&inventory));
            }
            report.findings.extend(findings::foreign_owners(&inventory));
            report.findings.sort_by_key(|finding| Reverse(finding.severity));
            return Ok(report);
        }
    }
}

/// All of a check that can find an error.
pub(crate) fn examine(inventory: &Inventory, options: &Options) -> Report {
    let mut found = findings::in_files(inventory, options);
    let best_effort = restoring(inventory.limits).recovery(Recovery::BestEffort);
    let mut is_in_doubt = false;
    let (state, present) = match restore(&inventory.listing(), &best_effort, &mut ()) {
        Ok(restored) => {
            let report = &restored.report;
            findings::in_restore(report, inventory, &mut found);
            is_in_doubt = findings::is_in_doubt(report, inventory);
            found.extend(findings::in_tree(&restored, inventory, options));
            let base = report.base.as_ref().map_or(Zxid::ZERO, |base| base.summary.zxid);
            // Beside a live server the restore has come further than the inventory.
            let present = report.loss.is_none().then(|| inventory.leads_to(base));
            (Some(State::of(&restored.tree)), present)
        }
        Err(error) => {
            findings::in_failure(&error, inventory, &mut found);
            (None, None)
        }
    };

    // The state that a server must reach to be right.
    let in_strays = inventory.newer_strays().map(|(_, zxid)| zxid).max();
    let goal = present.filter(|_| !is_in_doubt).map(|zxid| zxid.max(in_strays.unwrap_or(zxid)));
    let startup = |release| Startup::run(inventory, release, options.max_buffer);
    for release in options.judged() {
        let startup = startup(release);
        let is_wrong = startup.outcome(goal) == Start::Wrong;
        startup.obstacles.into_iter().for_each(|obstacle| merge(obstacle, &mut found));
        if is_wrong && found.iter().all(|finding| finding.severity < Severity::Error) {
            let message =
                format!("ZooKeeper {release} starts, but skips transactions that are here");
            found.push(Finding::new(Severity::Error, Code::ServerFails, message));
        }
    }
    let verdict =
        Verdict::new(present.is_some(), state, options, |release| startup(release).outcome(goal));
    found.sort_by_key(|finding| Reverse(finding.severity));
    Report { findings: found, verdict }
}

/// Makes an error of the finding that explains why a server stops, or else adds the bare fact.
fn merge(obstacle: Finding, found: &mut Vec<Finding>) {
    let explains = |finding: &Finding| match obstacle.code {
        Code::ServerFails if obstacle.file.is_none() => {
            finding.server_error.as_deref() == Some(NO_SNAPSHOT)
        }
        Code::ServerFails if finding.file == obstacle.file => match finding.code {
            Code::StrayFile | Code::StrayNewer => true,
            Code::SnapshotDamaged | Code::SnapshotUnfinished => true,
            Code::LogMisnamed | Code::LogOverlap => false,
            _ => finding.offset == obstacle.offset,
        },
        Code::ServerFails => false,
        _ => finding.code == obstacle.code && finding.file == obstacle.file,
    };
    match found.iter_mut().find(|finding| explains(finding)) {
        // It has the first thing that a server says there.
        Some(finding) if finding.code == Code::LogDamaged && finding.server_error.is_some() => {}
        Some(finding) => {
            (finding.severity, finding.server_error) = (Severity::Error, obstacle.server_error);
        }
        None => found.push(obstacle),
    }
}
