use std::collections::BTreeMap;

use serde_json::Value;
use zkstore_testkit::{Scratch, fixture, flip_bit, sample};

use super::made::{create, directory};
use crate::run::zkstore;

/// The size of each node in an ncdu export, by path.
fn sizes(export: &str) -> BTreeMap<String, u64> {
    let export: Value = serde_json::from_str(export).unwrap();
    assert!(export[0] == 1 && export[1] == 0 && export[2]["progname"].is_string());
    assert!(export[3].is_array());
    let (mut sizes, mut pending) = (BTreeMap::new(), vec![(String::new(), &export[3])]);
    while let Some((above, item)) = pending.pop() {
        let all = item.as_array().map_or(std::slice::from_ref(item), Vec::as_slice);
        let path = above + all[0]["name"].as_str().unwrap();
        let below = format!("{}/", path.trim_end_matches('/'));
        pending.extend(all[1..].iter().map(|child| (below.clone(), child)));
        sizes.insert(path, all[0]["asize"].as_u64().unwrap());
    }
    sizes
}

#[test]
fn ncdu_has_every_node_from_a_tree_or_a_stream() {
    for source in [fixture("gzip"), sample().join("version-2/snapshot.c3")] {
        for top in ["/", "/zookeeper", "/zookeeper/config"] {
            let listed =
                zkstore!("ls", source, top, "-Rl", "--json", "--best-effort").exits(0).json();
            let size = |node: &Value| {
                (node["path"].as_str().unwrap().to_owned(), node["data_length"].as_u64().unwrap())
            };
            let export = zkstore!("du", source, top, "--ncdu").exits(0).stdout;
            assert_eq!(sizes(&export), listed.iter().map(size).collect());
        }
    }
}

#[test]
fn a_quota_agrees_with_it() {
    let lines = zkstore!("du", sample(), "--by", "children", "--top", "1", "--json").json();
    assert_eq!((lines.len(), &lines[1]["path"]), (2, &"/queue".into()));
    let counted = zkstore!("get", sample(), "/zookeeper/quota/queue/zookeeper_stats").stdout;
    assert_eq!(counted, format!("count={},bytes={}", lines[1]["nodes"], lines[1]["bytes"]));
}

#[test]
fn a_stream_warns_of_fuzziness_and_prints_nothing_of_a_damaged_file() {
    let scratch = Scratch::of_fixture("tiny");
    let snapshot = scratch.file("snapshot.21");
    zkstore!("du", snapshot).exits(0).says("fuzzy");
    flip_bit(&snapshot, snapshot.metadata().unwrap().len() - 60, 0);
    assert_eq!(zkstore!("du", snapshot, "--ncdu").exits(1).says("snapshot.21").stdout, "");
}

#[test]
fn by_size_counts_what_a_snapshot_holds() {
    let jobs = Vec::from_iter((0..100).map(|number| format!("/queue/job-{number:010}")));
    let (blob, new) = ([0; 2000], Scratch::empty());
    let tops = [create(b"/blob", &blob, false), create(b"/queue", b"", false)];
    let dir = directory(
        tops.into_iter()
            .chain(jobs.iter().map(|job| create(job.as_bytes(), b"", false)))
            .map(|op| (op, 0)),
    );
    let first = |by| zkstore!("du", dir.path(), "--by", by, "--json").json().remove(1);
    assert_eq!(
        (&first("bytes")["path"], &first("size")["path"]),
        (&"/blob".into(), &"/queue".into())
    );

    let length = |name: &str, prune: &str| {
        let out = new.path().join(name);
        let written = zkstore!("restore", dir.path(), "--exclude", prune, "--out", out, "--json")
            .column("written");
        std::fs::metadata(&written[0]).unwrap().len()
    };
    let sizes = ["/queue", "/blob"]
        .map(|path| zkstore!("du", dir.path(), path, "--json").json()[0]["size"].as_u64().unwrap());
    assert_eq!(length("a", "/blob") - length("b", "/queue"), sizes[0] - sizes[1]);
}
