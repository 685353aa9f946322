//! Calls that only Linux has, and what stands in for them elsewhere.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod platform;

#[cfg(target_os = "linux")]
mod guard;

#[cfg(target_os = "linux")]
pub(crate) use guard::Guard;
pub(crate) use platform::*;
pub use platform::{free_space, is_read_only};
