use std::path::Path;
use std::time::{Duration, SystemTime};

use zkstore_fs::Layout;
use zkstore_restore::{Options, Source};
use zkstore_retention::{Plan, PlannedFile, Policy, Reason};
use zkstore_testkit::{History, Model, Scratch, Style, flip_bit};

/// 0x60 transactions in `log.1`, `log.11` and so on, with exact snapshots from `snapshot.0` to
/// `snapshot.50`. Transaction `n` has zxid `n`.
pub(crate) fn regular(style: Style) -> (History, Scratch) {
    let (history, scratch) = (History::random(7, 0x60, style), Scratch::empty());
    for start in (0..0x60).step_by(0x10) {
        history.write_snapshot(&scratch, start, start);
        history.write_log(&scratch, start..start + 0x10);
    }
    (history, scratch)
}

/// When the transaction at this index of a history happened.
pub(crate) fn time_of(history: &History, index: usize) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(history.txn(index).header.time as u64)
}

pub(crate) fn layout(scratch: &Scratch) -> Layout {
    Layout::new(scratch.path(), None)
}

pub(crate) fn plan(scratch: &Scratch) -> Plan {
    Plan::new(&layout(scratch), &Policy::default(), SystemTime::now()).unwrap()
}

/// The names of the files, with spaces between.
pub(crate) fn names<'a>(files: impl IntoIterator<Item = &'a PlannedFile>) -> String {
    let name = |file: &PlannedFile| file.path.file_name().unwrap().display().to_string();
    files.into_iter().map(name).collect::<Vec<_>>().join(" ")
}

pub(crate) fn reason(plan: &Plan, name: &str) -> Reason {
    plan.files().iter().find(|file| file.path.ends_with(name)).unwrap().reason
}

pub(crate) fn damage(path: &Path) {
    flip_bit(path, path.metadata().unwrap().len() - 8, 0);
}

pub(crate) fn state(data_dir: &Path, options: Options) -> Option<Model> {
    let restored = Source::Directory(Layout::new(data_dir, None)).restore(&options);
    restored.ok().map(|restored| Model::of(&restored.tree))
}
