//! Making again, from the directory, what the archive should have and lacks.

use zkstore_format::Zxid;

use super::Keeper;
use crate::Error;
use crate::base::NewBase;
use crate::branch::Branch;
use crate::catalog::Catalog;
use crate::coverage::CoveredRange;
use crate::key::RunStart;
use crate::local::Local;
use crate::ship::shared_end;

impl Keeper {
    /// Returns how many it wrote.
    pub(super) fn mend_abouts(&self, catalog: &Catalog) -> Result<usize, Error> {
        let mut written = 0;
        for number in catalog.living().filter(|number| !catalog.timelines[number].has_about) {
            let remembered = self.archive.memory().forks.get(&number).copied();
            let fork = match remembered.or((number == 1).then_some(None)) {
                Some(fork) => fork,
                None => match self.archive.beginning_of(number) {
                    Err(error) if error.is_bad_object() => continue,
                    claim => claim?.fork,
                },
            };
            written += usize::from(self.archive.put_about(number, fork)?);
        }
        Ok(written)
    }

    /// The ranges of the branch, and how many objects it lacks.
    ///
    /// A listing can overlook an object that is written meanwhile. So a hole counts only if a second one has it too.
    pub(super) fn survey(&self, branch: &Branch) -> Result<(Vec<CoveredRange>, usize), Error> {
        let mut coverage = self.archive.coverage(branch)?;
        let missing = branch.missing(&coverage).len();
        if missing == 0 {
            return Ok((coverage, 0));
        }
        let again = self.archive.branch(&self.archive.catalog()?, branch.timeline)?;
        let later = self.archive.coverage(&again)?;
        coverage.retain(|covered| {
            later.iter().any(|later| (later.after, later.first) == (covered.after, covered.first))
        });
        Ok((coverage, missing.min(again.missing(&later).len())))
    }

    /// Returns how many transactions it added.
    pub(super) fn fill(
        &mut self,
        branch: &Branch,
        mut coverage: Vec<CoveredRange>,
    ) -> Result<u64, Error> {
        let place = |covered: &CoveredRange| (branch.timeline, covered.after, covered.first);
        coverage.retain(|covered| {
            branch.wants_more_before(covered) && !self.unfillable.contains(&place(covered))
        });
        if coverage.is_empty() {
            return Ok(0);
        }
        let (local, mut count) = (Local::read(&self.layout, &self.archive)?, 0);
        for covered in &coverage {
            match self.archive.fillable_from(branch, covered, &local)? {
                Some(near) => count += self.archive.fill(branch, covered, near, &local)?,
                // A directory gains no old history. But one that has not come so far yet may still get there.
                None if local.latest() > Some(covered.first) && covered.last > covered.first => {
                    self.unfillable.push(place(covered))
                }
                None => {}
            }
        }
        Ok(count)
    }

    /// Returns whether it wrote any.
    pub(super) fn mend_bases(&self, catalog: &Catalog, branch: &Branch) -> Result<bool, Error> {
        let coverage = self.archive.coverage(branch)?;
        let is_sound = |covered: &CoveredRange| covered.base == Some(covered.first);
        if coverage.iter().all(is_sound) && !branch.lacks_its_start() {
            return Ok(false);
        }
        let (local, mut has_written) = (Local::read(&self.layout, &self.archive)?, false);
        for covered in coverage.iter().filter(|covered| !is_sound(covered)) {
            has_written |= self.mend_first_base(catalog, branch, covered, &local)?
                || (covered.base.is_none() && self.add_last_base(branch, covered, &local)?);
        }
        // If the directory begins just there, so did the archive, and nothing but the start is gone.
        let zxid = branch.oldest;
        if branch.lacks_its_start() && (zxid == Zxid::ZERO || local.earliest() == Some(zxid)) {
            let start = RunStart { timeline: branch.root(), zxid, after: None, is_gap: false };
            has_written |= self.archive.put(start, Vec::new())?;
        }
        Ok(has_written)
    }

    fn mend_first_base(
        &self,
        catalog: &Catalog,
        branch: &Branch,
        covered: &CoveredRange,
        local: &Local,
    ) -> Result<bool, Error> {
        let Some(state) = local.base_at(covered.first) else { return Ok(false) };
        let timeline = branch.owner_of_base(covered);
        let new = NewBase::of(&self.archive, state, timeline)?;
        let is_ours = catalog.timelines[&timeline].accepted.iter().any(|base| base.is(&new.base))
            || self.archive.has_start_of(branch, covered, local)?;
        is_ours.then(|| new.send()).transpose().map(|sent| sent.is_some())
    }

    /// The directory no longer has the earlier states of this range, but its last can still be saved.
    fn add_last_base(
        &self,
        branch: &Branch,
        covered: &CoveredRange,
        local: &Local,
    ) -> Result<bool, Error> {
        let Some(log) = covered.last_step.log() else { return Ok(false) };
        let shared = shared_end(&self.archive, branch, &[covered.last_step], local)?;
        let state =
            shared.filter(|&zxid| zxid == covered.last).and_then(|zxid| local.base_at(zxid));
        let Some(state) = state else { return Ok(false) };
        self.archive.note_end(log)?;
        NewBase::of(&self.archive, state, log.timeline)?.send().map(|()| true)
    }
}
