//! `cargo xtask layers`: each library crate, used as a stranger would use it.
//!
//! Inside the workspace, features are merged and would hide one that a crate forgot to ask for.

mod graph;
mod hidden;
mod imports;

use std::collections::BTreeSet;
use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use zkstore_format::Zxid;
use zkstore_harness::data_dir::{self, DataDir};
use zkstore_harness::state::State;
use zkstore_harness::{process, project};

const COMPRESSORS: [&str; 2] = ["flate2", "snap"];
/// No library may bring these unasked.
const UNWANTED: [&str; 5] = ["anyhow", "cc", "clap", "serde_json", "tokio"];

/// The crate `zkstore` has a feature for each, which is on by default.
const TOOLS: [&str; 6] = ["backup", "check", "inspect", "mirror", "repair", "undo"];

pub(crate) fn run() -> Result<()> {
    let graph = graph::check()?;
    println!("the crate graph is that of docs/architecture.md");
    let faults = faults_in_sources(graph.keys())?;
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    println!("no files import each other in a circle, and each hidden item has its reason");
    for (layer, below) in graph.iter().filter(|(name, _)| *name != "zkstore-cli") {
        let readers = ["zkstore-snapshot", "zkstore-restore"];
        let reads_snapshots =
            readers.iter().any(|&reader| layer == reader || below.contains(reader));
        for defaults in [true, false] {
            let folder = tempfile::tempdir()?;
            write_program(folder.path(), layer, defaults)?;
            let crates = dependencies(folder.path())?;
            for name in COMPRESSORS {
                let is_wanted = (defaults && reads_snapshots) || is_needed(layer, name);
                ensure!(crates.contains(name) == is_wanted, "{layer}: {name} is not optional");
            }
            for name in UNWANTED {
                ensure!(crates.contains(name) == is_needed(layer, name), "{layer} brings {name}");
            }
            for tool in TOOLS.into_iter().filter(|_| layer == "zkstore") {
                let is_built = crates.contains(&format!("zkstore-{tool}"));
                ensure!(
                    is_built == defaults,
                    "zkstore must build {tool} by default, and only then"
                );
            }
            run_program(folder.path(), layer).with_context(|| format!("{layer}'s example"))?;
            let features = if defaults { "default features" } else { "no features" };
            println!("{layer}, {features}: runs, with {} crates", crates.len() - 1);
        }
    }
    Ok(())
}

fn faults_in_sources<'n>(crates: impl Iterator<Item = &'n String>) -> Result<Vec<String>> {
    let (mut faults, mut hidden) = (Vec::new(), Vec::new());
    for name in crates {
        let folder = project::root().join("crates").join(name);
        for file in ["LICENSE", "README.md"].into_iter().filter(|file| !folder.join(file).is_file())
        {
            faults.push(format!("{name} would be published with no {file}"));
        }
        let root = folder.join(if name == "zkstore-cli" { "src/main.rs" } else { "src/lib.rs" });
        for circle in imports::circles(&root)? {
            faults.push(format!("files of {name} import each other in a circle:\n{circle}"));
        }
        hidden.extend(hidden::find(&folder.join("src"))?);
    }
    faults.extend(hidden::faults(&hidden));
    Ok(faults)
}

/// An archive's objects are in gzip or zstd, whose library is in C. And `object_store` is async.
fn is_needed(layer: &str, dependency: &str) -> bool {
    layer == "zkstore-archive" && ["cc", "flate2", "tokio"].contains(&dependency)
}

/// Makes a package of the layer's example. It depends on no other crate, so the layer must re-export
/// what it needs.
fn write_program(folder: &Path, layer: &str, defaults: bool) -> Result<()> {
    let crates = project::root().join("crates");
    let example = data_dir::entries(&crates.join(layer).join("examples"))?.into_iter().min();
    let source = fs::read_to_string(example.with_context(|| format!("{layer} has no example"))?)?;

    let manifest = format!(
        "[workspace]\n[package]\nname = \"program\"\nedition = \"2024\"\n[dependencies]\n\
 {layer} = {{ path = {:?}, default-features = {defaults} }}\n",
        crates.join(layer)
    );

    fs::create_dir(folder.join("src"))?;
    fs::write(folder.join("src/main.rs"), source)?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::copy(project::root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    Ok(())
}

fn dependencies(folder: &Path) -> Result<BTreeSet<String>> {
    let mut cargo = project::cargo();
    cargo.current_dir(folder).args(["tree", "--quiet", "--edges=no-dev", "--prefix=none"]);
    let tree = process::stdout_of(&mut cargo)?;
    Ok(tree.lines().filter_map(|line| line.split(' ').next()).map(String::from).collect())
}

/// Runs the program on a copy of the sample, of which it must print something true.
fn run_program(folder: &Path, layer: &str) -> Result<()> {
    let sample = DataDir::single(&project::sample()).scratch_copy()?;
    let state = State::read(&project::sample().join("state.jsonl"))?;
    let zxid = state.summary()["zxid"].as_str().and_then(|zxid| zxid.parse::<Zxid>().ok());
    let zxid = zxid.context("the sample has no zxid")?.to_string();
    let log = sample.dir.logs()?.pop().context("the sample has no log")?.path;
    let snapshot = sample.dir.snapshots()?.pop().context("the sample has no snapshot")?.path;

    let dir = sample.dir.data.as_path();
    let (copy, config) = (folder.join("copy"), folder.join("zoo.cfg"));
    fs::write(&config, "tickTime=2000\ndataDir = /var/lib/zookeeper\n")?;
    let url = format!("file://{}", copy.display());
    // The servers of other tasks have lower ports than Linux gives out here.
    let no_leader = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.to_string();
    let (arguments, expected): (&[&Path], &str) = match layer {
        "zkstore-format" | "zkstore-log" => (&[&log], &zxid),
        "zkstore-fs" | "zkstore-retention" => (&[dir], &snapshot.to_string_lossy()),
        "zkstore-snapshot" => (&[&snapshot], "/zookeeper/quota"),
        "zkstore-tree" => (&[], "5 nodes, and 4 before"),
        "zkstore-inspect" => (&[dir, Path::new("/app/config")], "Delete"),
        "zkstore-undo" => (&[dir, Path::new("/app/config")], "create /app/config"),
        "zkstore-config" => (&[&config], "/var/lib/zookeeper"),
        "zkstore-db" => (&[dir], "/runs has version 0"),
        "zkstore-backup" => (&[dir, &copy], &zxid),
        "zkstore-net" => (&[Path::new("zk1,zk2:2182")], "zk2:2182"),
        "zkstore-mirror" => (&[&copy, Path::new(&no_leader)], "not up to date yet"),
        "zkstore-archive" => (&[dir, Path::new(&url)], &zxid),
        "zkstore" => (&[dir], "/job-0"),
        _ => (&[dir], &zxid),
    };
    let mut cargo = project::cargo();
    cargo.current_dir(folder).env("CARGO_TARGET_DIR", project::cache("layers"));
    // Debug information would only slow the builds.
    cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
    let printed = process::stdout_of(cargo.args(["run", "--quiet", "--"]).args(arguments))?;
    ensure!(printed.contains(expected), "it printed no {expected}:\n{printed}");
    Ok(())
}
