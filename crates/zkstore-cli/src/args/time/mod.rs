//! Times as typed, and the zone in which they are read and shown.

mod abbreviation;
mod typed;
mod zone;

pub(super) use typed::FORMS;
pub(crate) use typed::Time;
pub(crate) use zone::ZoneArgs;
