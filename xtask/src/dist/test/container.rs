//! The container's files, with the user and the PATH of its recipe. This needs no container engine.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use zkstore_harness::process::stdout_of;

use super::root::{Root, first_byte_from};
use super::{must_export_sample, must_have_glibc_licence, read, unpack};

const TLS_HANDSHAKE: u8 = 0x16;

pub(super) fn test(rootfs: &Path) -> Result<()> {
    let recipe = read(&rootfs.with_file_name("Containerfile"))?;
    let after = |start: &str| {
        let rest = recipe.lines().find_map(|line| line.strip_prefix(start));
        rest.with_context(|| format!("the Containerfile has no line that starts with {start:?}"))
    };
    let root = Root::new(after("USER ")?, after("ENV PATH=")?)?;
    let added = after("ADD ")?.strip_suffix(" /").context("the files must be added at /")?;
    unpack(&rootfs.with_file_name(added), root.files.path())?;
    must_have_glibc_licence(&root.files.path().join("usr/local"))?;
    root.add_sample()?;
    root.add_volume("archive")?;

    // Both of these need /tmp.
    stdout_of(&mut root.zkstore("archive /data --to file:///archive"))?;
    must_export_sample(&mut root.zkstore("export file:///archive"))?;

    stdout_of(&mut root.zkstore("purge /data -n 3"))?;
    ensure!(!root.files.path().join("data/version-2/snapshot.0").exists(), "nothing was purged");
    must_export_sample(&mut root.zkstore("export /data"))?;

    // If it finds no certificates, it gives up before it connects.
    let first = first_byte_from(|port| {
        let mut files = root.zkstore("files s3://backups/zookeeper");
        files.envs([("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "test")]);
        files.env("AWS_ENDPOINT_URL", format!("https://127.0.0.1:{port}"));
        files
    })?;
    ensure!(first == TLS_HANDSHAKE, "it did not start TLS with an https endpoint");
    Ok(())
}
