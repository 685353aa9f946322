//! Printing a repair's steps, and what it loses.

use std::collections::BTreeSet;

use anyhow::Result;
use zkstore::format::{Printable, zxid_range};
use zkstore::repair::{Loss, Plan, Step};

use super::findings::{place, place_keys};
use crate::output::human::counted;
use crate::output::{Clock, Output, shapes};

/// People are shown this many lost transactions, and this many paths. JSON has them all.
const MOST_SHOWN: usize = 200;

pub(super) fn print(plan: &Plan, clock: &Clock, out: &mut Output) -> Result<()> {
    for (number, step) in (1..).zip(plan.steps()) {
        print_step("step", &format!("{number}."), step, out)?;
    }
    for step in plan.unproven() {
        print_step("unproven", "Only with --trust-checksum:", step, out)?;
    }
    match plan.loss() {
        Some(loss) if out.json => loss_lines(loss, out),
        Some(loss) => print_loss(loss, clock, out),
        None if out.json || plan.steps().is_empty() => Ok(()),
        None if plan.newer_strays().next().is_some() => Ok(()),
        None if plan.has_open_end() => {
            out.line("\nNo transaction that this directory shows is lost.")
        }
        None => out.line("\nNo transaction is lost."),
    }
}

pub(super) fn print_step(kind: &str, label: &str, step: &Step, out: &mut Output) -> Result<()> {
    if out.json {
        return out.object(kind, |line| {
            line.display("action", step.action);
            place_keys(line, Some(&step.file), step.offset, step.zxids.as_ref());
            line.text("message", &step.message);
            line.bytes("caveat", step.caveat.as_deref().map(str::as_bytes));
        });
    }
    out.line(format_args!("{label} {} {}", step.action, place(&step.file, step.offset)))?;
    out.line(format_args!("   {}", step.message))?;
    step.caveat.iter().try_for_each(|caveat| out.line(format_args!("   but {caveat}")))
}

fn loss_lines(loss: &Loss, out: &mut Output) -> Result<()> {
    out.object("loss", |line| {
        line.hex("kept", loss.kept.0).hex("last_known", loss.last_known.0);
        line.number("transactions", loss.transactions.len());
        line.objects("unreadable", &loss.unreadable, shapes::zxid_keys);
        line.boolean("extent_known", loss.is_extent_known);
        line.boolean("true_state", loss.is_true_state).text("message", &loss.cause);
    })?;
    loss.transactions.iter().try_for_each(|txn| {
        out.object("lost", |line| {
            line.hex("zxid", txn.zxid.0).number("time", txn.time).display("type", txn.code);
            line.objects("nodes", &txn.paths, |node, path| {
                node.bytes("path", Some(path));
            });
        })
    })
}

fn print_loss(loss: &Loss, clock: &Clock, out: &mut Output) -> Result<()> {
    let Loss { kept, cause, .. } = loss;
    if loss.is_extent_known {
        out.line(format_args!(
            "\nEvery transaction after {kept} is lost, because of this: {cause}"
        ))?;
    } else {
        out.line(format_args!("\nThis is a loss of unknown extent, because of this: {cause}"))?;
        out.line(format_args!("What is kept ends at {kept}."))?;
    }
    if !loss.is_true_state {
        out.line(match loss.is_extent_known {
            true => "What is left is incomplete: the server never had exactly that state.",
            false => "What is left may be incomplete: a state that the server never had.",
        })?;
    }
    for zxids in &loss.unreadable {
        out.line(format_args!(
            "  {}: unreadable or missing, so the paths are unknown",
            zxid_range(zxids)
        ))?;
    }
    let lost = loss.transactions.iter().map(|txn| {
        let paths: String = txn.paths.iter().map(|path| format!(" {}", Printable(path))).collect();
        format!("{} {} {}{paths}", txn.zxid, clock.time(txn.time), txn.code)
    });
    list("It loses", "readable transaction", lost, out)?;
    let paths = BTreeSet::from_iter(loss.transactions.iter().flat_map(|txn| &txn.paths));
    list(
        "It loses changes to",
        "path",
        paths.into_iter().map(|path| Printable(path).to_string()),
        out,
    )
}

fn list(
    what: &str,
    noun: &str,
    items: impl ExactSizeIterator<Item = String>,
    out: &mut Output,
) -> Result<()> {
    let count = items.len();
    if count > 0 {
        out.line(format_args!("{what} {}:", counted(count, noun)))?;
    }
    items.take(MOST_SHOWN).try_for_each(|item| out.line(format_args!("  {item}")))?;
    if count > MOST_SHOWN {
        out.line(format_args!("  and {} more, which --json lists", count - MOST_SHOWN))?;
    }
    Ok(())
}
