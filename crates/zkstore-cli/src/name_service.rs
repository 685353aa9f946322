//! Where a static binary looks up users and hosts.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

unsafe extern "C" {
    /// From glibc's `<nss.h>`. It overrides one line of `/etc/nsswitch.conf`.
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
}

/// A static glibc would still load the host's modules, such as `systemd` or `sss`, and can crash in
/// them. So it keeps to the two that it has built in.
pub(crate) fn avoid_modules_if_static() {
    if !cfg!(target_feature = "crt-static") {
        return;
    }
    for (database, services) in [
        (c"passwd", c"files"),
        (c"group", c"files"),
        (c"initgroups", c"files"),
        (c"hosts", c"files dns"),
    ] {
        // SAFETY: both are C strings that live for ever, and `main` has started no other thread.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
