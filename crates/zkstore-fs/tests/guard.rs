//! Mappings in a process that guards them. That holds for the whole process, so these tests have their own.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::time::{Duration, SystemTime};

use tempfile::TempPath;
use zkstore_fs::{Chunk, Input, ReadMode, guard_mappings};

const LEN: usize = 1 << 20;

/// A file of sevens that nobody has written to for a minute.
fn settled_file() -> TempPath {
    guard_mappings();
    let file = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::write(&file, vec![7; LEN]).unwrap();
    file.as_file().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    file.into_temp_path()
}

/// Maps a file, and opens it for writing in a way that fails if the reader would hold that up.
fn mapped() -> (TempPath, Input, Chunk, File) {
    let path = settled_file();
    let mut input = Input::open(&path, ReadMode::Auto).unwrap();
    let chunk = input.chunk(0, LEN).unwrap();
    assert!(input.is_mapped());
    let writer = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(&path).unwrap();
    (path, input, chunk, writer)
}

#[test]
fn a_file_that_was_just_written_to_is_not_mapped() {
    let path = settled_file();
    fs::write(&path, "new").unwrap();
    assert!(!Input::open(&path, ReadMode::Auto).unwrap().is_mapped());
}

#[test]
fn a_cut_under_a_chunk_is_an_error_that_names_the_file() {
    let (path, mut input, chunk, writer) = mapped();
    writer.set_len(0).unwrap();
    assert_eq!(chunk[LEN / 2], 0);
    for error in [chunk.confirm(|| true).unwrap_err(), input.chunk(0, 1).unwrap_err()] {
        assert!(error.to_string().contains(path.to_str().unwrap()), "{error}");
    }
}

/// To the reader this is what a disk's read error looks like: a fault in a file of the right length.
#[test]
fn a_fault_is_remembered_though_the_file_looks_untouched() {
    let (path, _input, chunk, writer) = mapped();
    let modified = writer.metadata().unwrap().modified().unwrap();
    writer.set_len(0).unwrap();
    assert_eq!(chunk[LEN / 2], 0);
    writer.write_all_at(&vec![7; LEN], 0).unwrap();
    writer.set_modified(modified).unwrap();
    let error = chunk.confirm(|| true).unwrap_err();
    assert!(error.to_string().contains(path.to_str().unwrap()), "{error}");
}

#[test]
fn after_a_write_the_caller_decides_and_reading_goes_on_through_a_buffer() {
    let (_path, mut input, chunk, writer) = mapped();
    chunk.confirm(|| false).unwrap();
    writer.write_all_at(b"more", LEN as u64).unwrap();
    chunk.confirm(|| true).unwrap();
    chunk.confirm(|| false).unwrap_err();
    assert_eq!(&*input.chunk(LEN as u64, 9).unwrap(), b"more");
    assert!(!input.is_mapped());
}
