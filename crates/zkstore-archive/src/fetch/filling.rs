//! Downloading the steps of a stretch, and writing them as a server's files.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use zkstore_format::{FileHeader, FileName, Zxid, frame};
use zkstore_fs::{Layout, Origin, RealDisk};

use super::{Fetched, ZxidRange};
use crate::branch::{Branch, BranchStep};
use crate::key::{Base, Parcel, RunStart};
use crate::storage::create_private_folder;
use crate::{Archive, Error};

impl Archive {
    pub(crate) fn fetch_stretch(
        &self,
        branch: &Branch,
        stretch: ZxidRange,
        into: &Path,
    ) -> Result<Fetched, Error> {
        let layout = Layout::new(into, None);
        let folder = layout.snapshot_dir().to_owned();
        create_private_folder(&folder).map_err(Error::io("create", &folder))?;
        let fetched = Fetched {
            layout,
            timeline: branch.timeline,
            faults: Vec::new(),
            skipped: Vec::new(),
            left_behind: Vec::new(),
            gaps: Vec::new(),
        };
        let mut filling =
            Filling { archive: self, branch, stretch, folder, fetched, reached: None, log: None };

        let from = if stretch.has_states { filling.first_base()? } else { stretch.from };
        let wants_first = stretch.has_first && from >= stretch.from;
        let steps = branch.steps_after(if wants_first { from.previous() } else { from });
        let wanted = steps.partition_point(|step| step.position().zxid <= stretch.until.max(from));
        for step in &steps[..wanted] {
            match step {
                BranchStep::Parcel { parcel, until } => filling.add_parcel(parcel, *until)?,
                BranchStep::Start(start) => filling.start_again(start)?,
            }
        }
        // If it has ended early, only the next step can tell whether an object is missing.
        if let Some((reached, _)) = filling.reached.filter(|&(reached, _)| reached < stretch.until)
        {
            match steps.get(wanted) {
                Some(BranchStep::Parcel { parcel, .. }) => filling.go_on_from(parcel.after.zxid)?,
                Some(BranchStep::Start(start)) => filling.go_on_to(start)?,
                None => filling.fetched.faults.extend(branch.missing_end(reached)),
            }
        }
        filling.end_log()?;
        // The logs before a rollback lead to another tree, and a restore must know that this is meant.
        let is_fetched =
            |zxid: &Zxid| stretch.has_states && (from..=stretch.until.max(from)).contains(zxid);
        let mut resumed =
            branch.starts().filter(|start| start.after.is_some()).map(|start| start.zxid);
        if let Some(zxid) = resumed.rfind(is_fetched) {
            let origin = Origin::Store { has_log_dir: false, installed: Some(zxid) };
            origin.write(&RealDisk, &filling.fetched.layout)?;
        }
        Ok(filling.fetched)
    }
}

struct Filling<'a> {
    archive: &'a Archive,
    branch: &'a Branch,
    stretch: ZxidRange,
    folder: PathBuf,
    fetched: Fetched,
    /// History is whole up to here, and this timeline brought it there. `None` at first, and after a fault.
    reached: Option<(Zxid, u32)>,
    log: Option<OpenLog>,
}

/// All transactions with no gap between them go into one log, since a reader trusts a change of epoch inside one.
struct OpenLog {
    path: PathBuf,
    file: BufWriter<File>,
    len: u64,
    last: Zxid,
}

impl Filling<'_> {
    /// Downloads the newest sound base that the stretch can start from, and returns its zxid.
    fn first_base(&mut self) -> Result<Zxid, Error> {
        let (bases, from) = (&self.branch.bases, self.branch.oldest.max(self.stretch.from));
        for base in bases.iter().rev().filter(|base| base.zxid <= from) {
            match self.archive.download(base, &self.folder) {
                Ok(_) => {
                    self.reached = Some((base.zxid, base.timeline));
                    return Ok(base.zxid);
                }
                Err(error) if error.is_bad_object() => self.fetched.skipped.push(error),
                Err(error) => return Err(error),
            }
        }
        let missing = Base::missing(self.branch.root(), self.branch.oldest);
        self.fetched.faults.push(self.fetched.skipped.pop().unwrap_or(missing));
        Ok(from)
    }

    fn start_again(&mut self, start: &RunStart) -> Result<(), Error> {
        let is_own_base = |&(zxid, timeline): &(Zxid, u32)| {
            zxid > start.zxid || (zxid == start.zxid && timeline >= start.timeline)
        };
        if self.reached.as_ref().is_some_and(is_own_base) {
            return Ok(());
        }
        self.go_on_to(start)?;
        self.end_log()?;
        self.reached = Some((start.zxid, start.timeline));
        if !self.stretch.has_states {
            return Ok(());
        }
        let mut fault = Base::missing(start.timeline, start.zxid);
        for base in self
            .branch
            .bases
            .iter()
            .filter(|base| (base.zxid, base.timeline) == (start.zxid, start.timeline))
        {
            match self.archive.download(base, &self.folder) {
                Ok(_) => return Ok(()),
                Err(error) if error.is_bad_object() => fault = error,
                Err(error) => return Err(error),
            }
        }
        self.fetched.skipped.retain(|skipped| skipped.to_string() != fault.to_string());
        self.fetched.faults.push(fault);
        Ok(())
    }

    /// Notes what is missing before a start.
    fn go_on_to(&mut self, start: &RunStart) -> Result<(), Error> {
        let before = self.reached.filter(|_| start.is_gap && start.zxid > self.stretch.from);
        self.fetched.gaps.extend(before.map(|(reached, _)| (reached, start.zxid)));
        self.go_on_from(start.after.unwrap_or_default())
    }

    /// Notes a hole before `zxid`.
    fn go_on_from(&mut self, zxid: Zxid) -> Result<(), Error> {
        if let Some((reached, _)) = self.reached.filter(|&(reached, _)| reached < zxid) {
            self.fetched.faults.push(self.branch.missing_after(reached));
            self.end_log()?;
        }
        Ok(())
    }

    fn add_parcel(&mut self, parcel: &Parcel, until: Zxid) -> Result<(), Error> {
        self.go_on_from(parcel.after.zxid)?;
        let (sound_len, mut record) = (self.log.as_ref().map_or(0, |log| log.len), Vec::new());
        let (log, folder) = (&mut self.log, &self.folder);
        let unpacked = self.archive.unpack(parcel, |header, payload| {
            if header.zxid > until || log.as_ref().is_some_and(|log| header.zxid <= log.last) {
                return Ok(());
            }
            record.clear();
            let log = match log {
                Some(log) => log,
                None => {
                    FileHeader::LOG.encode(&mut record);
                    log.insert(OpenLog::create(folder, header.zxid)?)
                }
            };
            frame::encode_payload(payload, &mut record);
            (log.len, log.last) = (log.len + record.len() as u64, header.zxid);
            log.file.write_all(&record).map_err(|error| Error::io("write", &log.path)(error))
        });
        match unpacked {
            Ok(end) => {
                self.reached = self.reached.max(Some((end.zxid.min(until), parcel.timeline)))
            }
            Err(error) if error.is_bad_object() => {
                self.log.take().map_or(Ok(()), |log| log.cut(sound_len))?;
                self.fetched.faults.push(error);
                self.reached = None;
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn end_log(&mut self) -> Result<(), Error> {
        self.log
            .take()
            .map_or(Ok(()), |mut log| log.file.flush().map_err(Error::io("write", &log.path)))
    }
}

impl OpenLog {
    fn create(folder: &Path, first: Zxid) -> Result<OpenLog, Error> {
        let path = folder.join(FileName::Log(first).to_string());
        let file = crate::private::create_file(&path).map_err(Error::io("create", &path))?;
        Ok(OpenLog { path, file: BufWriter::with_capacity(1 << 20, file), len: 0, last: first })
    }

    fn cut(mut self, len: u64) -> Result<(), Error> {
        let cut = match len {
            0 => fs::remove_file(&self.path),
            _ => self.file.flush().and_then(|()| self.file.get_ref().set_len(len)),
        };
        cut.map_err(Error::io("write", &self.path))
    }
}
