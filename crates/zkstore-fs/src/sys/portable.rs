use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

/// No lease can be had here, so nothing is mapped unless the caller insists.
#[derive(Debug)]
pub(crate) enum Lease {}

impl Lease {
    pub(crate) fn take(_: &File) -> Option<Lease> {
        None
    }

    pub(crate) fn is_breaking(&self) -> bool {
        match *self {}
    }
}

/// No signal is handled here.
#[derive(Debug)]
pub(crate) enum Guard {}

impl Guard {
    pub(crate) fn install() {}

    pub(crate) fn is_installed() -> bool {
        false
    }

    pub(crate) fn over(_: &[u8]) -> Option<Guard> {
        None
    }

    pub(crate) fn has_faulted(&self) -> bool {
        match *self {}
    }
}

/// Holes are read like any other zeros.
pub(crate) fn next_data(_: &File, offset: u64) -> Option<u64> {
    Some(offset)
}

pub(crate) fn read_at(mut file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.seek(SeekFrom::Start(offset))?;
    file.read(buffer)
}

pub(crate) fn write_at(mut file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(bytes)
}

pub(crate) fn start_writeback(_: &File, _offset: u64, _len: u64) {}

pub(crate) fn suits_mapping(_: &File) -> bool {
    false
}

/// The bytes that can still be written in the file system of a path. Only Linux tells.
pub fn free_space(_: &std::path::Path) -> Option<u64> {
    None
}

/// Whether `path` is known to be on a mount that takes no write.
pub fn is_read_only(_: &std::path::Path) -> bool {
    false
}

pub(crate) fn mount_of(_: &std::path::Path) -> Option<u64> {
    None
}

/// Elsewhere such a list does not change what the mode means.
pub(crate) fn has_access_list(_: &std::path::Path) -> bool {
    false
}
