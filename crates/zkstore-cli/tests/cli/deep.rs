//! A tree far deeper than a stack of calls could follow.

use std::collections::BTreeSet;
use std::fs;

use zkstore_testkit::Model;

use crate::help::commands;
use crate::inspect::made::{create, directory};
use crate::mirror::mirror_of;
use crate::run::{Run, command};

#[test]
fn a_tree_8000_levels_deep_works_in_every_command() {
    let deepest = "/d".repeat(8000);
    let paths = (1..=8000).map(|depth| &deepest.as_bytes()[..2 * depth]);
    let scratch = directory(paths.map(|path| (create(path, b"x", false), 0)));
    let (dir, near) = (scratch.path().to_str().unwrap(), &deepest[..15_990]);
    let outs = tempfile::tempdir().unwrap();
    let mut untried: BTreeSet<String> = commands().into_iter().collect();
    let mut run = |arguments: &[&str], code| {
        untried.remove(arguments[0]);
        Run::of(command().current_dir(outs.path()).args(arguments)).exits(code)
    };

    // With the log alone there is no snapshot to read, so the rest use both kinds of directory.
    run(&["restore", dir, "--out", "saved"], 0).prints("8004");
    run(&["restore", "saved", "--exclude", "/d/d", "--out", "pruned"], 0);
    assert_eq!(run(&["restore", "pruned", "--json"], 0).json()[0]["nodes"], 5);
    fs::write(outs.path().join("state"), run(&["export", "saved"], 0).stdout).unwrap();
    run(&["import", "state", "--out", "imported"], 0);
    run(&["backup", dir, "--out", "backup"], 0).prints("8004 nodes");
    run(&["diff", dir, "imported", "backup"], 0);
    run(&["diff", dir, "--at-a", "1f3f"], 1).prints(&format!("only in B  {deepest}\n"));

    run(&["log", dir, "--from", "1f40"], 0).prints(&deepest);
    run(&["log", dir, "--stats"], 0).prints("8000");
    run(&["history", dir, &deepest], 0).prints("0x1f40");
    run(&["history", dir, near, "-R"], 0).prints(&deepest);
    run(&["find", "saved", "/d", "--max-children", "0"], 0).prints(&deepest);
    run(&["ls", "saved", near, "-R"], 0).prints(&deepest);
    assert_eq!(run(&["get", "saved", &deepest], 0).stdout, "x");
    run(&["stat", "saved", &deepest], 0).prints("0x1f40");
    run(&["sessions", "saved"], 0);
    for source in [dir, "saved/version-2/snapshot.1f40"] {
        assert_eq!(run(&["du", source, "/d", "--json"], 0).json()[0]["bytes"], 8000);
        run(&["du", source, "--ncdu"], 0).prints(&"]".repeat(7999));
    }

    run(&["undo", dir, "/d", "--at", "1f40", "--to", "/e", "--out", "undone"], 0)
        .prints("16004 node");
    let url = format!("file://{}/archive", outs.path().display());
    run(&["archive", "saved", "--to", &url], 0);
    run(&["restore", &url], 0).prints("8004");
    run(&["files", "saved"], 0).prints("8004 nodes");
    run(&["purge", "saved", "-n", "3", "--dry-run"], 0).prints("snapshot.1f40");
    // A server refuses logs with no snapshot, which gives `repair` a snapshot to write.
    run(&["repair", dir, "--out", "repaired"], 0).prints("snapshot.1f40");
    run(&["check", "repaired"], 0).prints("0x1f40");
    std::fs::write(outs.path().join("zoo.cfg"), "dataDir=repaired\n").unwrap();
    run(&["prestart", "zoo.cfg"], 0).prints("8004 nodes");
    run(&["compact", "repaired", "--apply"], 0).prints("8004 nodes");
    run(&["restore", "repaired", "--prune", "/d/**", "--out", "globbed"], 0).prints("7999 nodes");

    let source = zkstore::restore::Source::open(scratch.path(), None).unwrap();
    let restored = source.restore(&Default::default()).unwrap();
    mirror_of(&Model::of(&restored.tree.freeze()), &outs.path().join("mirror")).exits(0);
    run(&["diff", dir, "mirror"], 0);
    untried.remove("mirror");
    assert_eq!(Vec::from_iter(untried), ["completions", "man"]);
}
