//! A standalone server on loopback.

use std::fs;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;
use zkstore_format::Compression;

use super::Java;
use crate::data_dir::DataDir;
use crate::process::Background;

/// What every release logs as it takes its client port.
const BINDING: &str = "binding to port";
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// How a server writes its files.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Settings {
    /// It snapshots and rolls the log after between half and all of this many transactions.
    pub(crate) snap_count: u32,
    pub(crate) prealloc_kib: u32,
    pub(crate) compression: Compression,
    pub(crate) digests: bool,
}

impl Settings {
    /// Many small files from little work.
    pub(crate) const SMALL: Settings =
        Settings { snap_count: 80, prealloc_kib: 1, compression: Compression::None, digests: true };

    fn properties(&self) -> [String; 7] {
        let method = self.compression.suffix().trim_start_matches('.');
        [
            format!("-Dzookeeper.snapCount={}", self.snap_count),
            format!("-Dzookeeper.preAllocSize={}", self.prealloc_kib),
            format!("-Dzookeeper.snapshot.compression.method={method}"),
            format!("-Dzookeeper.digest.enabled={}", self.digests),
            // SIGKILL loses nothing unsynced, and a snapshot would be done before a sync is.
            "-Dzookeeper.forceSync=no".to_owned(),
            // The default of a minute would leave every expired container and TTL node in place.
            "-Dznode.container.checkIntervalMs=50".to_owned(),
            "-Dxtask.log=true".to_owned(),
        ]
    }
}

/// A running server. Dropping it sends SIGKILL.
pub(crate) struct Server {
    process: Background,
    address: SocketAddr,
    output: NamedTempFile,
}

impl Server {
    /// Starts on `dir` and waits until it serves. If it refuses, the error has all that it logged.
    pub(crate) fn start(java: &Java, dir: &DataDir, settings: Settings) -> Result<Server> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let config = NamedTempFile::new()?;
        fs::write(&config, zoo_cfg(dir, address))?;

        let output = NamedTempFile::new()?;
        let mut command = java
            .with_options(settings.properties())
            .command("org.apache.zookeeper.server.ZooKeeperServerMain");
        command.arg(config.path());
        command.stdout(output.as_file().try_clone()?).stderr(output.as_file().try_clone()?);

        let mut server = Server { process: Background::spawn(&mut command)?, address, output };
        server.wait_until_serving()?;
        Ok(server)
    }

    pub(crate) fn address(&self) -> String {
        self.address.to_string()
    }

    /// All that it has logged so far.
    pub(crate) fn output(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(&self.output)?).into_owned())
    }

    /// Sends SIGKILL. Fails if it had died before, or had logged a digest mismatch.
    pub(crate) fn kill(mut self) -> Result<()> {
        let output = self.output()?;
        ensure!(self.process.is_running()?, "ZooKeeper died:\n{output}");
        let is_mismatch = |line: &&str| {
            line.contains("digest mismatch") || line.contains("Digests are not matching")
        };
        let mismatches: Vec<_> = output.lines().filter(is_mismatch).collect();
        ensure!(mismatches.is_empty(), "ZooKeeper logged:\n{}", mismatches.join("\n"));
        Ok(())
    }

    /// Whether it is "standalone", a "leader" or a "follower". `None` while it does not serve.
    fn mode(&self) -> Option<String> {
        let mut stream = TcpStream::connect(self.address).ok()?;
        stream.set_read_timeout(Some(Duration::from_secs(2))).ok()?;
        stream.write_all(b"srvr").ok()?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer).ok()?;
        answer.lines().find_map(|line| line.strip_prefix("Mode: ")).map(str::to_owned)
    }

    /// Looks at the output before the port, which until then could be another process's.
    fn wait_until_serving(&mut self) -> Result<()> {
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            let starting = self.process.is_running()? && Instant::now() < deadline;
            ensure!(starting, "ZooKeeper did not start:\n{}", self.output()?);
            if self.output()?.contains(BINDING) && self.mode().is_some() {
                return Ok(());
            }
            thread::sleep(Duration::from_millis(50));
        }
    }
}

fn zoo_cfg(dir: &DataDir, address: SocketAddr) -> String {
    let lines = [
        format!("dataDir={}", dir.data.display()),
        format!("dataLogDir={}", dir.log.display()),
        format!("clientPortAddress={}", address.ip()),
        format!("clientPort={}", address.port()),
        "admin.enableServer=false".to_owned(),
        "tickTime=2000".to_owned(),
    ];
    lines.join("\n")
}
