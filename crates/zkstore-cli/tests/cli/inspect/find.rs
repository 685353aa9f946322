//! `find`, against the state that ZooKeeper itself restores.

use serde_json::Value;
use zkstore_testkit::{fixture, sample};

use super::made::{acl, create, directory, guarded};
use crate::run::{Run, command, expected_state, zkstore};

fn text<'a>(node: &'a Value, key: &str) -> &'a str {
    node[key].as_str().unwrap_or_default()
}

#[test]
fn each_condition_picks_the_nodes_that_have_it() {
    let state = expected_state(&sample());
    let nodes = Vec::from_iter(state.iter().filter(|line| line["kind"] == "node"));
    let children = |node: &Value| {
        let below = format!("{}/", text(node, "path").trim_end_matches('/'));
        let is_child = |path: &str| {
            path.strip_prefix(&below).is_some_and(|name| !name.is_empty() && !name.contains('/'))
        };
        nodes.iter().filter(|other| is_child(text(other, "path"))).count()
    };
    let owner = 0x1000019bfbf0002_u64;
    let (hex, decimal, time) = (format!("{owner:#x}"), owner.to_string(), 1_798_180_048_709);
    type Wanted<'a> = &'a dyn Fn(&Value) -> bool;
    let cases: [(&[&str], Wanted<'_>); 15] = [
        (&["--name", "job-*9"], &|node| {
            text(node, "path").contains("/job-") && text(node, "path").ends_with('9')
        }),
        (&["--path", "/brokers/*/?"], &|node| text(node, "path").starts_with("/brokers/ids/")),
        (&["--contains", "kafka-"], &|node| text(node, "data").contains("kafka-")),
        (&["--contains", "KAFKA-", "-i", "--contains", "-2"], &|node| {
            text(node, "data").contains("kafka-2")
        }),
        (&["--regex", r"kafka-[13]\b"], &|node| {
            ["kafka-1", "kafka-3"].iter().any(|host| text(node, "data").contains(host))
        }),
        (&["--lifetime", "ephemeral"], &|node| {
            text(node, "ephemeral_owner").starts_with("0x1000019")
        }),
        (&["--owner", &hex], &|node| node["ephemeral_owner"] == hex),
        (&["--owner", &decimal], &|node| node["ephemeral_owner"] == hex),
        (&["--min-size", "30", "--max-size", "30"], &|node| text(node, "data").len() == 30),
        (&["--min-children", "3"], &|node| children(node) >= 3),
        (&["--min-children", "1", "--max-children", "1"], &|node| children(node) == 1),
        (&["--newer-than", "2026-12-25 06:27:28.709"], &|node| {
            node["mtime"].as_i64() >= Some(time)
        }),
        (&["--older-than", "2026-12-25 06:27:28.709"], &|node| node["mtime"].as_i64() < Some(time)),
        (&["/brokers", "--depth", "1"], &|node| {
            ["/brokers", "/brokers/ids", "/brokers/topics"].contains(&text(node, "path"))
        }),
        (&["/locks", "--lifetime", "ephemeral,ttl"], &|node| text(node, "path").contains("/lock-")),
    ];
    for (arguments, is_wanted) in cases {
        let wanted = Vec::from_iter(
            nodes.iter().filter(|node| is_wanted(node)).map(|node| text(node, "path")),
        );
        assert!(!wanted.is_empty() && wanted.len() < nodes.len(), "{arguments:?}");
        let found = Run::of(command().args(["find", "--json"]).arg(sample()).args(arguments));
        assert_eq!(found.exits(0).says_nothing().column("path"), wanted, "{arguments:?}");
    }
    let containers = zkstore!("find", fixture("plain"), "--lifetime", "container", "-l", "--json");
    assert!(
        containers
            .exits(0)
            .prints("container")
            .column("lifetime")
            .iter()
            .all(|kind| kind == "container")
    );
}

#[test]
fn an_acl_pattern_asks_what_an_identity_may_do() {
    let acls = [
        ("/empty", acl(&[])),
        ("/joined", acl(&[("world", "anyone", 1), ("world", "anyone", 2)])),
        ("/owned", acl(&[("digest", "alice:rw", 31), ("world", "anyone", 1)])),
        ("/subnet", acl(&[("ip", "10.0.0.0/8", 2), ("ip", "::1", 1), ("ip", "fe80::a", 1)])),
    ];
    let dir = directory(acls.iter().map(|(path, acl)| (guarded(path.as_bytes(), b"", acl), 0)));
    let find = |pattern: &str| zkstore!("find", dir.path(), "--path", "/[a-y]*", "--acl", pattern);
    for (pattern, wanted) in [
        ("world:anyone:w", "/empty /joined"),
        ("world:anyone:rw", "/empty /joined"),
        ("world:anyone", "/empty /joined /owned"),
        ("digest", "/owned"),
        ("digest:alice:a", "/owned"),
        ("digest:bob", ""),
        ("ip:10.*:w", "/subnet"),
        ("ip:::1:r", "/subnet"),
        ("ip:::1:w", ""),
        ("ip:fe80::a", "/subnet"),
        ("*:*:a", "/empty /owned"),
    ] {
        assert_eq!(
            Vec::from_iter(find(pattern).exits(0).stdout.lines()).join(" "),
            wanted,
            "{pattern}"
        );
    }
    for unknown in ["digest:alice:rwx", "digest:alice:hunter2", "World:anyone:w"] {
        assert!(!find(unknown).says("no ACL in this tree names").stderr.contains("hunter2"));
    }
    assert!(!find("ip:::1:w").stderr.contains("no ACL in this tree names"));
    for mistyped in ["world:anyone:write", "world:w", "anyone:w", ""] {
        find(mistyped).exits(2).says("world:anyone:w");
    }
    zkstore!("ls", dir.path(), "-l").prints("digest:alice:rw:cdrwa,world:anyone:r   owned");
}

#[test]
fn a_condition_that_could_never_match_is_refused() {
    for command in ["find", "log"] {
        zkstore!(command, sample(), "--path", "/app/").exits(2).says("/app/*");
        zkstore!(command, sample(), "--path", "/APP", "-i").exits(2).says("only to --contains");
    }
    zkstore!("find", sample(), "--path", "/").exits(0).prints("/");
    zkstore!("log", sample(), "--ops", "--type", "error").exits(2).says("leave out --ops");
}

#[test]
fn a_long_acl_widens_only_its_own_row() {
    let long = acl(&[("sasl", &"a".repeat(100_000), 1)]);
    let dir = directory([(guarded(b"/a", b"", &long), 0), (create(b"/b", b"", false), 0)]);
    assert!(zkstore!("ls", dir.path(), "-l").exits(0).stdout.len() < 101_000);
}

#[test]
fn ages_and_times_count_back_from_now() {
    let now = jiff::Timestamp::now();
    let minutes_ago = |minutes: i64| now.as_millisecond() - minutes * 60_000;
    let dir = directory([
        (create(b"/old", b"", false), minutes_ago(60)),
        (create(b"/new", b"", false), minutes_ago(5)),
    ]);
    let on_the_clock = (now - jiff::SignedDuration::from_mins(30)).strftime("%H:%M").to_string();
    for time in ["30m", "30m ago", "30 minutes ago", &on_the_clock] {
        assert_eq!(zkstore!("find", dir.path(), "--newer-than", time).exits(0).stdout, "/new\n");
        assert_eq!(zkstore!("log", dir.path(), "--since", time, "--json").column("path"), ["/new"]);
        assert_eq!(zkstore!("log", dir.path(), "--until", time, "--json").column("path"), ["/old"]);
        assert_eq!(zkstore!("ls", dir.path(), "--at", time).exits(0).stdout, "old\nzookeeper\n");
    }
    for wrong in ["25:00", "10", "10m later", "11:54+02:00"] {
        zkstore!("log", dir.path(), "--since", wrong).exits(2).says("10m");
    }
}

#[test]
fn conditions_that_cannot_be_met_are_refused() {
    zkstore!("find", sample(), "--name", "/app/*").exits(2).says("--path");
    zkstore!("find", sample(), "--regex", "(").exits(2).says("--contains");
    zkstore!("find", sample(), "--min-size", "2", "--max-size", "1").exits(2);
    zkstore!("find", sample(), "--older-than", "2h", "--newer-than", "1h").exits(2);
    zkstore!("find", sample(), "/nowhere").exits(1).says("no node /nowhere");
    assert_eq!(zkstore!("find", sample(), "--name", "nowhere").exits(0).stdout, "");
}
