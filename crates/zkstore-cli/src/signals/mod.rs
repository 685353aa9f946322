//! What a signal does to a command.

mod fatal;
mod stop;

pub(crate) use fatal::remove_scratch_when_killed;
pub(crate) use stop::{POLL, StopSignal};
