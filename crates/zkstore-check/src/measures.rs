//! Figures that are worth watching before they become findings.

use zkstore_format::snapshot::NodeRecord;
use zkstore_history::{Survey, TxnId};
use zkstore_log::ClockJump;

use crate::{LogFile, age};

/// What a snapshot has of each node besides its path and value: their lengths, its ACL's id, and its stat.
const NODE_FRAME: u64 = 76;

/// The sizes and extremes that a [`check`](crate::check) met. Those of the tree are zero if no state
/// could be restored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Measures {
    /// When the last transaction was made, in milliseconds since 1970. Those that are stamped in the
    /// future do not count.
    pub last_time: Option<i64>,
    /// By how much the very last transaction is stamped in the future, if it is.
    pub clock_jump: Option<ClockJump>,
    /// The size of all values in the tree.
    pub value_bytes: u64,
    /// The size of all nodes in an uncompressed snapshot.
    pub node_bytes: u64,
    /// The largest value. It must stay below `jute.maxbuffer`, as must the next two.
    pub largest_value: u64,
    /// The longest reply to a request for a node's children, in bytes.
    pub largest_child_list: u64,
    /// The longest record that the end of a session will log, in bytes.
    pub largest_session_close: u64,
    /// The highest counter for sequential names. It ends at 2^31, and is above that once it has wrapped.
    pub highest_counter: u32,
}

impl Measures {
    pub(crate) fn of_files(survey: &Survey) -> Measures {
        let runs = survey.logs().iter().flat_map(|log| &log.runs);
        let last = runs.max_by_key(|run| run.last);
        let last = last.map(|run| TxnId { zxid: run.last, time: run.last_time });
        let clock_jump = last.and_then(age::ahead);
        let last = if clock_jump.is_some() { age::last_believable(survey) } else { last };
        Measures { last_time: last.map(|last| last.time), clock_jump, ..Measures::default() }
    }

    #[inline]
    pub(crate) fn add_node(&mut self, node: &NodeRecord<'_>) {
        let (counter, bytes) = (node.stat.cversion, node.data.map_or(0, <[u8]>::len) as u64);
        self.value_bytes += bytes;
        self.node_bytes += NODE_FRAME + node.path.len() as u64 + bytes;
        self.largest_value = self.largest_value.max(bytes);

        if counter != -1 {
            self.highest_counter = self.highest_counter.max(counter.cast_unsigned());
        }
    }

    /// A snapshot from the leader may be newer than the logs. Its newest write then gives the time.
    pub(crate) fn add_newest_write(&mut self, write: Option<TxnId>, survey: &Survey) {
        let logs_end = survey.logs().iter().filter_map(LogFile::last_zxid).max();
        let Some(write) = write.filter(|write| Some(write.zxid) > logs_end) else { return };
        self.clock_jump = age::ahead(write);
        if self.clock_jump.is_none() {
            self.last_time = Some(write.time);
        }
    }
}
