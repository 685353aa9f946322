//! Archives in a folder, fed from directories that each test writes as a server would.
#![allow(clippy::unwrap_used)]

mod damage;
mod expiry;
mod faults;
mod formats;
mod gaps;
mod shipping;
mod streaming;
mod timelines;
mod turns;
mod world;
