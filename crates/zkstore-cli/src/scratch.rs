//! Temporary folders that last until the command ends.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::thread;

use anyhow::Result;
use tempfile::TempDir;

use crate::signals::{POLL, StopSignal};

/// What a shell reports for a command that was interrupted.
const INTERRUPTED: i32 = 130;

static FOLDERS: Mutex<Vec<TempDir>> = Mutex::new(Vec::new());

/// Only this user can read it. A signal removes it too, since it may be large and hold secrets.
pub(crate) fn new_folder() -> Result<PathBuf> {
    let folder = zkstore::archive::scratch()?;
    let (path, mut folders) =
        (folder.path().to_owned(), FOLDERS.lock().unwrap_or_else(PoisonError::into_inner));
    if folders.is_empty() {
        let signal = StopSignal::catch()?;
        thread::Builder::new().spawn(move || {
            while !signal.has_come() {
                thread::sleep(POLL);
            }
            remove_all();
            std::process::exit(INTERRUPTED);
        })?;
    }
    folders.push(folder);
    Ok(path)
}

pub(crate) fn remove_all() {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner).clear();
}
