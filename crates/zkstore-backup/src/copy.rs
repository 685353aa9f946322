//! Filling the new directory.

use std::{iter, mem};

use zkstore_format::{FileHeader, FileName, Zxid};
use zkstore_fs::{AtomicFile, DataFile, EpochFile, Error, Layout, NewDataDir, read_start};
use zkstore_history::History;
use zkstore_log::{Block, ReadOptions, Record, Segment};
use zkstore_restore::{Base, Report};

/// Copies the snapshot of a restore, and the records that lead from there to `reached`: no padding, torn
/// tail or damage. No server reads a compressed log, so its copy is unpacked.
pub(crate) fn data_files(
    report: &Report,
    reached: Zxid,
    options: ReadOptions,
    new: &NewDataDir<'_>,
) -> Result<(), zkstore_restore::Error> {
    if let Some(Base { path, summary, .. }) = &report.base {
        // A server goes by the suffix, which the source's name may have wrong.
        let mut file = new.create_file(
            FileName::Snapshot { zxid: summary.zxid, compression: summary.compression }.to_string(),
        )?;
        file.append_from(path, 0..u64::MAX)?;
        file.publish()?;
    }
    let history = History::new(&report.listing, options).with(report.choices.clone());
    let mut reader = history.read_after(report.start()).until(reached);
    let (mut blocks, mut is_first) = (reader.blocks().peekable(), true);
    while let Some(block) = blocks.next().transpose()? {
        let Some(first) = block.records().next() else { continue };
        let whole = mem::take(&mut is_first).then(|| clean_up_to(&first, &history)).flatten();
        let mut file = start_log(whole.map_or(first.zxid(), |log| log.zxid), new)?;
        let earlier = whole.map(|log| Segment::open(log, &options)).transpose()?;
        let earlier = earlier
            .into_iter()
            .flat_map(|log| log.within(FileHeader::LEN as u64..first.offset).blocks());
        let is_of_log = |next: &Block| next.location().file == *first.file;
        let later = iter::from_fn(|| blocks.next_if(|next| next.as_ref().is_ok_and(is_of_log)));
        for block in earlier.chain([Ok(block.clone())]).chain(later) {
            file.append(block?.as_bytes())?;
        }
        file.publish()?;
    }
    Ok(())
}

fn start_log<'d>(name: Zxid, new: &NewDataDir<'d>) -> Result<AtomicFile<'d>, Error> {
    let (mut file, mut header) = (new.create_file(FileName::Log(name).to_string())?, Vec::new());
    FileHeader::LOG.encode(&mut header);
    file.append(&header).map(|()| file)
}

/// The log of `record`, if nothing is wrong before that. The first log is then taken from its start, so that
/// the copy has the same name and offsets. ZooKeeper would refuse damage even in records that the snapshot covers.
fn clean_up_to<'h>(record: &Record<'_>, history: &'h History) -> Option<&'h DataFile> {
    let logs = &history.listing().logs;
    let index = logs.iter().position(|log| log.path == **record.file)?;
    history.is_clean_before(index, record.offset).then(|| &logs[index])
}

/// The names and contents of an ensemble member's epoch files at one moment, sound or not.
#[derive(PartialEq)]
pub(crate) struct EpochFileCopies(Vec<(&'static str, Vec<u8>)>);

impl EpochFileCopies {
    pub(crate) fn read(source: &Layout) -> Result<EpochFileCopies, Error> {
        let mut files = Vec::new();
        // A server raises the accepted epoch first, so this order never sees it behind.
        for name in [EpochFile::PENDING_NAME, EpochFile::Current.name(), EpochFile::Accepted.name()]
        {
            match read_start(&source.snapshot_dir().join(name), 64) {
                Err(error) if error.is_not_found() => {}
                bytes => files.push((name, bytes?)),
            }
        }
        Ok(EpochFileCopies(files))
    }

    pub(crate) fn write(&self, new: &NewDataDir<'_>) -> Result<(), Error> {
        self.0.iter().try_for_each(|(name, bytes)| {
            let mut file = new.create_file(name)?;
            file.append(bytes)?;
            file.publish()
        })
    }
}
