//! What happens to a member that is under load.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use zkstore_harness::data_dir::{DataDir, DataFile};
use zkstore_harness::zookeeper::Ensemble;
use zkstore_testkit::{flip_bit, overwrite, records_in, truncate};

use crate::small_disk::SmallDisk;

#[derive(Debug, Clone, Copy)]
pub(super) enum Fault {
    Kill,
    FlippedInLog,
    FullDisk,
    TornRecord,
    FlippedInSnapshot,
    KillOfAll,
    TornSnapshot,
    LostSector,
    TornEpoch,
    EmptyLog,
}

impl Fault {
    pub(super) const ALL: [Fault; 10] = [
        Fault::Kill,
        Fault::FlippedInLog,
        Fault::FullDisk,
        Fault::TornRecord,
        Fault::FlippedInSnapshot,
        Fault::KillOfAll,
        Fault::TornSnapshot,
        Fault::LostSector,
        Fault::TornEpoch,
        Fault::EmptyLog,
    ];

    /// Leaves `member` down.
    pub(super) fn strike(
        self,
        ensemble: &mut Ensemble,
        member: usize,
        disk: &SmallDisk,
        rng: &mut Rng,
    ) -> Result<()> {
        std::thread::sleep(Duration::from_millis(rng.u64(300..1200)));
        match self {
            Fault::KillOfAll => {
                Ensemble::ALL.into_iter().try_for_each(|member| ensemble.end(member))
            }
            Fault::FullDisk => {
                disk.fill()?;
                let deadline = Instant::now() + Duration::from_secs(4);
                while ensemble.is_alive(member)? && Instant::now() < deadline {
                    std::thread::sleep(Duration::from_millis(20));
                }
                ensemble.end(member)
            }
            _ => ensemble.end(member).and_then(|()| self.spoil(ensemble.dir(member), rng)),
        }
    }

    fn spoil(self, dir: &DataDir, rng: &mut Rng) -> Result<()> {
        let (mut logs, mut snapshots) = (dir.logs()?, dir.snapshots()?);
        let size = |file: &DataFile| file.path.metadata().map_or(0, |it| it.len());
        let log = logs.pop().map(|log| (records_in(&log.path), log.path));
        let log = log.as_ref().and_then(|(records, path)| Some((path, records.last()?)));
        match (self, log, snapshots.pop().filter(|file| size(file) > 0)) {
            (Fault::FlippedInLog, Some((path, (_, last))), _) => {
                flip_bit(path, rng.u64(..last.end), rng.u32(..8))
            }
            (Fault::LostSector, Some((path, (_, last))), _) => {
                overwrite(path, rng.u64(..last.end) / 512 * 512, &[0; 512])
            }
            (Fault::TornRecord, Some((path, (_, last))), _) => {
                let part = last.start as usize..rng.u64(last.start + 1..last.end) as usize;
                overwrite(path, last.end, &fs::read(path)?[part]);
            }
            (Fault::EmptyLog, Some((path, (zxid, _))), _) => {
                fs::write(path.with_file_name(format!("log.{:x}", zxid.0 + 1)), "")?
            }
            (Fault::FlippedInSnapshot, _, Some(file)) => {
                flip_bit(&file.path, rng.u64(..size(&file)), rng.u32(..8))
            }
            (Fault::TornSnapshot, _, Some(file)) => truncate(&file.path, rng.u64(..size(&file))),
            (Fault::TornEpoch, ..) => fs::write(
                dir.data.join("version-2/currentEpoch"),
                if rng.bool() { "" } else { "0" },
            )?,
            _ => {}
        }
        Ok(())
    }
}
