//! The input is JSON Lines, as `zkstore export` prints them.
#![no_main]

use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};
use zkstore_format::{Limits, Zxid, path};
use zkstore_fuzz::{check_tree, check_tree_survives_saving};
use zkstore_restore::import;

fuzz_target!(|input: &[u8]| {
    let as_given = import(input, Limits::default()).ok().map(|tree| check_tree(&tree));

    // The state line's counts and digest are this format's checksums.
    let (first, rest) = input.split_at(input.iter().position(|&byte| byte == b'\n').unwrap_or(0));
    let Ok(Value::Object(mut state)) = serde_json::from_slice(first) else { return };
    state.retain(|key, _| key == "kind" || key == "zxid");
    let mut state = Value::Object(state);
    let with = |state: &Value| {
        import(&[state.to_string().as_bytes(), rest].concat()[..], Limits::default())
    };
    let Ok(tree) = with(&state) else { return assert_eq!(as_given, None) };
    let model = check_tree_survives_saving(&tree);
    assert!(as_given.is_none_or(|as_given| as_given == model));

    let lines = rest.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    assert_eq!(lines.clone().count(), model.nodes.len() + model.sessions.len());
    for line in lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok()) {
        if let Some(path) = line["path"].as_str().filter(|_| line["kind"] == "node") {
            let node = &model.nodes[path::stored(path.as_bytes())];
            assert_eq!(line["version"], node.stat.version);
            assert_eq!(line["mzxid"].as_str().unwrap().parse::<Zxid>().ok(), Some(node.stat.mzxid));
            // A quota's usage is counted anew.
            if let Some(data) = line["data"].as_str().filter(|_| !path.ends_with("_stats")) {
                assert_eq!(node.data.as_deref(), Some(data.as_bytes()));
            }
        }
    }

    let is_true = input.len().is_multiple_of(2);
    state["digest"] = json!(format!("{:#x}", model.digest() + u64::from(!is_true)));
    assert_eq!(with(&state).is_ok(), is_true);
});
