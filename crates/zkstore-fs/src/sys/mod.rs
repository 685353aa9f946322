//! Calls that only Linux has, and what stands in for them elsewhere.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod platform;

#[cfg(target_os = "linux")]
mod guard;

#[cfg(target_os = "linux")]
pub(crate) use guard::Guard;
#[cfg(not(target_os = "linux"))]
pub(crate) use platform::Guard;
pub(crate) use platform::{
    Lease, free_space, has_access_list, mount_of, next_data, read_at, start_writeback,
    suits_mapping, write_at,
};
#[cfg(target_os = "linux")]
pub(crate) use platform::{Writers, is_shared_with_other_hosts, writers_of};
