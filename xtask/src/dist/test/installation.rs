//! What must be there after either package is installed.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use zkstore_harness::process;

use super::{must_end, must_export_sample, must_hold};
use crate::dist::contents::UNITS;

pub(super) fn test(prefix: &Path, zsh_folder: &str) -> Result<()> {
    let documents = prefix.join("share/doc/zkstore");
    let mut export = Command::new(prefix.join("bin/zkstore"));
    must_export_sample(export.arg("export").arg(documents.join("docs/sample")))?;

    // For a user that its files lack, a static glibc would load this host's modules, and crash.
    let config = tempfile::NamedTempFile::new()?;
    let sample = documents.join("docs/sample");
    fs::write(&config, format!("dataDir={}\nclientPort=2181\n", sample.display()))?;
    let mut check = Command::new(prefix.join("bin/zkstore"));
    check.arg("check").arg(config.path()).args(["--user", "no-such-user"]);
    must_end(&mut check, 2, "no user called no-such-user")?;

    for (page, text) in [("zkstore", "restore"), ("zkstore-purge", "--keep-for")] {
        let mut man = Command::new("man");
        man.env("LC_ALL", "C").arg("--manpath").arg(prefix.join("share/man")).arg(page);
        ensure!(process::stdout_of(&mut man)?.contains(text), "man {page} lacks {text}");
    }

    let mut bash = Command::new("bash");
    let press_tab = r#"source "$0"; COMP_WORDS=(zkstore pur); COMP_CWORD=1
        _zkstore zkstore pur zkstore; echo "${COMPREPLY[@]}""#;
    bash.args(["-c", press_tab]).arg(prefix.join("share/bash-completion/completions/zkstore"));
    let completed = process::stdout_of(&mut bash)?;
    ensure!(completed.trim() == "purge", "bash completes `zkstore pur` to {completed:?}");

    for (file, text) in [
        (prefix.join("share/zsh").join(zsh_folder).join("_zkstore"), "#compdef zkstore"),
        (prefix.join("share/fish/vendor_completions.d/zkstore.fish"), "complete -c zkstore"),
        (documents.join("LICENSE"), "Apache License"),
        (documents.join("docs/recovery.md"), "zkstore repair"),
        (documents.join("packaging/prometheus/alerts.yml"), "groups:"),
    ] {
        must_hold(&file, text)?;
    }
    for unit in UNITS {
        ensure!(prefix.join("lib/systemd/system").join(unit).is_file(), "{unit} is missing");
    }
    Ok(())
}
