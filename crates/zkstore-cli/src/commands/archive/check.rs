//! `zkstore check URL`

use std::time::Duration;

use anyhow::Result;
use zkstore::archive::{Error, Verified};
use zkstore::check::{Code, Severity, why_stale};
use zkstore::format::Limits;

use crate::args::open_archive;
use crate::failure::Exit;
use crate::metrics::{Monitor, names};
use crate::output::Output;
use crate::output::human::counted;

const BRING_BACK: &str = "run `zkstore archive` on each member, which replaces a missing object if it can. Or bring the object back from a copy of the archive. If neither works, and the latest state does not restore, run `zkstore archive --new-timeline` once";
const FILL: &str =
    "run `zkstore archive` on another member, whose files may still have those transactions";

struct ArchiveFinding<'a> {
    severity: Severity,
    code: &'static str,
    key: Option<&'a str>,
    message: String,
    advice: &'static str,
}

pub(crate) fn check(
    url: &str,
    limits: Limits,
    max_age: Option<Duration>,
    monitor: &Monitor,
    out: &mut Output,
) -> Result<Exit> {
    let verified = open_archive(url, limits)?.verify()?;
    let is_restorable = verified.faults.is_empty();
    let latest = verified.proven.last().and_then(|(_, runs)| runs.last()).filter(|_| is_restorable);
    let last_time = latest.and(verified.last_time);
    let mut findings = findings(&verified);
    findings.extend(max_age.and_then(|max_age| staleness(last_time, max_age)));
    monitor.measure(|samples| {
        samples.flag(names::RESTORABLE, is_restorable);
        samples
            .findings(&Vec::from_iter(findings.iter().map(|found| (found.code, found.severity))));
        last_time.into_iter().for_each(|time| _ = samples.last_transaction(time));
    });
    findings.iter().try_for_each(|finding| print(finding, out))?;

    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    let warnings = findings.len() - errors;
    if out.json {
        out.object("verdict", |line| {
            line.boolean("restorable", is_restorable);
            match latest {
                Some(run) => line.hex("zxid", run.last.zxid.0),
                None => line.null("zxid"),
            };
            line.number("errors", errors).number("warnings", warnings).number("notes", 0);
        })?;
    } else {
        out.line(format_args!("{}, {}", counted(errors, "error"), counted(warnings, "warning")))?;
        for (number, runs) in &verified.proven {
            let spans = Vec::from_iter(
                runs.iter().map(|run| format!("{} to {}", run.first.zxid, run.last.zxid)),
            );
            out.line(format_args!(
                "Timeline {number} restores every state from {}.",
                spans.join(", and from ")
            ))?;
        }
    }
    Ok(if errors == 0 { Exit::Done } else { Exit::BadData })
}

fn staleness(last_time: Option<i64>, max_age: Duration) -> Option<ArchiveFinding<'static>> {
    let message = why_stale(last_time, max_age)?;
    let advice = "make sure that `zkstore archive` is running on the members";
    Some(ArchiveFinding {
        severity: Severity::Error,
        code: Code::Stale.name(),
        key: None,
        message,
        advice,
    })
}

fn findings(verified: &Verified) -> Vec<ArchiveFinding<'_>> {
    let mut findings = Vec::new();
    for fault in &verified.faults {
        let (code, key, advice) = match fault {
            Error::Missing(key) => ("object-missing", Some(&**key), BRING_BACK),
            Error::Damaged(key, _) => ("object-damaged", Some(&**key), BRING_BACK),
            _ => {
                ("archive-replay", None, "run `zkstore check` on the members that fed the archive")
            }
        };
        findings.push(ArchiveFinding {
            severity: Severity::Error,
            code,
            key,
            message: fault.to_string(),
            advice,
        });
    }
    let neighbours = verified.proven.iter().flat_map(|(_, runs)| runs.windows(2));
    for pair in neighbours.filter(|pair| pair[1].follows_gap) {
        let message = format!(
            "no state between {} and {} was archived",
            pair[0].last.zxid, pair[1].first.zxid
        );
        // A timeline has the gaps of its ancestors too.
        if findings.iter().all(|known| known.message != message) {
            findings.push(ArchiveFinding {
                severity: Severity::Warning,
                code: "archive-gap",
                key: None,
                message,
                advice: FILL,
            });
        }
    }
    findings
}

fn print(
    ArchiveFinding { severity, code, key, message, advice }: &ArchiveFinding<'_>,
    out: &mut Output,
) -> Result<()> {
    if !out.json {
        return out.line(format_args!("{severity} [{code}]\n  {message}\n  to do: {advice}\n"));
    }
    out.object("finding", |line| {
        line.display("severity", severity).text("code", code).bytes("file", key.map(str::as_bytes));
        line.text("message", message).text("advice", advice);
    })
}
