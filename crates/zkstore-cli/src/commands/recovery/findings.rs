//! Printing findings and verdicts.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use zkstore::Zxid;
use zkstore::check::{Code, Finding, Outlook, Report, Severity, Start};
use zkstore::format::Printable;
use zkstore::fs::Layout;

use crate::args::ServerArgs;
use crate::output::human::{TimeSpan, counted};
use crate::output::{Object, Output, shapes};

pub(super) fn print(finding: &Finding, out: &mut Output) -> Result<()> {
    let Finding { severity, code, file, offset, zxids, message, server_error, .. } = finding;
    if out.json {
        return out.object("finding", |line| {
            line.display("severity", severity).display("code", code);
            place_keys(line, file.as_deref(), *offset, zxids.as_ref());
            line.text("message", message).text("advice", code.advice());
            line.bytes("server_error", server_error.as_deref().map(str::as_bytes));
        });
    }
    match file {
        Some(file) => out.line(format_args!("{severity} [{code}] {}", place(file, *offset)))?,
        None => out.line(format_args!("{severity} [{code}]"))?,
    }
    out.line(format_args!("  {message}"))?;
    if let Some(text) = server_error {
        out.line(format_args!("  ZooKeeper: {text}"))?;
    }
    out.line(format_args!("  to do: {}\n", code.advice()))
}

/// `read` has the folders that the report is about, if they should be named.
pub(super) fn print_verdict(
    report: &Report,
    server: &ServerArgs,
    read: Option<&Layout>,
    out: &mut Output,
) -> Result<()> {
    let verdict = &report.verdict;
    let [errors, warnings, notes] =
        [Severity::Error, Severity::Warning, Severity::Note].map(|severity| report.count(severity));
    if out.json {
        return out.object("verdict", |line| {
            line.boolean("restorable", verdict.restorable);
            match verdict.state {
                Some(state) => {
                    line.hex("zxid", state.zxid.0).number("nodes", state.nodes);
                    line.number("sessions", state.sessions).hex("digest", state.digest)
                }
                None => line.null("zxid"),
            };
            line.boolean("starts", verdict.starts);
            line.objects("servers", &verdict.outlooks, outlook_keys);
            line.number("errors", errors).number("warnings", warnings).number("notes", notes);
            match report.measures.last_time {
                Some(time) => line.number("last_time", time).number("age", TimeSpan::since(time).0),
                None => line.null("last_time").null("age"),
            };
            if let Some(layout) = read {
                line.file("snapshot_dir", layout.snapshot_dir()).file("log_dir", layout.log_dir());
            }
        });
    }
    if let Some(layout) = read {
        let [snapshots, logs] = [layout.snapshot_dir(), layout.log_dir()].map(Printable::path);
        match layout.is_split() {
            true => out
                .line(format_args!("Read the snapshots in {snapshots}, and the logs in {logs}."))?,
            false => out.line(format_args!("Read the snapshots and logs in {snapshots}."))?,
        }
    }
    out.line(format_args!(
        "{}, {}, {}",
        counted(errors, "error"),
        counted(warnings, "warning"),
        counted(notes, "note")
    ))?;
    if let Some(code) = report.obstruction() {
        return out.line(match code {
            Code::OverLimit => {
                "There is no verdict, since a limit kept some of the data from being read."
            }
            _ => "There is no verdict, since some of the data could not be read.",
        });
    }
    match verdict.state {
        Some(state) if verdict.restorable => out.line(format_args!(
            "The state at {} can be restored: {}, {}.",
            state.zxid,
            counted(state.nodes, "node"),
            counted(state.sessions, "session")
        )),
        Some(state) => out.line(format_args!(
            "The latest state cannot be restored. With --best-effort, a restore reaches {}.",
            state.zxid
        )),
        None if verdict.outlooks.is_empty() => {
            out.line("This file alone gives no exact state. For a verdict, give its directory.")
        }
        None => out.line("No state can be restored."),
    }?;
    for Outlook { from, before, start, .. } in &verdict.outlooks {
        let releases = match before {
            Some(before) if *before == from.next_patch() => from.to_string(),
            Some(before) => format!("from {from} and before {before}"),
            None if server.server_version.is_some() => from.to_string(),
            None => format!("{from} and later"),
        };
        match start {
            Start::Right => out.line(format_args!("ZooKeeper {releases} will start.")),
            Start::Refused(text) => {
                out.line(format_args!("ZooKeeper {releases} will not start: {text}"))
            }
            _ => out.line(format_args!(
                "ZooKeeper {releases} will start, but data may be missing or wrong."
            )),
        }?;
    }
    Ok(())
}

fn outlook_keys(object: &mut Object<'_>, outlook: &Outlook) {
    object.display("from", outlook.from);
    match outlook.before {
        Some(before) => object.display("before", before),
        None => object.null("before"),
    };
    match &outlook.start {
        Start::Right => object.text("start", "right"),
        Start::Refused(text) => object.text("start", "refused").text("server_error", text),
        _ => object.text("start", "wrong"),
    };
}

pub(super) fn place(file: &Path, offset: Option<u64>) -> String {
    let offset = offset.map(|offset| format!(" at offset {offset}")).unwrap_or_default();
    format!("{}{offset}", Printable::path(file))
}

pub(super) fn place_keys(
    line: &mut Object<'_>,
    file: Option<&Path>,
    offset: Option<u64>,
    zxids: Option<&RangeInclusive<Zxid>>,
) {
    line.file("file", file);
    line.optional_number("offset", offset);
    if let Some(zxids) = zxids {
        shapes::zxid_keys(line, zxids);
    }
}
