//! A network with only loopback, so that nothing can leave the machine.

use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use rustix::process::geteuid;

/// This program, in a network namespace of its own; add its arguments.
pub fn this_program() -> Result<Command> {
    let mut unshare = Command::new("unshare");
    if !geteuid().is_root() {
        unshare.args(["--map-current-user", "--keep-caps"]);
    }
    let script = r#"PATH=$PATH:/usr/sbin ip link set lo up && exec "$0" "$@""#;
    unshare.args(["--net", "sh", "-c", script]).arg(env::current_exe()?);
    Ok(unshare)
}

pub fn must_be_isolated() -> Result<()> {
    let routes = fs::read_to_string("/proc/self/net/route")?;
    ensure!(routes.lines().count() <= 1, "this network has routes beyond loopback:\n{routes}");
    Ok(())
}
