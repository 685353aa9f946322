use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

/// Runs the command with arguments of any mix of string and path types.
macro_rules! zkstore {
    ($($argument:expr),* $(,)?) => {
        $crate::run::Run::of($crate::run::command()$(.arg(&$argument))*)
    };
}
pub(crate) use zkstore;

pub(crate) fn command() -> assert_cmd::Command {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_zkstore"));
    command.env("TZ", "UTC").env_remove("ZKSTORE_KEY_FILE");
    command
}

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Run {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Run {
    pub(crate) fn of(command: &mut assert_cmd::Command) -> Run {
        Run::from(command.output().unwrap())
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Run {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Asserts that stderr has `text`.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Run {
        assert!(self.stderr.contains(text), "no {text:?} in {}", self.stderr);
        self
    }

    /// Asserts that stdout has `text`.
    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Run {
        assert!(self.stdout.contains(text), "no {text:?} in {}", self.stdout);
        self
    }

    pub(crate) fn json(&self) -> Vec<Value> {
        json_lines(&self.stdout)
    }

    /// The text under `key` in each JSON line that has one.
    pub(crate) fn column(&self, key: &str) -> Vec<String> {
        self.json().iter().filter_map(|line| line[key].as_str().map(String::from)).collect()
    }

    #[track_caller]
    pub(crate) fn says_nothing(self) -> Run {
        assert_eq!(self.stderr, "");
        self
    }
}

#[track_caller]
pub(crate) fn wait_until(mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_so() {
        assert!(Instant::now() < deadline, "it did not happen");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// What ZooKeeper itself restores from a fixture.
pub(crate) fn expected_state(case: &Path) -> Vec<Value> {
    json_lines(&std::fs::read_to_string(case.join("state.jsonl")).unwrap())
}

pub(crate) fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
