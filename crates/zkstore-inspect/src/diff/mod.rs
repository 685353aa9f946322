//! Comparing replicas, or a directory with its own past.

mod common;
mod field;
mod logs;
mod past;
mod states;
mod suspects;

pub use common::{LostEnd, latest_common_zxid, lost_end, zxids_to_compare};
pub use field::Field;
pub use logs::{Disagreement, Logged, first_disagreement};
pub use past::{States, advance, states_at};
pub use states::{Difference, Subject, differences};

/// Among three or more, the only one that differs from the rest, if those all agree.
fn odd_one_out(count: usize, same: impl Fn(usize, usize) -> bool) -> Option<usize> {
    if count < 3 {
        return None;
    }
    // Of the first three, two at least belong to the majority.
    let usual = if same(0, 1) || same(0, 2) { 0 } else { 1 };
    let mut odd = (0..count).filter(|&index| !same(usual, index));
    odd.next().filter(|_| odd.next().is_none())
}
