//! Calls that only Linux has, and what stands in for them elsewhere.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod platform;

pub(crate) use platform::{
    Lease, is_address_space_limited, next_data, read_at, start_writeback, write_at,
};
