//! Adding a base, when that shortens a restore enough to pay for its upload.

use zkstore_format::Zxid;

use super::Keeper;
use crate::Error;
use crate::base::NewBase;
use crate::branch::{Branch, BranchStep};
use crate::local::Local;
use crate::ship::shared_end;

/// So bases add at most an eighth to the bytes of the logs.
const LOG_BYTES_PER_BASE_BYTE: u64 = 8;
/// Less than this is replayed in a moment.
const LEAST_LOG_BYTES: u64 = 32 << 20;
/// With the unmerged ones, a restore then stays under 200 requests.
const MOST_MERGED_LOGS: usize = 96;

impl Keeper {
    /// Returns the zxid of the base that it added.
    pub(super) fn snapshot(
        &mut self,
        branch: &Branch,
        now: i64,
        period: Option<i64>,
    ) -> Result<Option<Zxid>, Error> {
        let newest = branch.bases.last();
        let later = branch
            .steps
            .iter()
            .filter_map(BranchStep::log)
            .filter(|log| Some(log.after.zxid) >= newest.map(|base| base.zxid));
        let bytes: u64 = later.clone().map(|log| log.size).sum();
        let merged = later.clone().filter(|log| log.level > 0).count();
        let times = later.clone().filter_map(|log| log.after.time);
        // An old base is followed by another, so that it can expire. A wrong clock must not add one each time.
        let is_stale = period.zip(times.clone().min().zip(times.max())).is_some_and(
            |(period, (first, last))| {
                now.saturating_sub(first) > period / 2 && last - first >= period / 8
            },
        );
        let pays = |size: u64| {
            newest.is_none()
                || is_stale
                || bytes >= LEAST_LOG_BYTES.max(size.saturating_mul(LOG_BYTES_PER_BASE_BYTE))
                || (merged >= MOST_MERGED_LOGS && bytes >= size)
        };
        if !pays(newest.map_or(0, |base| base.size).max(self.spurned_size)) {
            return Ok(None);
        }

        // It is made where the last log begins, so a listing alone shows that history reaches it.
        let [steps @ .., BranchStep::Log { log: last, .. }] = &branch.steps[..] else {
            return Ok(None);
        };
        let local = Local::read(&self.layout, &self.archive)?;
        let zxid = shared_end(&self.archive, branch, steps, &local)?;
        let is_new =
            |&zxid: &Zxid| zxid == last.after.zxid && newest.is_none_or(|base| base.zxid < zxid);
        // The server may have purged what that state needs. A later one will do as well.
        let Some(state) = zxid.filter(is_new).and_then(|zxid| local.base_at(zxid)) else {
            return Ok(None);
        };
        let new = NewBase::of(&self.archive, state, last.timeline)?;
        if !pays(new.base.size) {
            self.spurned_size = new.base.size;
            return Ok(None);
        }
        self.spurned_size = 0;
        // Making it took a while, in which another member's keeper may have sent one.
        let catalog = self.archive.writers_catalog()?;
        if self.archive.present_branch(&catalog)?.is_none_or(|now| now.bases.last() != newest) {
            return Ok(None);
        }
        new.send().map(|()| zxid)
    }
}
