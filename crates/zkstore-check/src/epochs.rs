//! The epoch files of an ensemble member, and the rules by which it starts.

use std::path::PathBuf;

use zkstore_format::{Printable, Zxid};
use zkstore_fs::{EpochFile, Layout, Listing, first_line};

use crate::{Code, Finding, Options, Release, Severity};

const UPDATING: &str = "updatingEpoch";

/// What the epoch files of an ensemble member hold.
#[derive(Debug, Clone)]
pub struct Epochs {
    accepted: StoredEpoch,
    current: StoredEpoch,
    pub(crate) pending: StoredEpoch,
    is_updating: bool,
}

/// One epoch file.
#[derive(Debug, Clone)]
pub(crate) struct StoredEpoch {
    pub(crate) path: PathBuf,
    pub(crate) value: EpochValue,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum EpochValue {
    Missing,
    Epoch(u32),
    /// Its first line, as a server shows it.
    Garbled(String),
    Unreadable(String),
}

impl StoredEpoch {
    fn read(path: PathBuf) -> StoredEpoch {
        let value = match first_line(&path) {
            Err(error) if error.is_not_found() => EpochValue::Missing,
            Err(error) => EpochValue::Unreadable(error.to_string()),
            Ok(None) => EpochValue::Garbled("null".into()),
            Ok(Some(line)) => {
                let line = Printable(&line).to_string();
                line.parse().map_or(EpochValue::Garbled(line), EpochValue::Epoch)
            }
        };
        StoredEpoch { path, value }
    }

    pub(crate) fn epoch(&self) -> Option<u32> {
        if let EpochValue::Epoch(epoch) = self.value { Some(epoch) } else { None }
    }

    /// Its epoch as a server takes it, which makes a missing file from the last zxid.
    fn or_made_from(&self, last: Zxid) -> Option<u32> {
        if self.value == EpochValue::Missing { Some(last.epoch()) } else { self.epoch() }
    }

    fn garbled(&self) -> Option<Finding> {
        let EpochValue::Garbled(line) = &self.value else { return None };
        let text = format!("Found {line} in {}", Printable::path(&self.path));
        Some(self.fault(Code::EpochUnreadable, "it holds no epoch number".into(), text))
    }

    fn fault(&self, code: Code, message: String, text: String) -> Finding {
        Finding::new(Severity::Error, code, message).at(&self.path, None).server_says(text)
    }
}

impl Epochs {
    /// Reads those of `layout`, and no other file.
    pub fn read(layout: &Layout) -> Epochs {
        // A server raises the accepted epoch first, so this order never sees it behind.
        let current = StoredEpoch::read(EpochFile::Current.path(layout));
        Epochs {
            current,
            accepted: StoredEpoch::read(EpochFile::Accepted.path(layout)),
            pending: StoredEpoch::read(layout.snapshot_dir().join(EpochFile::PENDING_NAME)),
            is_updating: layout.snapshot_dir().join(UPDATING).exists(),
        }
    }

    /// Where the files are, or would be.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let updating = self.current.path.with_file_name(UPDATING);
        self.slots().map(|slot| slot.path.clone()).into_iter().chain([updating])
    }

    /// The epoch in `file`, unless that is missing or holds no number.
    pub fn get(&self, file: EpochFile) -> Option<u32> {
        if file == EpochFile::Current { self.current.epoch() } else { self.accepted.epoch() }
    }

    /// The epoch to which the member was raising its `currentEpoch` when it stopped.
    pub fn pending(&self) -> Option<u32> {
        self.pending.epoch()
    }

    /// Takes `file` to hold `epoch`. Nothing is written.
    pub fn set(&mut self, file: EpochFile, epoch: u32) {
        let slot = if file == EpochFile::Current { &mut self.current } else { &mut self.accepted };
        slot.value = EpochValue::Epoch(epoch);
    }

    /// What stops a member whose history ends at `last`, on the first of the judged releases that is stopped.
    pub fn check(&self, last: Zxid, options: &Options) -> Vec<Finding> {
        let mut found =
            options.judged().into_iter().map(|release| self.obstacles(release, last, options));
        found.find(|obstacles| !obstacles.is_empty()).unwrap_or_default()
    }

    /// The finding for a member that has promised to follow a later epoch than any of the `others` has
    /// heard of. It refuses their leader.
    pub fn ahead_of<'l>(&self, others: impl IntoIterator<Item = &'l Listing>) -> Option<Finding> {
        let theirs =
            others.into_iter().filter_map(|other| other.epoch(EpochFile::Accepted)).max()?;
        // One that has caught up with that epoch's leader only shows that the others are behind.
        let ours = self
            .accepted
            .epoch()
            .filter(|&ours| ours > theirs && Some(ours) > self.current.epoch())?;
        let message = format!(
            "it says {ours}, but the others have come only to {theirs}, so this member refuses their leader"
        );
        let text = format!("Leaders epoch, {theirs:x} is less than accepted epoch, {ours:x}");
        Some(self.accepted.fault(Code::EpochAhead, message, text))
    }

    pub(crate) fn slots(&self) -> [&StoredEpoch; 3] {
        [&self.accepted, &self.current, &self.pending]
    }

    /// All that stops a member of `release` whose history ends at `last`.
    pub(crate) fn obstacles(
        &self,
        release: Release,
        last: Zxid,
        options: &Options,
    ) -> Vec<Finding> {
        if options.is_standalone() {
            return Vec::new();
        }
        let mut found = Vec::from_iter(self.current.garbled());
        let mut current = self.current.or_made_from(last);
        if let Some(behind) = current.filter(|&epoch| epoch < last.epoch()) {
            if release.reads_pending_epoch() && self.pending.value != EpochValue::Missing {
                found.extend(self.pending.garbled());
                current = self.pending.epoch();
            } else if release.heeds_updating_epoch() && self.is_updating {
                current = Some(last.epoch());
            } else {
                found.push(self.current.fault(
                    Code::EpochBehind,
                    format!(
                        "it says {behind}, but the last zxid, {last}, is of epoch {}",
                        last.epoch()
                    ),
                    format!(
                        "The current epoch, {behind:x}, is older than the last zxid, {}",
                        last.0
                    ),
                ));
            }
        }
        found.extend(self.accepted.garbled());
        if let (Some(accepted), Some(current)) = (self.accepted.or_made_from(last), current)
            && accepted < current
        {
            found.push(self.accepted.fault(
                Code::EpochOrder,
                format!("the accepted epoch, {accepted}, is below the current one, {current}"),
                format!(
                    "The accepted epoch, {accepted:x} is less than the current epoch, {current:x}"
                ),
            ));
        }
        found
    }
}
