//! Runs the `console` blocks of the guides. With `UPDATE_DOCS=1` it rewrites their output instead.

use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

#[test]
fn the_guides_show_what_the_commands_print() {
    ["docs/restoring.md", "docs/inspecting.md", "docs/undoing.md"]
        .into_iter()
        .for_each(check_guide);
}

fn check_guide(name: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let guide = root.join(name);
    let shown = fs::read_to_string(&guide).unwrap();
    let (mut true_text, mut in_console, mut commands) = (String::new(), false, 0);
    for line in shown.lines() {
        if line.starts_with("```") {
            in_console = line == "```console";
        } else if in_console && !line.starts_with("$ ") {
            continue;
        }
        true_text.extend([line, "\n"]);
        if let Some(arguments) = line.strip_prefix("$ zkstore ").filter(|_| in_console) {
            true_text += &output_of(arguments, &root);
            commands += 1;
        }
    }
    assert!(commands > 0);
    if env::var_os("UPDATE_DOCS").is_some() {
        return fs::write(guide, true_text).unwrap();
    }
    shown.lines().zip(true_text.lines()).for_each(|(shown, printed)| assert_eq!(shown, printed));
    assert_eq!(shown.len(), true_text.len());
}

/// Both streams, in the order that a terminal shows them.
fn output_of(arguments: &str, root: &Path) -> String {
    let words = arguments.split('\'').enumerate().flat_map(|(index, piece)| match index % 2 {
        0 => piece.split_whitespace().collect(),
        _ => vec![piece],
    });
    let (mut reader, writer) = io::pipe().unwrap();
    let mut child = Command::new(env!("CARGO_BIN_EXE_zkstore"))
        .args(words)
        .current_dir(root)
        .env("TZ", "UTC")
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .spawn()
        .unwrap();
    let mut output = String::new();
    reader.read_to_string(&mut output).unwrap();
    child.wait().unwrap();
    output.strip_suffix('\n').unwrap_or(&output).to_owned() + "\n"
}
