//! `zkstore check URL`

use std::time::Duration;

use anyhow::Result;

use zkstore::check::{Code, Severity, why_stale};
use zkstore::format::Limits;

use crate::args::open_archive;
use crate::failure::Exit;
use crate::metrics::{Monitor, names};
use crate::output::Output;
use crate::output::human::counted;

pub(crate) fn check(
    url: &str,
    limits: Limits,
    max_age: Option<Duration>,
    monitor: &Monitor,
    out: &mut Output,
) -> Result<Exit> {
    let archive = open_archive(url, limits)?;
    let (verified, format) = (archive.verify()?, archive.format()?);
    let (is_restorable, latest) = (verified.faults.is_empty(), verified.latest());
    let last_time = latest.and(verified.last_time);
    let mut codes = Vec::new();
    let mut print = |severity, code, key: Option<&str>, message: &str, advice: &str| {
        codes.push((code, severity));
        if !out.json {
            return out.line(format_args!("{severity} [{code}]\n  {message}\n  to do: {advice}\n"));
        }
        out.object("finding", |line| {
            line.display("severity", severity).text("code", code);
            line.bytes("file", key.map(str::as_bytes))
                .text("message", message)
                .text("advice", advice);
        })
    };
    for found in verified.findings() {
        let severity = if found.is_error { Severity::Error } else { Severity::Warning };
        print(severity, found.code, found.key.as_deref(), &found.message, found.advice)?;
    }
    if let Some(message) = max_age.and_then(|max_age| why_stale(last_time, max_age)) {
        let advice = "make sure that `zkstore archive` is running on the members";
        print(Severity::Error, Code::Stale.name(), None, &message, advice)?;
    }
    monitor.measure(|samples| {
        _ = samples
            .flag(names::RESTORABLE, is_restorable)
            .findings(&codes)
            .last_transaction(last_time)
    });

    let errors = codes.iter().filter(|(_, severity)| *severity == Severity::Error).count();
    let warnings = codes.len() - errors;
    if out.json {
        out.object("verdict", |line| {
            line.boolean("restorable", is_restorable);
            line.optional_zxid("zxid", latest.map(|run| run.last.zxid));
            line.number("errors", errors).number("warnings", warnings).number("notes", 0);
            line.boolean("encrypted", format.is_encrypted());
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
        out.line(super::describe(format))?;
    }
    Ok(if errors == 0 { Exit::Done } else { Exit::BadData })
}
