//! Planning a repair on temporary copies, and carrying it out.

mod apply;
mod correct;
mod cut;
mod draft;
mod field;
mod folders;
mod mend;
mod misfits;
mod peer;
mod plan;
mod proof;
mod shortfall;
mod splice;
mod step;
mod tidy;
mod witness;

pub use apply::{Applied, Undo};
pub use cut::{Loss, LostTxn};
pub use plan::Plan;
pub use step::{Action, Step};
