//! A state in the shape of `zkstore export`, whoever printed it.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use zkstore_format::{Lifetime, SessionId};

const CONFIG: &str = "/zookeeper/config";

/// JSON Lines: at least one.
pub(crate) struct State {
    text: String,
    lines: Vec<Value>,
}

impl State {
    pub(crate) fn parse(text: String) -> Result<State> {
        let parse = |line| serde_json::from_str(line).with_context(|| format!("not JSON: {line}"));
        let lines: Vec<Value> = text.lines().map(parse).collect::<Result<_>>()?;
        ensure!(!lines.is_empty(), "the state is empty");
        Ok(State { text, lines })
    }

    pub(crate) fn read(path: &Path) -> Result<State> {
        State::parse(fs::read_to_string(path).with_context(|| format!("reading {path:?}"))?)
    }

    pub(crate) fn write(&self, path: &Path) -> Result<()> {
        Ok(fs::write(path, &self.text)?)
    }

    /// The first line, which has the zxid, the counts and the digest.
    pub(crate) fn summary(&self) -> &Value {
        &self.lines[0]
    }

    pub(crate) fn lines(&self) -> &[Value] {
        &self.lines
    }

    /// Without `/zookeeper/config`, which each member of an ensemble rewrites with no transaction.
    /// A summary no longer counts it.
    pub(crate) fn without_config(&self) -> State {
        let kept = self.lines.iter().filter(|line| line["path"] != CONFIG);
        let mut lines = Vec::from_iter(kept.cloned());
        if let Some(count) = self.summary()["nodes"].as_u64() {
            lines[0]["nodes"] = (count - (self.lines.len() - lines.len()) as u64).into();
        }
        State { text: lines.iter().map(|line| format!("{line}\n")).collect(), lines }
    }

    /// With only the lines that are `wanted`.
    pub(crate) fn only(&self, wanted: impl Fn(&Value) -> bool) -> State {
        let lines = Vec::from_iter(self.lines.iter().filter(|line| wanted(line)).cloned());
        State { text: lines.iter().map(|line| format!("{line}\n")).collect(), lines }
    }

    /// Compares as parsed JSON. The error shows the first line that differs.
    pub(crate) fn must_equal(&self, expected: &State) -> Result<()> {
        same_lines(&self.lines, &expected.lines)
    }

    /// Compares only the zxid, the counts and the digest, whatever other keys either has.
    pub(crate) fn must_have_summary_of(&self, expected: &State) -> Result<()> {
        for key in ["zxid", "nodes", "sessions", "digest"] {
            let (found, expected) = (&self.summary()[key], &expected.summary()[key]);
            ensure!(!found.is_null() && found == expected, "{key} is {found}, not {expected}");
        }
        Ok(())
    }

    /// Compares the nodes with those that a client read from a live server.
    pub(crate) fn must_look_like(&self, dump: &State) -> Result<()> {
        same_lines(&self.nodes_as_clients_see_them().context("a malformed node")?, &dump.lines)
    }

    /// The same for an ensemble, whose members need not agree on `/zookeeper/config`.
    pub(crate) fn must_look_like_ensemble(&self, dump: &State) -> Result<()> {
        let mut nodes = self.nodes_as_clients_see_them().context("a malformed node")?;
        nodes.retain(|node| node["path"] != CONFIG);
        same_lines(&nodes, &dump.without_config().lines)
    }

    fn nodes_as_clients_see_them(&self) -> Option<Vec<Value>> {
        let nodes = || self.lines.iter().filter(|line| line["kind"] == "node");
        let mut children = HashMap::<&str, i64>::new();
        for node in nodes().skip(1) {
            let (parent, _) = node["path"].as_str()?.rsplit_once('/')?;
            *children.entry(if parent.is_empty() { "/" } else { parent }).or_default() += 1;
        }
        let as_seen = |stored: &Value| {
            let mut node = stored.clone();
            let children = children.get(stored["path"].as_str()?).unwrap_or(&0);
            node["cversion"] = (2 * stored["cversion"].as_i64()? - children).into();
            let owner: SessionId = stored["ephemeral_owner"].as_str()?.parse().ok()?;
            if !matches!(Lifetime::from_owner(owner.0), Lifetime::Ephemeral(_)) {
                node["ephemeral_owner"] = "0x0".into();
            }
            Some(node)
        };
        nodes().map(as_seen).collect()
    }
}

fn same_lines(found: &[Value], expected: &[Value]) -> Result<()> {
    let show = |line: Option<&Value>| line.map_or("nothing".to_owned(), Value::to_string);
    for index in 0..found.len().max(expected.len()) {
        let (found, expected) = (found.get(index), expected.get(index));
        if found != expected {
            bail!("line {}:\n  expected {}\n  found    {}", index + 1, show(expected), show(found));
        }
    }
    Ok(())
}
