use serde_json::{Value, json};
use zkstore_testkit::{fixture, sample};

use crate::run::{expected_state, zkstore};

#[test]
fn ls_gives_the_nodes_that_zookeeper_restores_as_clients_see_them() {
    let case = fixture("plain");
    let nodes: Vec<Value> =
        expected_state(&case).into_iter().filter(|l| l["kind"] == "node").collect();
    let listed = zkstore!("ls", case, "/", "-Rl", "--json").exits(0).json();
    assert_eq!(listed.len(), nodes.len());
    for (entry, node) in listed.iter().zip(&nodes) {
        for key in ["path", "acl", "czxid", "mzxid", "pzxid", "mtime", "version", "aversion"] {
            assert_eq!(entry[key], node[key]);
        }
        let number = |value: &Value| value.as_i64().unwrap();
        assert_eq!(
            entry["cversion"],
            2 * number(&node["cversion"]) - number(&entry["num_children"])
        );
        let is_owned = entry["lifetime"] == "ephemeral";
        let owner = if is_owned { node["ephemeral_owner"].clone() } else { json!("0x0") };
        assert_eq!(entry["ephemeral_owner"], owner);
    }
}

#[test]
fn get_writes_the_bytes_and_nothing_else() {
    assert_eq!(zkstore!("get", sample(), "/controller").exits(0).stdout, r#"{"brokerid":1}"#);
    let lines = zkstore!("get", sample(), "/app/last-cleanup", "--at", "b5", "--json").json();
    assert_eq!(lines, [json!({"kind": "data", "path": "/app/last-cleanup", "data": "never"})]);
    assert_eq!(zkstore!("stat", sample(), "/controller", "--json").json()[0]["data_length"], 14);
}

#[test]
fn a_missing_path_names_its_nearest_parent() {
    let snapshot = sample().join("version-2/snapshot.c3");
    for command in ["ls", "get", "stat", "du", "history"] {
        zkstore!(command, sample(), "/app/no/such").exits(1).says("existing parent is /app\n");
    }
    zkstore!("du", snapshot, "/app/no/such").exits(1).says("existing parent is /app\n");
    zkstore!("history", sample(), "/zookeeper").exits(0).prints("No change").says("exists");
}

#[test]
fn history_in_json_has_the_values_the_sessions_and_the_logs() {
    let lines = zkstore!("history", sample(), "/app/last-cleanup", "--json").exits(0).json();
    let kinds: Vec<_> = lines.iter().map(|line| line["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["change", "change", "session", "session", "logs"]);
    assert_eq!(
        json!([lines[0]["before"], lines[1]["before"]["data"], lines[1]["after"]["data"]]),
        json!([null, "never", "cleanup.sh@ops-1"])
    );
    assert_eq!(
        json!([lines[3]["id"], lines[3]["closed"]["zxid"], lines[4]["first"]["zxid"]]),
        json!([lines[1]["session"], "0xb7", "0x1"])
    );
}
