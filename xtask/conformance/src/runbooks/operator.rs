//! Reading a procedure from `docs/recovery.md`, and doing just what it says.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use zkstore_harness::zookeeper::Ensemble;
use zkstore_harness::{process, project};

use crate::Tools;

/// A procedure may use no other program. `curl` is for the admin server alone.
const PROGRAMS: [&str; 2] = ["zkstore", "curl"];
const SHARED_ENDING: &str = "Give every member the new state";

/// One numbered step, and the commands below it.
struct Step {
    words: String,
    commands: Vec<String>,
}

pub(super) struct Operator<'a> {
    tools: &'a Tools,
    /// The one that a step means if it does not say "every member".
    pub(super) member: usize,
    /// The variables of each member's shell, besides those that every procedure has.
    variables: [BTreeMap<&'static str, OsString>; 3],
    /// All members share this, so a step that copies a folder between them has nothing to do.
    pub(super) folder: TempDir,
}

impl<'a> Operator<'a> {
    pub(super) fn new(tools: &'a Tools) -> Result<Operator<'a>> {
        Ok(Operator { tools, member: 0, variables: Default::default(), folder: TempDir::new()? })
    }

    pub(super) fn set(&mut self, name: &'static str, value: impl Into<OsString> + Clone) {
        Ensemble::ALL.into_iter().for_each(|member| self.set_on(member, name, value.clone()));
    }

    pub(super) fn set_on(&mut self, member: usize, name: &'static str, value: impl Into<OsString>) {
        self.variables[member].insert(name, value.into());
    }

    pub(super) fn follow(&self, heading: &str, ensemble: &mut Ensemble) -> Result<()> {
        for (number, step) in (1..).zip(steps_under(heading)?) {
            self.take(&step, ensemble).with_context(|| format!("step {number} of {heading:?}"))?;
        }
        Ok(())
    }

    fn take(&self, Step { words, commands }: &Step, ensemble: &mut Ensemble) -> Result<()> {
        let is_for_all =
            ["Stop every", "Start every", "On every"].iter().any(|start| words.starts_with(start));
        let members = if is_for_all { &Ensemble::ALL[..] } else { &[self.member] };
        let running =
            Vec::from_iter(members.iter().copied().filter(|&member| ensemble.is_running(member)));
        match (words.split(' ').next(), commands.is_empty()) {
            (Some("Stop"), true) if running.len() > 1 => ensemble.stop(),
            (Some("Stop"), true) => {
                running.into_iter().try_for_each(|member| ensemble.kill(member))
            }
            (Some("Start"), true) => ensemble.start(members),
            (Some("Copy"), true) => Ok(()),
            (Some("On"), false) => members.iter().try_for_each(|&member| {
                commands.iter().try_for_each(|line| self.run(line, member, ensemble))
            }),
            _ if words.starts_with(&format!("[{SHARED_ENDING}]")) => {
                self.follow(SHARED_ENDING, ensemble)
            }
            _ => bail!("this is no step that a procedure may have: {words}"),
        }
    }

    fn run(&self, line: &str, member: usize, ensemble: &Ensemble) -> Result<()> {
        let program = line.split(' ').next().unwrap_or_default();
        ensure!(
            PROGRAMS.contains(&program) && !line.contains(['|', ';', '&', '(']),
            "it needs a script: {line}"
        );
        let mut shell = Command::new("sh");
        shell.arg("-uc").arg(format!(r#"zkstore() {{ "$ZKSTORE" "$@"; }}; {line}"#));
        shell.env("ZKSTORE", self.tools.zkstore.path()).env("CFG", ensemble.config(member));
        shell.env("ID", (member + 1).to_string()).env("NEW", self.folder.path().join("new"));
        // The admin servers are on loopback, which no proxy may be asked for.
        shell.env("no_proxy", "*").envs(&self.variables[member]);
        process::stdout_of(&mut shell)
            .map(drop)
            .with_context(|| format!("member {}: {line}", member + 1))
    }
}

fn steps_under(heading: &str) -> Result<Vec<Step>> {
    let page = fs::read_to_string(project::root().join("docs/recovery.md"))?;
    let is_ours =
        |line: &&str| line.starts_with("##") && line.trim_start_matches('#').trim() == heading;
    let section = page.lines().skip_while(|line| !is_ours(line)).skip(1);
    let mut steps: Vec<Step> = Vec::new();
    for line in section.take_while(|line| !line.starts_with("##")) {
        let numbered = line.split_once(". ").filter(|(number, _)| number.parse::<u8>().is_ok());
        match (numbered, line.strip_prefix("   "), steps.last_mut()) {
            (Some((_, words)), ..) => {
                steps.push(Step { words: words.into(), commands: Vec::new() })
            }
            (_, Some(command), Some(step)) if !command.starts_with("```") => {
                step.commands.push(command.trim_end_matches(" &&").into())
            }
            _ => {}
        }
    }
    ensure!(!steps.is_empty(), "the page has no procedure under {heading:?}");
    Ok(steps)
}
