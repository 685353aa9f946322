use std::fs;

use zkstore_testkit::{Scratch, fixture};

use crate::inspect::made::{create, directory};
use crate::run::{Run, command, expected_state, zkstore};

fn exported() -> String {
    zkstore!("export", fixture("plain")).exits(0).stdout
}

/// Imports from standard input, and on success exports the result.
fn import(text: impl Into<Vec<u8>>) -> Run {
    let scratch = Scratch::empty();
    let out = scratch.file("new");
    let run = Run::of(
        command().args(["import", "-", "--keep-zxid", "--out"]).arg(&out).write_stdin(text),
    );
    if run.code != Some(0) {
        assert_eq!(fs::read_dir(scratch.file("")).unwrap().count(), 0);
        return run;
    }
    zkstore!("export", out)
}

#[test]
fn is_the_reverse_of_export_however_the_file_was_saved() {
    let text = exported();
    for saved in [
        text.clone(),
        format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n")),
        text.trim_end().to_owned(),
    ] {
        assert_eq!(import(saved).exits(0).json(), expected_state(&fixture("plain")));
    }
}

#[test]
fn names_the_bad_line() {
    let text = exported();
    let lines: Vec<&str> = text.lines().collect();
    let (last, count) = (lines[lines.len() - 1], lines.len());
    let with_last = |line: String| format!("{}\n{line}\n", lines[..count - 1].join("\n"));
    let with_key = |key: &str, value: serde_json::Value| {
        let mut line: serde_json::Value = serde_json::from_str(last).unwrap();
        line[key] = value;
        with_last(line.to_string())
    };
    for (input, complaint) in [
        (with_last(last[..20].into()), "JSON"),
        (with_last(lines[count - 2].into()), "is there twice"),
        (with_last(lines[0].into()), "a second state line"),
        (with_last(lines[1].into()), "is there twice"),
        (with_key("path", "/no/parent".into()), "has no parent"),
        (with_key("path", "/zookeeper/".into()), "not a node's path"),
        (with_key("mzxid", "0xffffff".into()), "after the state's zxid"),
        (with_key("version", (1u64 << 40).into()), "within range"),
        (with_key("czxid", 5.into()), "hex string"),
        (with_key("data_base64", "AA==".into()), "cannot both"),
        (with_key("kind", "\x1b".into()), r#"unknown kind "\x1b""#),
    ] {
        import(input).exits(1).says(&format!("line {count}: ")).says(complaint);
    }
    import("").exits(1).says("no state line");
    import(lines[1..].join("\n")).exits(1).says("line 1: the first line");
}

#[test]
fn a_cut_or_edited_file_is_refused_until_the_summary_is_dropped() {
    let text = exported();
    import(text.trim_end().rsplit_once('\n').unwrap().0).exits(1).says("line 1: \"nodes\"");
    let edited = text.replacen(
        r#""path":"/zookeeper","data":"""#,
        r#""path":"/zookeeper","data":"edited""#,
        1,
    );
    import(edited.clone()).exits(1).says("line 1: \"digest\"");
    import(edited.replacen("digest", "was", 1)).exits(0).prints("edited");
}

#[test]
fn a_tree_that_fills_many_buffers_goes_out_in_order_and_comes_back_whole() {
    let paths: Vec<String> = (0..20_000).map(|number| format!("/{number:05}")).collect();
    let value = |number: usize| &[7; 700][..number % 700];
    let ops =
        paths.iter().enumerate().map(|(at, path)| (create(path.as_bytes(), value(at), false), 0));
    let made = directory(ops);
    let exported = zkstore!("export", made.path()).exits(0);
    let lines = exported.json();
    let printed = lines.iter().filter_map(|line| line["path"].as_str()).skip(1).take(paths.len());
    assert!(printed.eq(&paths));
    assert!(import(exported.stdout.clone()).exits(0).stdout == exported.stdout);
}

#[test]
fn json_in_any_layout_gives_the_same_state() {
    let state = expected_state(&fixture("plain"));
    let joined =
        |between: &str| Vec::from_iter(state.iter().map(ToString::to_string)).join(between);
    let exported = zkstore!("export", fixture("plain")).stdout;
    let with_fractions = exported
        .replace(r#","cversion""#, r#".0,"cversion""#)
        .replace(r#","mtime""#, r#".0,"mtime""#);
    assert_ne!(with_fractions, exported);
    let layouts = [
        state.iter().map(|line| format!("{line:#}\n")).collect(),
        serde_json::to_string_pretty(&state).unwrap(),
        serde_json::to_string(&state).unwrap(),
        joined(""),
        exported.replace('\n', "\r"),
        format!("\u{feff}{}", exported.replace('\n', "\r\n")),
        with_fractions,
    ];
    let import = |text: &str| {
        let folder = tempfile::tempdir().unwrap();
        let (file, out) = (folder.path().join("state.json"), folder.path().join("new"));
        std::fs::write(&file, text).unwrap();
        (zkstore!("import", file, "--keep-zxid", "--out", out), zkstore!("export", out).stdout)
    };
    for layout in &layouts {
        let (run, again) = import(layout);
        run.exits(0);
        assert_eq!(again, exported);
    }
    import(layouts[1].trim_end_matches(']')).0.exits(1).says("cut short");
    import(&exported.replacen(r#","cversion""#, r#".5,"cversion""#, 1))
        .0
        .exits(1)
        .says("whole number");
    import(&layouts[4].replacen("session\"", "sitting\"", 1)).0.exits(1).says("line 2");
}

#[test]
fn a_number_that_may_be_hex_or_decimal_is_refused() {
    let text = exported().replacen(r#""zxid":"0x15e""#, r#""zxid":"350""#, 1);
    import(text).exits(1).says("line 1").says(r#""0x350""#).says(r#""0x15e""#);
    import(exported().replacen(r#""zxid":"0x15e""#, r#""zxid":"15e""#, 1)).exits(0);
}
