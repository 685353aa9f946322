use zkstore_history::Seam;
use zkstore_restore::Restored;

use super::replay::{self, Outcome};
use super::{folder, logs, seams, snapshots, tree};
use crate::{ClockJump, Code, Directory, Finding, Measures, Options, Severity, why_stale};

/// What is wrong with the files, and with the state that was `restored` from them. It leaves out what a
/// server would do.
pub fn findings_in(
    directory: &Directory,
    restored: &Restored,
) -> Result<Vec<Finding>, zkstore_restore::Error> {
    let options = Options::default();
    let mut found =
        in_data(directory, Outcome::of(&restored.report, restored.tree.zxid()), &options);
    found.extend(tree::in_tree(restored, &directory.survey, &options, &mut Measures::default())?);
    Ok(found)
}

/// One finding for each seam, each flaw of a file, and each thing that only the restore showed.
pub(crate) fn in_data(
    directory: &Directory,
    outcome: Outcome<'_>,
    options: &Options,
) -> Vec<Finding> {
    let (survey, seams) = (&directory.survey, directory.survey.seams());
    // The snapshots before a replacement lead to what was lost, which is the opposite of being of no use.
    let is_replaced = seams.iter().any(|seam| matches!(seam, Seam::ReplacedTree(_)));
    let mut found = Vec::from_iter(directory.unreadable());
    snapshots::find(survey, outcome, is_replaced, options, &mut found);
    found.extend(seams.iter().filter_map(|seam| seams::finding(seam, directory, outcome, options)));
    logs::find(survey, options, &mut found);
    folder::find(directory, &mut found);
    replay::find(outcome, &seams, directory, &mut found);
    found
}

pub(crate) fn in_times(measures: &Measures, options: &Options) -> impl Iterator<Item = Finding> {
    let stale = options.max_age.and_then(|max_age| why_stale(measures.last_time, max_age));
    let stale = stale.map(|message| Finding::new(Severity::Error, Code::Stale, message));
    let ahead =
        |jump: ClockJump| Finding::new(Severity::Warning, Code::ClockAhead, jump.to_string());
    stale.into_iter().chain(measures.clock_jump.map(ahead))
}
