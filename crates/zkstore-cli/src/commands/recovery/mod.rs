//! Commands that find what is wrong with a directory, and mend it.

pub(super) mod check;
pub(super) mod compact;
pub(super) mod files;
mod findings;
mod plan;
pub(super) mod prestart;
pub(super) mod repair;
mod resync;
