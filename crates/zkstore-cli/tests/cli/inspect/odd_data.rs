//! Data that is awkward to print, in every command.

use serde_json::{Value, json};
use zkstore::format::{List, Op};

use super::made::{create, directory};
use crate::run::{Run, command, zkstore};

const TEXT: &str = "\"'\\\n\x1b[2J\u{9b}\u{202e}值";

#[test]
fn hostile_bytes_are_safe_in_text_and_whole_in_json() {
    let (path, mut buffer) = (format!("/{TEXT}"), Vec::new());
    let scratch = directory([
        (Op::CreateSession { timeout: i32::MIN }, i64::MIN),
        (create(path.as_bytes(), TEXT.as_bytes(), true), -1),
        (create(b"/\xff", &[0xfe; 100], true), i64::MAX),
        (Op::CloseSession { paths: Some(List::build([&b"/\xff"[..]], &mut buffer)) }, 0),
    ]);
    let run = |arguments: &[&str], json: bool| {
        let mut command = command();
        command.arg(arguments[0]).arg(scratch.path()).args(&arguments[1..]);
        let run = Run::of(command.args(json.then_some("--json")));
        for printed in [&run.stdout, &run.stderr] {
            assert!(!printed.contains(['\x1b', '\u{9b}', '\u{202e}', '\u{fffd}']), "{printed:?}");
        }
        run
    };
    for arguments in [
        &["log"][..],
        &["log", "--full"],
        &["log", "--stats"],
        &["history", &path],
        &["ls", "-Rl", "--at", "3"],
        &["du", "--at", "3"],
        &["sessions", "--at", "2"],
        &["diff", "--at-a", "3"],
    ] {
        run(arguments, false).prints(r#"'\\\n\x1b[2J\u{9b}\u{202e}值"#);
        run(arguments, true).prints(r#"\"'\\\n\u001b[2J\u009b\u202e值"#);
    }
    run(&["stat", &path], false).exits(1);
    run(&["log"], false).prints(r"/\xff <binary fefefefefefefefe..., 100 B>");
    let export = run(&["du", "--ncdu", "--at", "3"], false).stdout;
    // The root's own entry and `/zookeeper` come first.
    assert_eq!(serde_json::from_str::<Value>(&export).unwrap()[3][2]["name"], TEXT);

    let lines = run(&["log"], true).json();
    assert_eq!(json!([lines[1]["path"], lines[1]["data"]]), json!([path, TEXT]));
    assert_eq!(
        json!([lines[2]["path_base64"], lines[3]["paths_base64"]]),
        json!(["L/8=", ["L/8="]])
    );
    assert_eq!(zkstore!("get", scratch.path(), path, "--at", "3").stdout, TEXT);
}

#[test]
fn a_long_value_is_cut_between_characters_unless_asked_for() {
    let value = format!("x{}", "值".repeat(400));
    let scratch = directory([(create(b"/a", value.as_bytes(), false), 0)]);
    zkstore!("log", scratch.path()).prints(&format!("'x{}'... (1.2 KiB)\n", "值".repeat(19)));
    zkstore!("history", scratch.path(), "/a", "--full").prints(&value);
}

#[test]
fn an_orphan_is_listed() {
    let scratch = directory([(create(b"/lock", b"", true), 0)]);
    zkstore!("sessions", scratch.path()).exits(0).prints("1 orphan").prints("/lock");
    let lines = zkstore!("sessions", scratch.path(), "--json").json();
    assert_eq!(
        lines,
        [json!({"kind": "orphan", "path": "/lock", "session": "0x7", "closed": null})]
    );
}
