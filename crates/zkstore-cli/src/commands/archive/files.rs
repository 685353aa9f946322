//! `zkstore files URL`

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use zkstore::archive::{Format, Position, Run, Timeline};
use zkstore::format::{Limits, roughly};

use crate::args::open_archive;
use crate::failure::Exit;
use crate::output::human::{Size, counted};
use crate::output::{Clock, Output, say, shapes};

pub(crate) fn files(url: &str, limits: Limits, clock: &Clock, out: &mut Output) -> Result<Exit> {
    let archive = open_archive(url, limits)?;
    let (timelines, period, format) = (archive.timelines()?, archive.period()?, archive.format()?);
    for (index, timeline) in timelines.iter().enumerate() {
        let is_present = index + 1 == timelines.len();
        match out.json {
            true => print_json(timeline, is_present, period, format, out)?,
            false => print_text(timeline, is_present, clock, out)?,
        }
    }
    if !out.json {
        out.line(format_args!("\n{}", super::describe(format)))?;
    }
    if let Some(period) = period.filter(|_| !out.json) {
        out.line(format_args!("The archive keeps {}.", roughly(period)))?;
    }
    if !out.json && timelines.len() > 1 {
        out.line(format_args!(
            "\nTo read an older timeline, add its number to the URL, as in URL#{}.",
            timelines[0].number
        ))?;
    }
    out.flush()?;
    // A timeline has the faults of its ancestors too.
    let faults = timelines.iter().flat_map(|timeline| &timeline.faults);
    let faults = BTreeSet::from_iter(faults.map(ToString::to_string));
    faults.iter().for_each(say::error);
    Ok(if faults.is_empty() { Exit::Done } else { Exit::BadData })
}

fn print_text(
    timeline: &Timeline,
    is_present: bool,
    clock: &Clock,
    out: &mut Output,
) -> Result<()> {
    let role = if is_present { ", the present one" } else { "" };
    let fork =
        timeline.fork.map(|(parent, zxid)| format!("; it leaves timeline {parent} after {zxid}"));
    out.line(format_args!("Timeline {}{role}{}", timeline.number, fork.unwrap_or_default()))?;
    for (noun, is_snapshot) in [("snapshot", true), ("log", false)] {
        let objects = timeline.objects.iter().filter(|object| object.is_snapshot == is_snapshot);
        let (count, bytes) = (objects.clone().count(), objects.map(|object| object.size).sum());
        out.line(format_args!("  {}, {}", counted(count, noun), Size(bytes)))?;
    }
    let mark = |Position { zxid, time, .. }: Position| match time {
        Some(time) => format!("{zxid} ({})", clock.time(time)),
        None => zxid.to_string(),
    };
    for run in &timeline.runs {
        if run.follows_gap {
            out.line("  GAP: transactions are missing here")?;
        }
        out.line(format_args!("  restores from {} to {}", mark(run.first), mark(run.last)))?;
    }
    if let Some(time) = timeline.complete_until {
        out.line(format_args!("  complete until {}", clock.time(time)))?;
    }
    Ok(())
}

fn print_json(
    timeline: &Timeline,
    is_present: bool,
    period: Option<Duration>,
    format: Format,
    out: &mut Output,
) -> Result<()> {
    out.object("timeline", |line| {
        line.number("timeline", timeline.number).boolean("present", is_present);
        match timeline.fork {
            Some((parent, zxid)) => line.number("parent", parent).hex("fork", zxid.0),
            None => line.null("parent").null("fork"),
        };
        line.optional_number("complete_until", timeline.complete_until);
        line.optional_number(
            "keep_for",
            period.and_then(|period| i64::try_from(period.as_millis()).ok()),
        );
        line.number("format", format.number()).boolean("encrypted", format.is_encrypted());
    })?;
    for object in &timeline.objects {
        out.object(if object.is_snapshot { "snapshot" } else { "log" }, |line| {
            line.number("timeline", timeline.number)
                .text("file", &object.key)
                .number("size", object.size);
            line.hex(if object.is_snapshot { "zxid" } else { "after" }, object.zxid.0);
        })?;
    }
    for pair in timeline.runs.windows(2).filter(|pair| pair[1].follows_gap) {
        out.object("gap", |line| {
            let zxids = pair[0].last.zxid.next()..=pair[1].first.zxid;
            shapes::zxid_keys(line.number("timeline", timeline.number), &zxids);
        })?;
    }
    for Run { first, last, .. } in &timeline.runs {
        out.object("restorable", |line| {
            shapes::zxid_keys(line.number("timeline", timeline.number), &(first.zxid..=last.zxid));
            line.optional_number("first_time", first.time).optional_number("last_time", last.time);
        })?;
    }
    Ok(())
}
