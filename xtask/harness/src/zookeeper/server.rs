//! A server on loopback.

use std::fs;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;
use zkstore_format::Compression;

use super::{Java, mismatches};
use crate::data_dir::DataDir;
use crate::process::Background;

const STANDALONE: &str = "org.apache.zookeeper.server.ZooKeeperServerMain";
/// What every release logs as it takes its client port.
const BINDING: &str = "binding to port";
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// How a server writes its files.
#[derive(Debug, Clone, Copy)]
pub struct Settings {
    /// It snapshots and rolls the log after between half and all of this many transactions.
    pub snap_count: u32,
    pub prealloc_kib: u32,
    pub compression: Compression,
    pub digests: bool,
    /// How long it dawdles over each snapshot that it writes or sends. A small tree is otherwise seldom fuzzy.
    pub snapshot_delay_ms: u32,
    /// SIGKILL loses nothing unsynced, and a small snapshot would be done before a sync is.
    pub syncs: bool,
}

impl Settings {
    /// Many small files from little work.
    pub const SMALL: Settings = Settings {
        snap_count: 80,
        prealloc_kib: 1,
        compression: Compression::None,
        digests: true,
        snapshot_delay_ms: 0,
        syncs: false,
    };

    /// ZooKeeper's own.
    pub const DEFAULT: Settings =
        Settings { snap_count: 100_000, prealloc_kib: 65_536, syncs: true, ..Settings::SMALL };

    fn properties(&self) -> [String; 8] {
        let method = self.compression.suffix().trim_start_matches('.');
        [
            format!("-Dzookeeper.snapCount={}", self.snap_count),
            format!("-Dzookeeper.preAllocSize={}", self.prealloc_kib),
            format!("-Dzookeeper.snapshot.compression.method={method}"),
            format!("-Dzookeeper.digest.enabled={}", self.digests),
            format!("-Dxtask.snapshotDelayMs={}", self.snapshot_delay_ms),
            format!("-Dzookeeper.forceSync={}", if self.syncs { "yes" } else { "no" }),
            // The default of a minute would leave every expired container and TTL node in place.
            "-Dznode.container.checkIntervalMs=50".to_owned(),
            "-Dxtask.log=true".to_owned(),
        ]
    }
}

/// A running server. Dropping it sends SIGKILL.
pub struct Server {
    process: Background,
    address: SocketAddr,
    output: NamedTempFile,
}

impl Server {
    /// Starts on `dir` and waits until it serves. If it refuses, the error has all that it logged.
    pub fn start(java: &Java, dir: &DataDir, settings: Settings) -> Result<Server> {
        Server::start_with(java, dir, settings, "")
    }

    /// The same with these `lines` in its `zoo.cfg`.
    pub fn start_with(
        java: &Java,
        dir: &DataDir,
        settings: Settings,
        lines: &str,
    ) -> Result<Server> {
        let (address, config) = (free_address()?, NamedTempFile::new()?);
        fs::write(&config, format!("{}\n{lines}", zoo_cfg(dir, address)))?;
        let mut server = Server::launch(java, STANDALONE, (config.path(), address), settings)?;
        server.wait_until_serving()?;
        Ok(server)
    }

    /// Runs the class `main` on a `zoo.cfg` that names this address, and does not wait.
    pub(super) fn launch(
        java: &Java,
        main: &str,
        (config, address): (&Path, SocketAddr),
        settings: Settings,
    ) -> Result<Server> {
        let output = NamedTempFile::new()?;
        let mut command = java.with_options(settings.properties()).command(main);
        command.arg(config);
        command.stdout(output.as_file().try_clone()?).stderr(output.as_file().try_clone()?);
        Ok(Server { process: Background::spawn(&mut command)?, address, output })
    }

    pub fn address(&self) -> String {
        self.address.to_string()
    }

    pub fn process(&self) -> &Background {
        &self.process
    }

    /// All that it has logged so far.
    pub fn output(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(&self.output)?).into_owned())
    }

    /// Sends SIGKILL. Fails if it had died before, or had logged a digest mismatch.
    pub fn kill(self) -> Result<()> {
        self.kill_unless_logged(mismatches::of_standalone)
    }

    /// The same, but it allows the mismatches that a healthy member of an ensemble logs.
    pub(super) fn kill_member(self) -> Result<()> {
        self.kill_unless_logged(mismatches::of_member)
    }

    /// The same for a member that may have died of its own accord.
    pub(super) fn end_member(self) -> Result<()> {
        let output = self.output()?;
        let logged = mismatches::of_member(&output);
        ensure!(logged.is_empty(), "ZooKeeper logged:\n{}", logged.join("\n"));
        Ok(())
    }

    pub(super) fn is_alive(&mut self) -> Result<bool> {
        self.process.is_running()
    }

    fn kill_unless_logged(mut self, mismatches: fn(&str) -> Vec<&str>) -> Result<()> {
        let output = self.output()?;
        ensure!(self.process.is_running()?, "ZooKeeper died:\n{output}");
        let logged = mismatches(&output);
        ensure!(logged.is_empty(), "ZooKeeper logged:\n{}", logged.join("\n"));
        Ok(())
    }

    /// Whether it is "standalone", a "leader" or a "follower". `None` while it does not serve.
    pub(super) fn mode(&self) -> Option<String> {
        let mut stream = TcpStream::connect(self.address).ok()?;
        stream.set_read_timeout(Some(Duration::from_secs(2))).ok()?;
        stream.write_all(b"srvr").ok()?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer).ok()?;
        answer.lines().find_map(|line| line.strip_prefix("Mode: ")).map(str::to_owned)
    }

    /// Returns its mode. It looks at the output before the port, which until then could be another
    /// process's.
    pub(super) fn wait_until_serving(&mut self) -> Result<String> {
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            let starting = self.process.is_running()? && Instant::now() < deadline;
            ensure!(starting, "ZooKeeper did not start:\n{}", self.output()?);
            if self.output()?.contains(BINDING)
                && let Some(mode) = self.mode()
            {
                return Ok(mode);
            }
            thread::sleep(Duration::from_millis(50));
        }
    }
}

/// A port on loopback that is free, and that this process has not named before. It lies below
/// those that Linux gives to outgoing connections, so it stays free while its member is down.
pub fn free_address() -> Result<SocketAddr> {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| fastrand::u16(20_000..30_000).into());
    let mut ports = (0..100).map(|_| NEXT.fetch_add(1, Ordering::Relaxed));
    let listener = ports.find_map(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok());
    Ok(listener.context("no port is free")?.local_addr()?)
}

pub(super) fn zoo_cfg(dir: &DataDir, address: SocketAddr) -> String {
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
