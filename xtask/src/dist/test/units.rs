//! The units, without a running systemd: their syntax, and the commands that they start.

use std::collections::HashMap;
use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::Signal;
use tempfile::TempDir;
use zkstore_harness::data_dir::DataDir;
use zkstore_harness::process::{self, Background};
use zkstore_harness::project;

use super::read;
use crate::dist::contents::{DROP_IN, UNITS};

const DATA_DIR: &str = "/var/lib/zookeeper";

/// The tarball is to be unpacked in `/usr/local`.
const COMMAND: &str = "/usr/local/bin/zkstore";

type Settings = HashMap<String, String>;

pub(super) fn test(prefix: &Path) -> Result<()> {
    verify(prefix)?;
    // The archive comes first, so that there is one to check.
    let host = Host::new(prefix)?;
    before_a_start(prefix, &host).context("the drop-in")?;
    for name in UNITS.iter().filter_map(|unit| unit.strip_suffix(".service")) {
        run_service(prefix, name, &host).with_context(|| format!("{name}.service"))?;
    }
    purge_beside_archive(prefix).context("the purge beside the archive")
}

fn verify(prefix: &Path) -> Result<()> {
    // systemd wants to see the binary, and does not search our prefix for it.
    let copies = tempfile::tempdir()?;
    let command = prefix.join("bin/zkstore").display().to_string();
    for unit in UNITS {
        let text = read(&prefix.join("lib/systemd/system").join(unit))?;
        fs::write(copies.path().join(unit), text.replace(COMMAND, &command))?;
    }
    let server = format!("[Service]\nExecStart=/bin/true\n{}", read(&prefix.join(DROP_IN))?);
    fs::write(copies.path().join("zookeeper.service"), server.replace(COMMAND, &command))?;
    let mut analyze = Command::new("systemd-analyze");
    analyze.env("MANPATH", prefix.join("share/man")).arg("verify");
    analyze.args(UNITS.iter().chain(&["zookeeper.service"]).map(|unit| copies.path().join(unit)));
    let output = analyze.output().context("cannot run systemd-analyze")?;
    // A misspelt key is only a warning. Those about the machine's own units do not count.
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success() && !said.contains("zkstore") && !said.contains("zookeeper"),
        "systemd-analyze says: {said}"
    );
    Ok(())
}

fn before_a_start(prefix: &Path, host: &Host) -> Result<()> {
    let (unit, empty) =
        (Unit(read(&prefix.join(DROP_IN))?), host.path(DATA_DIR).join("version-2/log.d4"));
    fs::write(&empty, "")?;
    process::stdout_of(&mut command(
        unit.values("ExecStartPre=").next().context("it runs nothing")?,
        prefix,
        host,
    )?)?;
    ensure!(!empty.exists(), "it left an empty log");
    Ok(())
}

/// Runs the service until it has written its metrics, and stops it as
/// systemd would.
fn run_service(prefix: &Path, name: &str, host: &Host) -> Result<()> {
    let unit = Unit::read(prefix, name)?;
    for folder in unit.values("StateDirectory=").flat_map(str::split_whitespace) {
        fs::create_dir_all(host.path("/var/lib").join(folder))?;
    }
    let metrics = Path::new(host.setting("METRICS_DIR")?).join(format!("{name}.prom"));

    for line in unit.values("ExecStartPre=") {
        process::run(&mut command(line, prefix, host)?)?;
    }
    let line = unit.values("ExecStart=").next().context("it has no ExecStart")?;
    let mut service = Background::spawn(command(line, prefix, host)?.stdout(Stdio::null()))?;
    if unit.values("Type=").all(|kind| kind != "oneshot") {
        process::wait_until(|| Ok(metrics.exists() || !service.is_running()?))
            .context("waiting for its metrics")?;
        ensure!(service.is_running()?, "it ended by itself");
        service.signal(Signal::TERM)?;
    }
    service.wait()?;
    ensure!(read(&metrics)?.contains("zkstore_"), "it wrote no metrics");
    Ok(fs::remove_file(metrics)?)
}

/// The archive has only the first log of the sample, all of which is older than the purge's period.
fn purge_beside_archive(prefix: &Path) -> Result<()> {
    let unit = Unit::read(prefix, "zkstore-archive")?;
    let value = |key| unit.values(key).next().with_context(|| format!("it has no {key}"));
    let enabled =
        format!("/etc/systemd/system/{}.wants/zkstore-archive.service", value("WantedBy=")?);
    for sign in [enabled, format!("/run/{}", value("RuntimeDirectory=")?)] {
        let host = Host::new(prefix)?;
        let data = DataDir::single(&host.path(DATA_DIR));
        let later = data.logs()?.into_iter().skip(1).chain(data.snapshots()?.into_iter().skip(1));
        later.into_iter().try_for_each(|file| fs::remove_file(file.path))?;
        run_service(prefix, "zkstore-archive", &host)?;
        DataDir::single(&project::sample()).copy_to(&data)?;

        let logs = data.logs()?.len();
        fs::create_dir_all(host.path(&sign))?;
        run_service(prefix, "zkstore-purge", &host)?;
        ensure!(data.logs()?.len() == logs, "it deleted logs though {sign} exists");
        fs::remove_dir(host.path(&sign))?;
        run_service(prefix, "zkstore-purge", &host)?;
        ensure!(data.logs()?.len() < logs, "it deleted no log without {sign}");
    }
    Ok(())
}

struct Unit(String);

impl Unit {
    fn read(prefix: &Path, service: &str) -> Result<Unit> {
        let text = read(&prefix.join(format!("lib/systemd/system/{service}.service")))?;
        Ok(Unit(text.replace("\\\n", " ")))
    }

    fn values(&self, key: &'static str) -> impl Iterator<Item = &str> {
        self.0.lines().filter_map(move |line| line.strip_prefix(key))
    }
}

/// A folder that stands for the root of a member's host.
struct Host {
    root: TempDir,
    settings: Settings,
    _quorum_ports: Vec<TcpListener>,
}

impl Host {
    fn new(prefix: &Path) -> Result<Host> {
        let root = tempfile::tempdir()?;
        let settings = default_settings(prefix, root.path())?;
        let mut host = Host { root, settings, _quorum_ports: Vec::new() };
        host._quorum_ports =
            set_up_member(&host.path(DATA_DIR), host.setting("ZOO_CFG")?.as_ref())?;
        Ok(host)
    }

    fn path(&self, absolute: &str) -> PathBuf {
        self.root.path().join(absolute.trim_start_matches('/'))
    }

    fn setting(&self, key: &str) -> Result<&String> {
        self.settings.get(key).with_context(|| format!("no {key}"))
    }
}

/// With their paths moved into `host`.
fn default_settings(prefix: &Path, host: &Path) -> Result<Settings> {
    let text = read(&prefix.join("etc/default/zkstore"))?;
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let moved = |value: &str| match value.strip_prefix("file://") {
        Some(path) => format!("file://{}{path}", host.display()),
        None if value.starts_with('/') => format!("{}{value}", host.display()),
        None => value.to_owned(),
    };
    let pairs = lines.filter_map(|line| line.split_once('='));
    Ok(pairs.map(|(key, value)| (key.to_owned(), moved(value.trim_matches('"')))).collect())
}

/// Writes the files of one member of an ensemble. Returns the quorum ports, which are silent and
/// our own, so that a mirror reaches no real server.
fn set_up_member(data: &Path, zoo_cfg: &Path) -> Result<Vec<TcpListener>> {
    DataDir::single(&project::sample()).copy_to(&DataDir::single(data))?;
    fs::write(data.join("myid"), "1")?;

    let mut text = format!("dataDir={}\n", data.display());
    text += "clientPort=2181\ntickTime=2000\ninitLimit=10\nsyncLimit=5\n";
    let mut ports = Vec::new();
    for id in 1..=3 {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        text += &format!("server.{id}={}:{}\n", port.local_addr()?, 3887 + id);
        ports.push(port);
    }
    fs::create_dir_all(zoo_cfg.parent().context("ZOO_CFG names no file")?)?;
    fs::write(zoo_cfg, text)?;
    Ok(ports)
}

/// As in systemd, `${NAME}` stays within its word, and `$NAME` becomes any number of words. A path
/// is moved into `host`.
fn command(line: &str, prefix: &Path, host: &Host) -> Result<Command> {
    let settings = &host.settings;
    let mut words = line.split_whitespace();
    let mut command = match words.next().context("the command is empty")? {
        COMMAND => Command::new(prefix.join("bin/zkstore")),
        other if other.starts_with('/') => Command::new(other),
        other => bail!("before release 239, systemd does not find {other}"),
    };
    for word in words {
        if let Some(value) = word.strip_prefix('$').and_then(|key| settings.get(key)) {
            command.args(value.split_whitespace());
            continue;
        }
        if word.starts_with('/') {
            command.arg(host.path(word));
            continue;
        }
        let fill_in =
            |word: String, (key, value): (_, &String)| word.replace(&format!("${{{key}}}"), value);
        let word = settings.iter().fold(word.to_owned(), fill_in);
        ensure!(!word.contains('$'), "{word} has no default");
        command.arg(word);
    }
    Ok(command)
}
