//! Leaving parts of the tree out.

use std::ops::ControlFlow;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use clap::Args;
use globset::{Candidate, Glob};
use zkstore::format::{Printable, path};
use zkstore::log::millis_since_1970;
use zkstore::restore::Selection;
use zkstore::restore::rewrite::{Pruned, Rewrite};
use zkstore::tree::View;

use crate::args::{NodePath, duration, glob};
use crate::failure::Failure;
use crate::output::human::{Size, counted};
use crate::output::{Object, Output, say};

#[derive(Debug, Args)]
pub(super) struct ChangeArgs {
    /// Leave out the sessions and their ephemerals
    #[arg(long, requires = "target")]
    drop_sessions: bool,

    /// Leave out this subtree (may be repeated)
    #[arg(long, value_name = "PATH", requires = "target")]
    exclude: Vec<NodePath>,

    /// Leave out the subtrees that match: '/queue/*' keeps /queue and its counter (may be repeated)
    #[arg(long, value_name = "GLOB", requires = "target", value_parser = glob)]
    prune: Vec<Glob>,

    /// Prune only the subtrees in which nothing was created or set in the last DURATION, such as 7d
    #[arg(long, value_name = "DURATION", requires = "prune", value_parser = duration::parse)]
    older_than: Option<Duration>,
}

/// What each `--prune` did.
pub(super) type Removals = Vec<(Glob, Pruned)>;

impl ChangeArgs {
    pub(super) fn check(&self) -> Result<(), Failure> {
        match self.exclude.iter().find(|excluded| path::is_builtin(excluded.as_bytes())) {
            Some(vital) => {
                Err(Failure::usage(format!("cannot exclude {vital}: a server needs that node")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn selection(&self) -> Selection {
        let tops =
            self.exclude.iter().map(NodePath::as_bytes).fold(Selection::default(), Selection::node);
        if self.drop_sessions { tops.ephemerals() } else { tops }
    }

    /// It refuses a path or glob that finds nothing, since that is most likely a typing error.
    pub(super) fn make(&self, rewrite: &mut Rewrite<'_>) -> Result<Removals> {
        let tree = rewrite.tree();
        let found = self.exclude.iter().try_for_each(|excluded| excluded.find(tree).map(drop));
        found.map_err(|missing| missing.advise("correct --exclude; nothing was written"))?;

        // An earlier glob may take all that a later one matches.
        let before = (self.prune.len() > 1).then(|| tree.freeze());
        let older_than = self.older_than.map(|age| {
            millis_since_1970(SystemTime::now()).saturating_sub_unsigned(age.as_millis() as u64)
        });
        let prune = |glob: &Glob| Ok((glob.clone(), rewrite.prune(matcher(glob), older_than)?));
        let pruned = self.prune.iter().map(prune).collect::<Result<Removals>>()?;
        for (glob, _) in pruned.iter().filter(|(_, it)| *it == Pruned::default()) {
            if !before.as_ref().map_or(Ok(false), |before| matches_any(glob, before))? {
                let message = format!("{} matches no node that can be left out", shown(glob));
                let advice = "nothing was written. A glob must match whole paths, and * matches within one level";
                return Err(Failure::bad_data(message).advise(advice).into());
            }
        }
        for (glob, _) in pruned.iter().filter(|(_, it)| it.subtrees == 0 && it.too_young > 0) {
            say::warning(format_args!(
                "nothing was pruned for {}, because every match has writes within --older-than",
                shown(glob)
            ));
        }
        rewrite.exclude(&Vec::from_iter(self.exclude.iter().map(NodePath::as_bytes)))?;
        if self.drop_sessions {
            rewrite.drop_sessions()?;
        }
        Ok(pruned)
    }
}

pub(super) fn add_keys(removals: &Removals, line: &mut Object<'_>) {
    line.objects("pruned", removals, |object, (glob, pruned)| {
        object.text("glob", glob.glob()).number("subtrees", pruned.subtrees);
        object.number("nodes", pruned.nodes).number("bytes", pruned.bytes);
        object.number("too_young", pruned.too_young);
    });
}

pub(super) fn print(removals: &Removals, out: &mut Output) -> Result<()> {
    for (glob, Pruned { subtrees, nodes, bytes, too_young, .. }) in removals {
        let (subtrees, nodes) = (counted(*subtrees, "subtree"), counted(*nodes, "node"));
        let (glob, size) = (shown(glob), Size(*bytes));
        out.line(format_args!("Pruned {glob}: {subtrees}, with {nodes} and {size} of values"))?;
        if *too_young > 0 {
            out.line(format_args!(
                "  kept {}, because of writes within --older-than",
                counted(*too_young, "subtree")
            ))?;
        }
    }
    Ok(())
}

fn matcher(glob: &Glob) -> impl Fn(&[u8]) -> bool {
    // Most paths fail on the text before the first special character, which is far quicker to compare.
    let start = glob.glob().split(['*', '?', '[', '{', '\\']).next().unwrap_or_default();
    let (start, matcher) = (start.trim_end_matches('/').to_owned(), glob.compile_matcher());
    move |path| {
        path.starts_with(start.as_bytes())
            && matcher.is_match_candidate(&Candidate::from_bytes(path))
    }
}

/// It stops at the first match.
fn matches_any(glob: &Glob, view: &View) -> Result<bool> {
    let (matches, mut found) = (matcher(glob), false);
    let visited = view.for_each_record(|node| {
        found = matches(node.path) && !path::is_builtin(node.path);
        if found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    visited.map(|()| found).map_err(anyhow::Error::from_boxed)
}

fn shown(glob: &Glob) -> Printable<'_> {
    Printable(glob.glob().as_bytes())
}
