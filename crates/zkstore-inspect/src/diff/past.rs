use std::collections::BTreeMap;

use zkstore_format::Zxid;
use zkstore_history::History;
use zkstore_restore::{
    Certainty, Note, Options, Report, Restored, Selection, Source, fast_forward, with_touched,
};
use zkstore_tree::{Tree, View};

use crate::{Entry, Error, Filter, Scan};

/// The states that are to be compared.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct States {
    /// One for each source, in their order.
    pub views: Vec<View>,
    /// What came up while a state was [advanced](advance) to another.
    pub notes: Vec<Note>,
    /// Each two points of one source between which the logs do not lead. Some of their differences may
    /// not come from a transaction.
    pub unconnected: Vec<(usize, usize)>,
    /// The latest state of each base, with the place of its source.
    latest: Vec<(usize, Restored)>,
    /// The least certainty of a directory's state. Snapshots that are given by themselves are compared
    /// as files, fuzzy or not.
    pub certainty: Option<Certainty>,
}

/// The state of each source at its zxid, or with `None` at its end. Points of one source share a base,
/// so that only transactions can set them apart. `restore` is called for each base, with the nodes that
/// its tree must hold.
pub fn states_at<E: From<Error>>(
    sources: &[Source],
    zxids: &[Option<Zxid>],
    options: &Options,
    mut restore: impl FnMut(&Source, Option<Zxid>, Selection) -> Result<Restored, E>,
) -> Result<States, E> {
    let mut order = Vec::from_iter(sources.iter().zip(zxids.iter().copied()).enumerate());
    order.sort_by_key(|&(_, (_, at))| (at.is_none(), at));
    let (mut states, mut views) = (States::default(), BTreeMap::new());
    let has_logs = |source: &Source| !matches!(source, Source::Snapshot(_));
    for &(index, (source, at)) in &order {
        let earlier = states.latest.iter_mut().rfind(|(other, _)| sources[*other] == *source);
        if let Some((other, state)) = earlier.filter(|_| has_logs(source)) {
            let report = match zxids[*other] == at {
                true => Some(Report::default()),
                false => advance(&mut state.tree, source, at, options)?,
            };
            if let Some(report) = report {
                states.notes.extend_from_slice(&report.notes);
                state.report.notes.extend(report.notes);
                *other = index;
                views.insert(index, state.tree.freeze());
                continue;
            }
            states.unconnected.push((*other, index));
        }
        let last =
            order.iter().rfind(|(_, (other, _))| *other == source).and_then(|(_, (_, at))| *at);
        let state = restore(source, at, selection_between(source, at, last, options)?)?;
        views.insert(index, state.tree.freeze());
        states.latest.push((index, state));
    }
    let of_directories = states.latest.iter().filter(|(index, _)| has_logs(&sources[*index]));
    states.certainty = of_directories.map(|(_, state)| state.report.certainty()).min();
    Ok(States { views: views.into_values().collect(), ..states })
}

/// What a state must hold to be advanced from one point to a later one.
fn selection_between(
    source: &Source,
    from: Option<Zxid>,
    to: Option<Zxid>,
    options: &Options,
) -> Result<Selection, Error> {
    let Some(from) = from.filter(|_| from != to) else { return Ok(Selection::default()) };
    let history = History::new(&source.list()?, options.read_options());
    Ok(with_touched(Selection::default(), &history, from, to))
}

/// Takes a state of `source` on to a later zxid, or with `None` to the latest, by its logs alone.
///
/// Two states that are restored apart may differ in what no transaction changed, since old servers
/// wrote snapshots that replay does not reproduce. So [freeze](Tree::freeze) the earlier and
/// advance it. If the logs do not lead there, this gives `None`, and the tree must be dropped.
pub fn advance(
    tree: &mut Tree,
    source: &Source,
    to: Option<Zxid>,
    options: &Options,
) -> Result<Option<Report>, Error> {
    // A scan also asks the later snapshots what is missing, which replay does not.
    let mut is_unbroken = true;
    let between = Filter::default().zxids(Some(tree.zxid()), to);
    Scan::new(source, between, options)?.without_proofs().read(|entry| {
        is_unbroken &= !matches!(entry, Entry::Flaw(flaw) if flaw.hides_transactions());
        Ok::<_, Error>(())
    })?;
    if !is_unbroken {
        return Ok(None);
    }
    let options = options.at(to).ignore_digests(false);
    Ok(fast_forward(tree, &source.list()?, &options, &mut ()).ok())
}
