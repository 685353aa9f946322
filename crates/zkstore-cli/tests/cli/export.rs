use std::fs;
use std::process::{Command, Stdio};

use zkstore::format::snapshot::Trailer;
use zkstore_testkit::{Model, ModelNode, Scratch, fixture, sample, snapshot_bytes};

use crate::run::{expected_state, json_lines, zkstore};

const FIXTURES: [&str; 6] = ["plain", "gzip", "snappy", "split-dirs", "no-digest", "tiny"];

#[test]
fn equals_what_zookeeper_restores() {
    for case in FIXTURES.map(fixture).into_iter().chain([sample()]) {
        let run = zkstore!("export", case).exits(0);
        assert_eq!(run.json(), expected_state(&case), "{case:?}");
    }
}

#[test]
fn stops_exactly_inside_a_fuzzy_range() {
    for case in FIXTURES.map(fixture) {
        let names = fs::read_dir(&case)
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let name = names.into_iter().find(|name| name.starts_with("state-at-")).unwrap();
        let zxid = name.replace("state-at-", "0x").replace(".jsonl", "");
        let expected = json_lines(&fs::read_to_string(case.join(&name)).unwrap());
        assert_eq!(zkstore!("export", case, "--at", zxid).exits(0).json(), expected);
    }
}

#[test]
fn a_subtree_has_only_its_nodes() {
    let lines = zkstore!("export", sample(), "--path", "/zookeeper/").exits(0).json();
    let inside = |line: &serde_json::Value| {
        line["path"].as_str().is_none_or(|path| path.starts_with("/zookeeper"))
    };
    assert_eq!(lines, expected_state(&sample()).into_iter().filter(inside).collect::<Vec<_>>());
    zkstore!("export", sample(), "--path", "/zookeeper/no/such")
        .exits(1)
        .says("nearest existing parent is /zookeeper");
}

#[test]
fn a_lone_snapshot_is_known_by_its_content() {
    let scratch = Scratch::of_fixture("tiny");
    assert_eq!(zkstore!("export", scratch.file("snapshot.21")).exits(1).says("fuzzy").stdout, "");
    let named =
        zkstore!("export", scratch.file("snapshot.21"), "--best-effort").exits(0).says("fuzzy");
    assert_eq!(named.json()[0]["zxid"], "0x21");

    fs::rename(scratch.file("snapshot.21"), scratch.file("log.backup")).unwrap();
    let renamed = zkstore!("export", scratch.file("log.backup"), "--best-effort").exits(0);
    assert_eq!(renamed.json()[1..], named.json()[1..]);
    assert_ne!(renamed.json()[0]["zxid"], "0x21");
}

#[test]
fn hostile_bytes_stay_data() {
    let mut model = Model::fresh();
    let root = model.nodes[&b""[..]].clone();
    let text = "\"\\\n\x1b[2J\u{7f}\u{9b}\u{202e}值";
    model.nodes.insert(b"/text".into(), ModelNode { data: Some(text.into()), ..root.clone() });
    model.nodes.insert(b"/\xff".into(), ModelNode { data: Some(vec![0xfe]), acl: None, ..root });
    let scratch = Scratch::empty();
    fs::write(
        scratch.file("snapshot.0"),
        snapshot_bytes(&model, &model.nodes, &Trailer::default()),
    )
    .unwrap();

    let run =
        zkstore!("export", scratch.path()).exits(0).says("the snapshot lacks the ACL of 1 node");
    assert!(!run.stdout.contains(['\x1b', '\u{7f}', '\u{9b}', '\u{202e}']));
    let lines = run.json();
    assert_eq!(lines[2]["data"], text);
    let last = lines.last().unwrap();
    assert_eq!((&last["path_base64"], &last["data_base64"]), (&"L/8=".into(), &"/g==".into()));
    assert_eq!(last.get("acl"), Some(&serde_json::Value::Null));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(env!("CARGO_BIN_EXE_zkstore"));
    let output =
        command.arg("export").arg(sample()).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
