//! Whether `check` says of a `zoo.cfg` what the release's own parser does.

mod slips;
mod variation;

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tempfile::TempDir;
use zkstore::check::{Options, Preflight, Release};
use zkstore::config::ZooCfg;
use zkstore_harness::process::Background;

use crate::{Tally, Tools};
use variation::Variation;

const VARIATIONS: u64 = 5000;
/// The JVM knows no other name, and so asks no name server.
const HOSTS: &str = "127.0.0.1 localhost\n127.0.0.11 zk1\n127.0.0.12 zk2\n127.0.0.13 zk3\n";
/// A server prints this after whatever its parser has thrown.
const INVALID: &str = "Invalid config, exiting abnormally";

pub(crate) fn check(tools: &Tools, tally: &mut Tally) -> Result<()> {
    let folder = TempDir::new()?;
    let hosts = folder.path().join("hosts");
    fs::write(&hosts, HOSTS)?;
    // Without the second, an exception that is thrown often loses its class's stack and message.
    let options = [
        format!("-Djdk.net.hosts.file={}", hosts.display()),
        "-XX:-OmitStackTraceInFastThrow".into(),
    ];
    let (_parser, mut requests, answers) =
        Background::spawn_piped(&mut tools.java.with_options(options).command("ParseConfig"))?;
    let mut answers = BufReader::new(answers).lines();

    let (mut counts, mut disagreements) = (BTreeMap::<String, u64>::new(), Vec::new());
    for seed in 0..VARIATIONS {
        let variation = Variation::new(seed, folder.path());
        let zoo_cfg = variation.write()?;
        let properties = String::from_iter(
            variation.properties.iter().map(|(name, value)| format!("\t{name}={value}")),
        );
        writeln!(requests, "{}{properties}", zoo_cfg.display())?;
        let theirs = answers.next().context("the JVM has ended")??;
        *counts.entry(theirs.split(':').next().unwrap_or_default().to_owned()).or_default() += 1;
        if let Err(error) = compare(&variation, &zoo_cfg, tools.java.release(), &theirs) {
            disagreements
                .push(format!("seed {seed}: {error:#}\nThe parser: {theirs}\n{variation}"));
        }
    }
    let outcome = match disagreements.len() {
        0 => Ok(()),
        count => Err(anyhow!("{count} differ:\n{}", disagreements[..count.min(5)].join("\n"))),
    };
    tally.record(format!("check agrees on {VARIATIONS} files: {counts:?}"), outcome);
    let is_varied = counts.len() == 3 && counts.values().all(|&count| count > VARIATIONS / 50);
    tally.record("each answer is common", is_varied.then_some(()).context("one is rare"));
    Ok(())
}

fn compare(variation: &Variation, zoo_cfg: &Path, release: Release, theirs: &str) -> Result<()> {
    let define = |config: ZooCfg, (name, value): &(&str, &str)| config.define(name, value);
    let server = Preflight::new(variation.properties.iter().fold(ZooCfg::read(zoo_cfg)?, define));
    let options = Options::default().release(release).configured(server.config());
    let (report, _) = server.find_and_check(None, &options)?;
    let words =
        Vec::from_iter(report.errors().filter_map(|finding| finding.server_error.as_deref()));
    match theirs {
        "standalone" | "member" => {
            ensure!(report.verdict.starts, "check says that it will not start: {words:?}");
            ensure!(
                options.is_standalone() == (theirs == "standalone"),
                "check gives it the other role"
            );
        }
        _ if report.verdict.starts => bail!("check says that it will start"),
        // Of several mistakes, a server names whichever its hash table has first.
        _ if variation.slips == 1 && release >= Release::new(3, 6, 0) => {
            let is_named = words.iter().any(|words| *words == INVALID || theirs.contains(words));
            ensure!(is_named, "check expects other words: {words:?}");
        }
        _ => {}
    }
    Ok(())
}
