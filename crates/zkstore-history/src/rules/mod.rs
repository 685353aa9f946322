//! The rules of history. They are functions of facts, and touch no file.

mod conflict;
mod joins;
mod tail;
mod tie;
mod timeline;

pub use conflict::{Choices, Exclusion, LeftOut};
pub(crate) use conflict::{LogSummary, choose_spans};
pub use joins::{Gap, Join, Piece};
pub use tail::{MOST_UNCOMMITTED, fits_an_election};
pub use tie::{Around, Contents, Recent, Stamp, Tie};
pub(crate) use tie::{NodeChanges, judge};
pub(crate) use timeline::{Break, EmptyLog, Hole, TimelineStep};
pub use timeline::{Span, Timeline};

use zkstore_format::Zxid;

/// Counter 0 names the start of an epoch, which is no transaction.
pub(crate) fn is_transaction(zxid: Zxid) -> bool {
    zxid.counter() != 0
}
