//! `restore --redact`

use std::collections::HashMap;
use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use zkstore::format::snapshot::{NodeRecord, Session};
use zkstore::format::{Op, SessionId, SetData, Stat, Zxid};
use zkstore::tree::TreeBuilder;
use zkstore_testkit::fixture;

use crate::inspect::made::{acl, create, directory, guarded};
use crate::run::{expected_state, zkstore};

fn take_value(node: &mut Value) -> Option<Vec<u8>> {
    let fields = node.as_object_mut().unwrap();
    let encoded = fields
        .remove("data_base64")
        .map(|text| BASE64_STANDARD.decode(text.as_str().unwrap()).unwrap());
    encoded.or(fields.remove("data").and_then(|text| Some(text.as_str()?.into())))
}

#[test]
fn paths_sizes_stats_and_permissions_stay() {
    let out = tempfile::tempdir().unwrap();
    zkstore!("restore", fixture("plain"), "--redact", "--out", out.path())
        .exits(0)
        .prints("never give it");
    zkstore!("check", out.path()).exits(0);
    let (redacted, original) =
        (zkstore!("export", out.path()).json(), expected_state(&fixture("plain")));
    assert_eq!(redacted.len(), original.len());
    let mut numbers = HashMap::new();
    for (mut ours, mut theirs) in redacted.into_iter().zip(original).skip(1) {
        if theirs["kind"] == "session" {
            assert_eq!(ours["id"], format!("{:#x}", numbers.len() + 1));
            numbers.insert(theirs["id"].clone(), ours["id"].clone());
        }
        for id in theirs.as_object_mut().unwrap().values_mut() {
            *id = numbers.get(id).unwrap_or(id).clone();
        }
        let (value, old) = (take_value(&mut ours), take_value(&mut theirs));
        match ours["path"].as_str().is_some_and(|path| path.contains("/zookeeper_")) {
            true => assert_eq!(value, old),
            false => assert_eq!(value, old.map(|old| vec![b'*'; old.len()])),
        }
        for node in [&mut ours, &mut theirs] {
            let entries = node.get_mut("acl").and_then(Value::as_array_mut).into_iter().flatten();
            entries
                .filter(|entry| entry["scheme"] != "world")
                .for_each(|entry| entry["id"] = Value::Null);
        }
        assert_eq!(ours, theirs);
    }
    assert!(!numbers.is_empty());
}

#[test]
fn sessions_are_renumbered_in_owners_and_names() {
    let (live, orphaned) = (SessionId(0x0100_0009_4df6_0003), SessionId(0x0200_0009_4df6_0007));
    let mut builder = TreeBuilder::new();
    builder.add_session(Session { id: live, timeout: 4000 });
    for (path, owner) in [
        (String::new(), 0),
        (format!("/x-{}-0000000001", live.0), live.0),
        (format!("/face{:x}0000000002", live.0), 0),
        (format!("/face{:x}0000000002/orphan", live.0), orphaned.0),
    ] {
        let stat = Stat { ephemeral_owner: owner, ..Stat::default() };
        builder.add(&NodeRecord { path: path.as_bytes(), data: None, acl_id: -1, stat }).unwrap();
    }
    let mut copy = builder.finish(Zxid(1)).unwrap();
    zkstore::restore::rewrite::Rewrite::of_tree(&mut copy).redact().unwrap();
    let owner = |path: &str| copy.get(path).unwrap().stat().ephemeral_owner;
    assert_eq!(copy.sessions(), [Session { id: SessionId(1), timeout: 4000 }]);
    assert_eq!(owner("/x-00000000000000001-0000000001"), 1);
    assert_eq!(owner("/face0000000000000010000000002/orphan"), 2);
}

#[test]
fn no_secret_is_in_any_file() {
    let grants = [
        ("digest", "SECRET:SECRET", 31),
        ("ip", "SECRET", 1),
        ("sasl", "SECRET@REALM", 2),
        ("world", "SECRET", 4),
    ];
    let (private, shared, unused) =
        (acl(&grants), acl(&grants[..1]), acl(&[("digest", "gone:SECRET", 1)]));
    let config = b"/zookeeper/config";
    let ops = [
        guarded(b"/a", b"SECRET", &private),
        guarded(b"/b", b"", &shared),
        guarded(b"/gone", b"SECRET", &unused),
        Op::Delete { path: b"/gone" },
        create(b"/zookeeper/quota/a", b"SECRET", false),
        create(b"/zookeeper/quota/a/zookeeper_limits", b"count=1,SECRET=2", false),
        Op::SetData(SetData { path: b"/", data: Some(b"SECRET"), version: 1 }),
        Op::Reconfig(SetData {
            path: config,
            data: Some(b"server.1=SECRET:2888:3888"),
            version: -1,
        }),
        Op::SetAcl { path: config, acl: private.as_acl(), version: 1 },
    ];
    let (dir, out) = (directory(ops.map(|op| (op, 0))), tempfile::tempdir().unwrap());
    zkstore!("restore", dir.path(), "--redact", "--out", out.path(), "--json")
        .exits(0)
        .prints(r#""redacted":true"#);
    let files = Vec::from_iter(
        fs::read_dir(out.path().join("version-2"))
            .unwrap()
            .map(|file| fs::read(file.unwrap().path()).unwrap()),
    );
    assert_eq!(files.len(), 2, "the snapshot, and the record of its origin");
    assert!(files.iter().all(|file| memchr::memmem::find(file, b"SECRET").is_none()));
    let acl_of = |path| zkstore!("stat", out.path(), path, "--json").json().remove(0)["acl"].take();
    assert_eq!(acl_of("/a")[0], acl_of("/b")[0]);
    assert_ne!(acl_of("/a")[1]["id"], acl_of("/a")[2]["id"]);
    zkstore!("restore", dir.path(), "--redact").exits(2).says("--out");
}
