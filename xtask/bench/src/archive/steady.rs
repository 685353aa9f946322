//! Three members under a steady load feed one archive, through a relay that counts bytes and requests.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use zkstore::history::History;
use zkstore_format::Zxid;
use zkstore_harness::data_dir::DataDir;
use zkstore_harness::minio::{Minio, Relay};
use zkstore_harness::process::{self, Background};
use zkstore_harness::zookeeper::{Ensemble, Settings};

use crate::{Bench, table};

const NODES: u32 = 50_000;
const RATE: u32 = 2000;
/// Long enough for several merges.
const SECONDS: u32 = 150;
const IDLE: Duration = Duration::from_secs(20);
/// The archivers finish their upkeep in this time.
const SETTLING: Duration = Duration::from_secs(6);

pub(super) fn run(bench: &Bench, minio: &Minio) -> Result<()> {
    let Some(java) = bench.zookeepers.first() else { return Ok(()) };
    let (ensemble, url) = (Ensemble::found(java, Settings::DEFAULT)?, Minio::url("steady"));
    let relay = Relay::to(**minio)?;
    let start = |member: usize| {
        let arguments = ["archive", "--follow", "--to", &url];
        Background::spawn(
            relay.endpoint.command(&bench.zkstore, &arguments).arg(ensemble.config(member)),
        )
    };
    ensemble.load_steadily(NODES, 0, 0, "noise")?;
    let archivers = [start(0)?, start(1)?, start(2)?];
    let totals = || {
        sleep(SETTLING);
        anyhow::Ok((logged_bytes(ensemble.dir(0))?, relay.sent()))
    };

    let (mut before, mut rows) = (totals()?, Vec::new());
    for part in ["noise", "text", "idle"] {
        let (started, requests_before) = (Instant::now(), relay.requests());
        match part {
            "idle" => sleep(IDLE),
            values => drop(ensemble.load_steadily(NODES, SECONDS, RATE, values)?),
        }
        let (seconds, requests) = (started.elapsed().as_secs_f64(), relay.requests());
        let rate = |kind: usize| {
            format!("{:.2}", (requests[kind] - requests_before[kind]) as f64 / seconds)
        };
        let (now, peaks) = (totals()?, archivers.iter().map(Background::peak_rss));
        let peak = peaks.collect::<Result<Vec<u64>>>()?.into_iter().max().unwrap_or(0);
        let (logged, uploaded) = (now.0 - before.0, now.1 - before.1);
        let ratio =
            if logged > 0 { format!("{:.2}", uploaded as f64 / logged as f64) } else { "-".into() };
        rows.push([
            part.to_owned(),
            logged.to_string(),
            uploaded.to_string(),
            ratio,
            rate(0),
            rate(1),
            format!("{} MB", peak / 1_000_000),
        ]);
        before = now;
    }
    let member = ensemble.config(0).display().to_string();
    process::stdout_of(&mut minio.command(&bench.zkstore, &["diff", &member, &url]))?;
    let files = process::stdout_of(&mut minio.command(&bench.zkstore, &["files", &url]))?;
    ensure!(!files.contains("GAP"), "{files}");
    table::print(
        [
            "Following",
            "Bytes logged",
            "Bytes sent",
            "Ratio",
            "Puts and listings a second",
            "Gets a second",
            "Peak RSS",
        ],
        &rows,
    );
    println!("Each load is {RATE} writes a second for {SECONDS} s. The archive then has:\n{files}");
    Ok(())
}

fn logged_bytes(dir: &DataDir) -> Result<u64> {
    let history =
        History::new(&zkstore::fs::Layout::new(&dir.data, None).list()?, Default::default());
    history.read_after(Zxid::ZERO).blocks().map(|block| Ok(block?.as_bytes().len() as u64)).sum()
}
