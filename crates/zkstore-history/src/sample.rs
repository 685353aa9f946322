//! The little of a snapshot that is compared with the logs, for callers that build no tree.

use foldhash::HashMap;
use zkstore_format::snapshot::NodeRecord;
use zkstore_format::{SessionId, Stat, Zxid, path};
use zkstore_fs::DataFile;
use zkstore_snapshot::{Error, Summary};

use crate::facts::visit_nodes;
use crate::{ChangeTimes, Contents, History, LastChanges};

#[derive(Default)]
pub(crate) struct Sample<'a> {
    stats: HashMap<&'a [u8], Option<Stat>>,
    sessions: Vec<SessionId>,
    around: ChangeTimes,
}

impl<'a> Sample<'a> {
    pub(crate) fn read(
        history: &History,
        snapshot: &DataFile,
        recent: Option<&'a LastChanges>,
        is_stopped: &dyn Fn() -> bool,
    ) -> Result<Option<(Summary, Sample<'a>)>, Error> {
        let changed = recent.into_iter().flat_map(LastChanges::paths);
        let paths = changed.flat_map(|changed| path::ancestors(changed).chain([changed]));
        let stats = paths.map(|path| (path, None));
        let mut sample = Sample { stats: stats.collect(), ..Sample::default() };
        let logs_end = recent.map_or(Zxid::ZERO, |recent| recent.last.zxid);
        let read =
            visit_nodes(snapshot, history.limits(), is_stopped, |node| sample.add(node, logs_end))?;
        Ok(read.map(|(summary, tables)| {
            sample.sessions = tables.sessions.iter().map(|session| session.id).collect();
            (summary, sample)
        }))
    }

    fn add(&mut self, node: &NodeRecord<'_>, logs_end: Zxid) {
        if let Some(wanted) = self.stats.get_mut(path::stored(node.path)) {
            *wanted = Some(node.stat);
        }
        self.around.add(node.path, &node.stat, logs_end);
    }
}

impl Contents for Sample<'_> {
    fn stat(&self, path: &[u8]) -> Option<Stat> {
        *self.stats.get(path)?
    }

    fn has_session(&self, session: SessionId) -> bool {
        self.sessions.contains(&session)
    }

    fn change_times(&self, _: Zxid) -> ChangeTimes {
        self.around
    }
}
