//! What to say when `--at` is left out.

use std::cmp::Reverse;

use anyhow::Result;
use zkstore::restore::{Selection, Source};
use zkstore::undo::{Deletion, deletions};

use crate::args::{NodePath, StateArgs};
use crate::failure::Failure;
use crate::output::human::counted;
use crate::output::say;

const MOST_ALTERNATIVES: usize = 3;

pub(super) fn a_point(source: &Source, node: &NodePath, state: &StateArgs) -> Result<Failure> {
    let found = deletions(source, node.as_bytes(), &state.options())?;
    let clock = state.zone.clock();
    let story = |Deletion { session, nodes, first, .. }: &Deletion| {
        let (nodes, first) = (counted(*nodes, "node"), clock.mark(*first));
        format!("session {session} deleted {nodes}, starting at {first}")
    };
    let advice = match found.split_first() {
        Some((likely, others)) => {
            let mut rivals = Vec::from_iter(others.iter().filter(|other| other.rivals(likely)));
            rivals.sort_by_key(|other| Reverse(other.before));
            rivals.truncate(MOST_ALTERNATIVES);
            for other in &rivals {
                say::note(format_args!(
                    "another deletion, after {}: {}",
                    other.before,
                    story(other)
                ));
            }
            if let unnamed @ 1.. = (others.len() - rivals.len()) as u64 {
                let unnamed = counted(unnamed, "smaller or older deletion");
                say::note(format_args!(
                    "the logs also have {unnamed} there, which `zkstore log` shows"
                ));
            }
            let which = match found.iter().any(|deletion| deletion.has_top) {
                true => String::new(),
                false => format!(
                    "{node} itself was not deleted, and this is the largest deletion below it: "
                ),
            };
            format!("{which}{}; to undo that, add --at {}", story(likely), likely.before)
        }
        None => without_deletion(source, node, state)?,
    };
    Ok(Failure::usage(format!("--at must say from which point to bring {node} back"))
        .advise(advice))
}

fn without_deletion(source: &Source, node: &NodePath, state: &StateArgs) -> Result<String> {
    let tree = &state.restore(source, Selection::default().node(node.as_bytes()))?.tree;
    Ok(match node.find(tree) {
        Ok(_) => format!(
            "the logs show no deletion there, and the node exists where they end. For that state, \
             add --at {}. `zkstore history` shows earlier changes",
            tree.zxid()
        ),
        Err(missing) => format!(
            "the logs show no deletion there, and {missing}; check the path, or use a backup"
        ),
    })
}
