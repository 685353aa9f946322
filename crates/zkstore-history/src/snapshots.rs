//! Whether a snapshot belongs with the logs, and where it ends.

use zkstore_format::Zxid;
use zkstore_fs::DataFile;
use zkstore_snapshot::{Error, Summary};

use crate::rules::judge;
use crate::sample::Sample;
use crate::{Contents, Fit, History, LastChanges};

impl History {
    /// Compares a snapshot whose `contents` are at hand with the `recent` transactions up to its name.
    /// `digest_agrees` is the caller's comparison of digests, if it could make one.
    pub fn fit(
        &self,
        summary: &Summary,
        contents: &dyn Contents,
        recent: &LastChanges,
        digest_agrees: Option<bool>,
    ) -> Fit {
        if self.listing().installed == Some(summary.zxid) {
            return Fit::Unknown;
        }
        let judge = |recent: &LastChanges| judge((summary, contents), recent, digest_agrees, self);
        match judge(recent) {
            // What was logged before a leader sent its tree may have been dropped, or undone unseen.
            Fit::Disagrees { by_digest: false, .. }
                if let Some(sent) = self.last_sent_before(recent.last.zxid) =>
            {
                judge(&recent.after(sent))
            }
            fit => fit,
        }
    }

    /// The last snapshot before `zxid`, if the logs come to it from an earlier epoch.
    fn last_sent_before(&self, zxid: Zxid) -> Option<Zxid> {
        let before = self.listing().snapshots.iter().rfind(|file| file.zxid < zxid)?.zxid;
        (self.last_up_to(before)?.last.zxid.epoch() < before.epoch()).then_some(before)
    }

    /// Reads a snapshot to its last seal, and compares it with the logs with no tree. Gives `None` if it
    /// `is_stopped` on the way.
    pub fn examine(
        &self,
        snapshot: &DataFile,
        is_stopped: &dyn Fn() -> bool,
    ) -> Result<Option<(Summary, Fit)>, Error> {
        let recent = self.last_changes(snapshot.zxid);
        let Some((summary, sample)) = Sample::read(self, snapshot, recent.as_ref(), is_stopped)?
        else {
            return Ok(None);
        };
        let compare = |(zxid, digest)| {
            let recent = self.last_up_to(zxid)?;
            Some((recent.digest_at(zxid)? == digest, recent))
        };
        let fit = match (summary.digest().and_then(compare), &recent) {
            (Some((false, at)), _) => Fit::disagrees(&at, true),
            (compared, Some(recent)) => self.fit(&summary, &sample, recent, compared.map(|_| true)),
            (Some(_), None) => Fit::Digest,
            (None, None) => Fit::Unknown,
        };
        Ok(Some((summary, fit)))
    }

    /// The zxid after which a snapshot surely holds nothing. With `None`, nothing later is known at all.
    pub fn upper_bound(&self, summary: &Summary) -> Option<Zxid> {
        let is_installed = self.listing().installed == Some(summary.zxid) && !summary.is_fuzzy();
        if summary.is_bounded() || is_installed || self.opens_directory_in_new_epoch(summary) {
            return Some(summary.reach);
        }
        // A server writes one snapshot at a time, so each ends before the next is named.
        let mut names = self.listing().snapshots.iter().map(|snapshot| snapshot.zxid);
        names
            .find(|&name| name > summary.zxid && name >= summary.reach)
            .or_else(|| self.last_logged())
    }

    /// Whether it starts an epoch and is the oldest file, as is one that was written for a rollback.
    /// A member that was sent such a snapshot under load has older files, or shows a later zxid in it.
    fn opens_directory_in_new_epoch(&self, summary: &Summary) -> bool {
        !summary.zxid.is_transaction()
            && !summary.is_fuzzy()
            && self.listing().data_files().all(|file| file.zxid >= summary.zxid)
    }

    /// Whether a sound snapshot lacks what the logs built up to `zxid`, and so cannot be the later state
    /// that it claims to be.
    pub(crate) fn lacks_history_up_to(&self, (snapshot, claim): (usize, Zxid), zxid: Zxid) -> bool {
        let (file, Some(recent)) = (&self.listing().snapshots[snapshot], self.last_changes(zxid))
        else {
            return false;
        };
        let Ok(Some((mut summary, sample))) = Sample::read(self, file, Some(&recent), &|| false)
        else {
            return false;
        };
        // A state from after `zxid` would show something of what came between its own name and that.
        let is_behind = recent.changes.leaves_ids()
            && self.named_after(file.zxid, Some(zxid)).is_some()
            && sample.change_times(zxid).latest.is_none_or(|latest| latest.zxid <= file.zxid);
        (summary.zxid, summary.reach) = (claim, claim);
        // A fuzzy one may lack the last changes, and still be of this history.
        let fit = self.fit(&summary, &sample, &recent, None);
        is_behind || (fit.is_broken() && !matches!(fit, Fit::Replaces { is_related: true, .. }))
    }
}
