//! Planning a repair on temporary copies, and carrying it out.

mod anchor;
mod apply;
mod copy;
mod correct;
mod cut;
mod field;
mod folders;
mod mend;
mod misleading;
mod peer;
mod plan;
mod proof;
mod rehearsal;
mod shortfall;
mod splice;
mod step;
mod straighten;
mod tidy;
mod undo;

pub use apply::Applied;
pub use cut::{Loss, LostTxn};
pub use plan::Plan;
pub use step::{Action, Step};
pub use undo::Undo;
