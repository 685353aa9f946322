//! Each fault that an operator meets, with its finding and its repair.
#![allow(clippy::unwrap_used)]

mod apply;
mod case;
mod flips;
mod folder;
mod halves;
mod healthy;
mod logs;
mod peers;
mod shortfalls;
mod snapshots;
mod tree;
