//! A mirror beside ZooKeeper's own observer. Both follow one ensemble at the same time.

use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow, ensure};
use zkstore::log::{ReadOptions, TailEvent, Tailer};
use zkstore_format::{Txn, Zxid};

use super::{Bench, table};
use crate::data_dir::{DataDir, Scratch};
use crate::mirror_process::MirrorProcess;
use crate::process::Background;
use crate::zookeeper::{Ensemble, Settings};

const NODES: u32 = 200_000;
const SECONDS: u32 = 30;
/// In writes a second. 0 is all that the ensemble takes.
const RATES: [u32; 2] = [0, 1000];

pub(super) fn run(bench: &Bench) -> Result<()> {
    let Some(java) = bench.zookeepers.first() else { return Ok(()) };
    // That is the heap which ZooKeeper's start script gives.
    let mut ensemble = Ensemble::found(&java.with_options(["-Xmx1000m"]), Settings::DEFAULT)?;
    let (theirs, ours) = (Scratch::new(false)?, Scratch::new(false)?);
    let observer = ensemble.start_observer(&theirs.dir)?;
    let hosts = ensemble.quorum_addresses();
    let mirror = MirrorProcess::start(&bench.zkstore, hosts, &ours.dir.data, &[])?.following()?;
    let replicas = [
        ("Java observer", observer.process(), &theirs.dir),
        ("Mirror", &mirror.process, &ours.dir),
    ];
    // This also lets the JVMs compile their code.
    ensemble.load_steadily(NODES, 0, 0)?;
    ensemble.load_steadily(NODES, SECONDS / 2, 0)?;

    let (leader, mut rows) = (ensemble.leader()?, Vec::new());
    for rate in RATES {
        thread::sleep(Duration::from_secs(3));
        let start = bench.zkstore.restore(ensemble.dir(leader))?;
        let start: Zxid = start.summary()["zxid"].as_str().unwrap_or_default().parse()?;
        let (writes, measured) = thread::scope(|scope| {
            let watchers =
                replicas.map(|(_, process, dir)| scope.spawn(move || watch(process, dir, start)));
            let writes = ensemble.load_steadily(NODES, SECONDS, rate);
            (writes, watchers.map(|watcher| watcher.join().unwrap_or(Err(anyhow!("it panicked")))))
        });
        let (writes, [of_java, of_mirror]) = (writes?, measured);
        let (of_java, of_mirror) = (of_java?, of_mirror?);
        for ((name, ..), cost) in replicas.iter().zip([&of_java, &of_mirror]) {
            ensure!(cost.lags.len() as u64 >= writes, "{name} logged only {}", cost.lags.len());
            let lag = |percent: usize| format!("{} ms", cost.lags[cost.lags.len() * percent / 100]);
            rows.push([
                format!("{name}, {} writes a second", writes / u64::from(SECONDS)),
                lag(50),
                lag(99),
                format!("{:.2} s", cost.cpu_seconds),
                format!("{:.2}", cost.cpu_seconds / of_java.cpu_seconds),
                format!("{} MB", cost.peak_rss / 1_000_000),
                format!("{:.2}", cost.peak_rss as f64 / of_java.peak_rss as f64),
            ]);
        }
    }
    ensure!(mirror.output()?.lines().count() == 1, "it lost its leader: {}", mirror.output()?);
    table::print(["Replica", "Median lag", "99th", "CPU", "Ratio", "Peak RSS", "Ratio"], &rows);
    println!("Three members of {} with syncs on, {NODES} nodes, {SECONDS} s.", java.release());
    Ok(())
}

struct Cost {
    /// For each transaction, the milliseconds from the leader's stamp until it was in the log. Sorted.
    lags: Vec<i64>,
    cpu_seconds: f64,
    peak_rss: u64,
}

/// Tails a replica's log from `start` until the load is over.
fn watch(process: &Background, dir: &DataDir, start: Zxid) -> Result<Cost> {
    const QUIET: Duration = Duration::from_secs(5);
    let layout = zkstore::fs::Layout::new(&dir.data, None);
    let mut tailer = Tailer::new(layout, start, ReadOptions::default());
    let (cpu_before, mut lags, mut last_news) =
        (process.cpu_seconds()?, Vec::new(), SystemTime::now());
    while last_news.elapsed()? < QUIET {
        let Some(TailEvent::Records(block)) = tailer.poll()? else {
            thread::sleep(Duration::from_millis(1));
            continue;
        };
        last_news = SystemTime::now();
        let now = last_news.duration_since(SystemTime::UNIX_EPOCH)?.as_millis() as i64;
        for record in block.records() {
            lags.push(now - Txn::decode(record.frame.payload)?.header.time);
        }
    }
    lags.sort_unstable();
    Ok(Cost {
        lags,
        cpu_seconds: process.cpu_seconds()? - cpu_before,
        peak_rss: process.peak_rss()?,
    })
}
