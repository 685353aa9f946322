//! Three members under a steady load feed one archive, through a relay that counts the bytes.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::{self, sleep};
use std::time::Duration;

use anyhow::{Result, ensure};
use zkstore::history::History;
use zkstore_format::Zxid;

use crate::bench::{Bench, table};
use crate::data_dir::DataDir;
use crate::minio::Minio;
use crate::process::{self, Background};
use crate::zookeeper::{Ensemble, Settings, free_address};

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
    let (relay, sent) = relay_to(minio.address)?;
    let start = |member: usize| {
        let mut command = minio.command(&bench.zkstore, &["archive", "--follow", "--to", &url]);
        Background::spawn(
            command.arg(ensemble.config(member)).env("AWS_ENDPOINT_URL", format!("http://{relay}")),
        )
    };
    ensemble.load_steadily(NODES, 0, 0, "noise")?;
    let archivers = [start(0)?, start(1)?, start(2)?];
    let totals = || {
        sleep(SETTLING);
        anyhow::Ok((logged_bytes(ensemble.dir(0))?, sent.load(Ordering::Relaxed)))
    };

    let (mut before, mut rows) = (totals()?, Vec::new());
    for part in ["noise", "text", "idle"] {
        match part {
            "idle" => sleep(IDLE),
            values => drop(ensemble.load_steadily(NODES, SECONDS, RATE, values)?),
        }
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
            format!("{} MB", peak / 1_000_000),
        ]);
        before = now;
    }
    let member = ensemble.config(0).display().to_string();
    process::stdout_of(&mut minio.command(&bench.zkstore, &["diff", &member, &url]))?;
    let files = process::stdout_of(&mut minio.command(&bench.zkstore, &["files", &url]))?;
    ensure!(!files.contains("GAP"), "{files}");
    table::print(["Following", "Bytes logged", "Bytes sent", "Ratio", "Peak RSS"], &rows);
    println!("Each load is {RATE} writes a second for {SECONDS} s. The archive then has:\n{files}");
    Ok(())
}

fn logged_bytes(dir: &DataDir) -> Result<u64> {
    let history =
        History::new(&zkstore::fs::Layout::new(&dir.data, None).list()?, Default::default());
    history.read_after(Zxid::ZERO).map(|stretch| Ok(stretch?.block.as_bytes().len() as u64)).sum()
}

/// Returns its address, and the count of all that clients have sent through it, headers too.
fn relay_to(server: SocketAddr) -> Result<(SocketAddr, Arc<AtomicU64>)> {
    let (address, sent) = (free_address()?, Arc::new(AtomicU64::new(0)));
    let (listener, counter) = (TcpListener::bind(address)?, Arc::clone(&sent));
    thread::spawn(move || -> io::Result<()> {
        loop {
            let (client, server, counter) =
                (listener.accept()?.0, TcpStream::connect(server)?, Arc::clone(&counter));
            let (to_client, from_server) = (client.try_clone()?, server.try_clone()?);
            thread::spawn(move || pass_on(client, server, &counter));
            thread::spawn(move || pass_on(from_server, to_client, &AtomicU64::new(0)));
        }
    });
    Ok((address, sent))
}

fn pass_on(mut from: TcpStream, mut to: TcpStream, counter: &AtomicU64) -> io::Result<()> {
    let mut buffer = vec![0; 256 << 10];
    to.set_nodelay(true)?;
    while let len @ 1.. = from.read(&mut buffer)? {
        counter.fetch_add(len as u64, Ordering::Relaxed);
        to.write_all(&buffer[..len])?;
    }
    to.shutdown(Shutdown::Write)
}
