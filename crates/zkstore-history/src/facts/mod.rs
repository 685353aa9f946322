//! Finding out what the files hold. Nothing here judges.

mod log;
mod peek;
mod snapshot;
mod stray;

pub use log::{LogFile, RawStart, RecordAt, Run, Stop, is_over_limit};
pub(crate) use peek::{Outline, visit_up_to};
pub use snapshot::{Condition, SnapshotFile};
pub(crate) use snapshot::{glance, visit_nodes};
pub(crate) use stray::end_of_compressed_log;
pub use stray::{FileKind, Stray};
