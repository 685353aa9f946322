//! Carrying out a plan: in place, or on a copy.

use std::path::Path;

use zkstore_check::{Directory, Report, examine};
use zkstore_fs::{
    AtomicFile, Destination, Disk, Layout, Listing, NewDataDir, NoLogs, Origin, Ownership, Takeover,
};

use crate::copy::copy;
use crate::originals::Originals;
use crate::{Error, Plan, Undo};

/// A plan that has been carried out.
#[derive(Debug)]
#[non_exhaustive]
pub struct Applied {
    /// What a check of the result found.
    pub report: Report,
    /// How to go back, if files were changed in place.
    pub undo: Option<Undo>,
}

impl Plan {
    /// Repairs the directory in place, unless a server may be using it.
    ///
    /// The originals are kept in a new folder beside `version-2`. A file that is set aside is only
    /// renamed, which works on a full disk. Each change is atomic. After a crash, a new plan finishes
    /// the work.
    pub fn apply(&self, disk: &dyn Disk) -> Result<Applied, Error> {
        self.fits_in_place()?;
        self.permitted()?;
        let layout = &self.rehearsal.layout;
        let takeover = Takeover::begin(layout, self.options.server_stopped)?;
        AtomicFile::leftovers(layout)?.iter().try_for_each(|path| disk.remove_durably(path))?;
        if self.rehearsal.changes.is_empty() {
            return Ok(Applied { report: self.outcome().clone(), undo: None });
        }
        self.check_unchanged()?;
        let usual = Ownership::of_layout(layout);
        let originals = Originals::keep(disk, layout, &self.rehearsal.changes, usual)
            .map_err(|cause| Error::NoOriginals { cause })?;
        let outcome =
            self.change(disk, &takeover, &originals, usual).and_then(|()| self.verify(layout));
        let undo = originals.undo;
        match outcome {
            Ok(report) => Ok(Applied { report, undo: Some(undo) }),
            Err(cause) => {
                Err(Error::Interrupted { originals: undo.folder, cause: Box::new(cause) })
            }
        }
    }

    /// Writes the repaired directory as a new one, logs included. It appears
    /// whole or not at all, and the source stays as it is.
    pub fn write_to(&self, disk: &dyn Disk, destination: &Destination) -> Result<Applied, Error> {
        self.permitted()?;
        let Directory { layout: source, survey, epochs } = self.rehearsal.directory();
        let usual = Ownership::of_layout(source);
        let new = NewDataDir::create(disk, destination, usual)?;
        let layout = new.layout();
        let data = survey.history().listing().data_files().map(|file| file.path.clone());
        for path in data.chain(epochs.paths()) {
            let change = self.rehearsal.changes.iter().rfind(|change| change.path == path);
            let content = change.and_then(|change| change.content.as_ref()).unwrap_or(&path);
            if let Some(name) = path.file_name().filter(|_| content.exists()) {
                let target = new.folder_for(name.as_ref()).join(name);
                copy(disk, content, &target, ownership(&path, usual))?;
            }
        }
        new.copy_myid(source)?;
        self.record_origin(disk, &layout)?;
        let mut report =
            self.verify(&layout).or_else(|error| self.check_unchanged().and(Err(error)))?;
        new.publish()?;
        // The findings name files by where they were before the folder was published.
        let published = destination.layout();
        for file in report.findings.iter_mut().filter_map(|finding| finding.file.as_mut()) {
            let is_among_logs = file.starts_with(layout.log_dir());
            let folder = if is_among_logs { published.log_dir() } else { published.snapshot_dir() };
            *file = folder.join(file.file_name().unwrap_or_default());
        }
        Ok(Applied { report, undo: None })
    }

    fn check_unchanged(&self) -> Result<(), Error> {
        if self.changes.has_changed()? { Err(Error::Changed) } else { Ok(()) }
    }

    fn change(
        &self,
        disk: &dyn Disk,
        takeover: &Takeover,
        originals: &Originals,
        usual: Ownership,
    ) -> Result<(), Error> {
        for (index, change) in self.rehearsal.changes.iter().enumerate() {
            let path = &change.path;
            takeover.check_before_changing(path)?;
            match (&change.content, originals.moves.get(&index)) {
                (Some(content), _) => copy(disk, content, path, ownership(path, usual))?,
                (None, Some(kept)) => disk.move_durably(path, kept)?,
                (None, None) => disk.remove_durably(path)?,
            }
        }
        self.record_origin(disk, &self.rehearsal.layout)
    }

    fn record_origin(&self, disk: &dyn Disk, layout: &Layout) -> Result<(), Error> {
        let Listing { installed, no_logs, .. } = *self.rehearsal.survey().history().listing();
        if installed.is_some() {
            Origin::Store { has_log_dir: layout.is_split(), installed }.write(disk, layout)?;
        } else if no_logs == NoLogs::Expected {
            Origin::record_written(disk, layout)?;
        }
        Ok(())
    }

    fn verify(&self, layout: &Layout) -> Result<Report, Error> {
        let report = examine(
            &Directory::read(layout, self.options.server.read_limits())?,
            &self.options.server,
            None,
        );
        let as_planned =
            report.verdict.reaches_end && report.verdict.state == self.outcome().verdict.state;
        as_planned.then_some(report).ok_or(Error::Unverified)
    }
}

fn ownership(replaced: &Path, usual: Ownership) -> Ownership {
    if replaced.exists() { Ownership::of_file(replaced) } else { usual }
}
