//! A signal that ends the command still does so, but only after its temporary folders are gone.

use std::sync::mpsc;
use std::{io, process, thread};

use signal_hook::consts::{SIGINT, SIGTERM};

use super::stop;
use crate::scratch;

/// If this cannot be set up, the next run removes the folders, as it does after SIGKILL.
pub(crate) fn remove_scratch_when_killed() {
    let (ready, is_ready) = mpsc::channel::<()>();
    // The thread sets the handlers itself, so that no signal is caught with nobody to act on it.
    let _ = thread::Builder::new().spawn(move || {
        let Ok(next_signal) = listen() else { return };
        drop(ready);
        if let Some(signal) = std::iter::from_fn(next_signal).find(|&it| !stop::is_caught(it)) {
            scratch::remove_early();
            die_of(signal);
        }
    });
    let _ = is_ready.recv();
}

fn die_of(signal: i32) -> ! {
    // The first process of a container cannot die of a signal that it sends itself.
    if cfg!(unix) && process::id() != 1 {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    process::exit(128 + signal)
}

#[cfg(unix)]
fn listen() -> io::Result<impl FnMut() -> Option<i32>> {
    let fatal = [SIGINT, SIGTERM, signal_hook::consts::SIGHUP];
    let mut signals =
        signal_hook::iterator::Signals::new(fatal.into_iter().filter(|&it| !is_ignored(it)))?;
    Ok(move || signals.forever().next())
}

/// Windows has no way to wait for one.
#[cfg(not(unix))]
fn listen() -> io::Result<impl FnMut() -> Option<i32>> {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};

    let last = Arc::new(AtomicUsize::new(0));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, Arc::clone(&last), signal as usize)?;
    }
    Ok(move || {
        loop {
            match last.swap(0, Ordering::SeqCst) {
                0 => thread::sleep(stop::POLL),
                signal => return Some(signal as i32),
            }
        }
    })
}

/// As SIGHUP is under `nohup`. A handler would make it fatal again.
#[cfg(unix)]
#[allow(unsafe_code, reason = "no safe call tells what a signal does at present")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
