/// How far one phase of a live undo has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Which phase.
    pub phase: Phase,
    /// Nodes read, or writes made.
    pub done: u64,
    /// How many there are at most.
    pub total: u64,
}

/// The phases of a live undo. Each may come again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// Reading the present nodes.
    Reading,
    /// Creating nodes, and advancing counters.
    Writing,
    /// Setting the ACLs that had to wait.
    SettingAcls,
}

pub(super) type Watcher<'w> = &'w mut dyn FnMut(Progress);

/// Returns a function that is told how much more is done.
pub(super) fn counter(phase: Phase, total: usize, watcher: Watcher<'_>) -> impl FnMut(usize) {
    let mut progress = Progress { phase, done: 0, total: total as u64 };
    move |more| {
        progress.done += more as u64;
        watcher(progress);
    }
}
