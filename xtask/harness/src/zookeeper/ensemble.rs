//! Three servers on loopback, which can be killed and started again one by one.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;

use super::pending_write::PendingWrite;
use super::server::{Server, Settings, free_address, zoo_cfg};
use super::{Java, client};
use crate::data_dir::{self, DataDir, Scratch};
use crate::process::{self, Background};
use crate::state::State;

const MEMBER: &str = "org.apache.zookeeper.server.quorum.QuorumPeerMain";
const PATIENCE: Duration = Duration::from_secs(60);
/// No session may expire between a client's last look at the tree and the end of the servers.
const SHARED_CONFIG: &str =
    "initLimit=10\nsyncLimit=5\nminSessionTimeout=600000\nmaxSessionTimeout=600000\n";

/// Members are counted from 0, so each one's `myid` is one more. Dropping it kills them all.
pub struct Ensemble {
    java: Java,
    settings: Settings,
    servers: [Option<Server>; 3],
    dirs: [Scratch; 3],
    client_addresses: [SocketAddr; 3],
    quorum_addresses: [SocketAddr; 3],
    election_addresses: [SocketAddr; 3],
}

impl Ensemble {
    pub const ALL: [usize; 3] = [0, 1, 2];

    /// Starts every member on an empty directory.
    pub fn found(java: &Java, settings: Settings) -> Result<Ensemble> {
        let mut ensemble = Ensemble::configure(java, settings, false)?;
        ensemble.start(&Ensemble::ALL)?;
        Ok(ensemble)
    }

    /// Gives each member a `zoo.cfg` and a `myid`, and a `dataLogDir` if they are `split`. None runs yet.
    pub fn configure(java: &Java, settings: Settings, split: bool) -> Result<Ensemble> {
        let addresses = || anyhow::Ok([free_address()?, free_address()?, free_address()?]);
        let ensemble = Ensemble {
            java: java.clone(),
            settings,
            servers: [None, None, None],
            dirs: [Scratch::new(split)?, Scratch::new(split)?, Scratch::new(split)?],
            client_addresses: addresses()?,
            quorum_addresses: addresses()?,
            election_addresses: addresses()?,
        };
        let shared = SHARED_CONFIG.to_owned()
            + &Ensemble::ALL.map(|member| ensemble.server_line(member) + "\n").concat();
        for member in Ensemble::ALL {
            let (dir, address) = (ensemble.dir(member), ensemble.client_addresses[member]);
            fs::create_dir(&dir.data)?;
            fs::create_dir_all(&dir.log)?;
            fs::write(dir.data.join("myid"), format!("{}\n", member + 1))?;
            fs::write(ensemble.config(member), format!("{}\n{shared}", zoo_cfg(dir, address)))?;
        }
        Ok(ensemble)
    }

    /// The member's `zoo.cfg`.
    pub fn config(&self, member: usize) -> PathBuf {
        self.dir(member).data.with_file_name("zoo.cfg")
    }

    /// Adds lines to the member's `zoo.cfg`, for its next start.
    pub fn add_to_config(&self, member: usize, lines: &str) -> Result<()> {
        Ok(fs::write(
            self.config(member),
            format!("{}{lines}\n", fs::read_to_string(self.config(member))?),
        )?)
    }

    pub fn add_to_configs(&self, lines: &str) -> Result<()> {
        Ensemble::ALL.into_iter().try_for_each(|member| self.add_to_config(member, lines))
    }

    /// Gives a running member a vote, or takes it away.
    pub fn reconfigure(&self, member: usize, joins: bool) -> Result<()> {
        let (joining, leaving) = match joins {
            true => (
                format!("{};{}", self.server_line(member), self.client_addresses[member]),
                String::new(),
            ),
            false => (String::new(), (member + 1).to_string()),
        };
        process::stdout_of(self.java.command("Reconfigure").args([
            self.addresses(),
            joining,
            leaving,
        ]))
        .map(drop)
    }

    /// Starts ZooKeeper's own observer on `dir`, and waits until it serves.
    pub fn start_observer(&self, dir: &DataDir) -> Result<Server> {
        let (address, config) = (free_address()?, dir.data.with_file_name("zoo.cfg"));
        let members = Ensemble::ALL.map(|member| self.server_line(member) + "\n").concat();
        let own = format!("server.4={}:{}:observer", free_address()?, free_address()?.port());
        fs::create_dir_all(&dir.data)?;
        fs::write(dir.data.join("myid"), "4\n")?;
        let settings = format!("{}\n{SHARED_CONFIG}peerType=observer", zoo_cfg(dir, address));
        fs::write(&config, format!("{settings}\n{members}{own}\n"))?;
        let mut server = Server::launch(&self.java, MEMBER, (&config, address), self.settings)?;
        server.wait_until_serving().map(|_| server)
    }

    /// Switches on the member's admin server for its next start, and returns its URL.
    pub fn add_admin_server(&self, member: usize) -> Result<String> {
        let address = free_address()?;
        let (ip, port) = (address.ip(), address.port());
        self.add_to_config(
            member,
            &format!("admin.enableServer=true\nadmin.serverAddress={ip}\nadmin.serverPort={port}"),
        )?;
        Ok(format!("http://{address}"))
    }

    /// Members that start from now on run this release, and so do clients.
    pub fn switch_to(&mut self, java: &Java) {
        self.java = java.clone();
    }

    /// Members that start from now on have these settings.
    pub fn switch_settings(&mut self, settings: Settings) {
        self.settings = settings;
    }

    pub fn is_running(&self, member: usize) -> bool {
        self.servers[member].is_some()
    }

    /// Whether it runs, and is part of a quorum.
    pub fn is_serving(&self, member: usize) -> bool {
        self.servers[member].as_ref().is_some_and(|server| server.mode().is_some())
    }

    pub fn dir(&self, member: usize) -> &DataDir {
        &self.dirs[member].dir
    }

    /// Starts `members`, and waits until all that run are serving.
    pub fn start(&mut self, members: &[usize]) -> Result<()> {
        members.iter().try_for_each(|&member| self.launch(member))?;
        self.leader().map(drop)
    }

    /// Starts `member`, and does not wait.
    pub fn launch(&mut self, member: usize) -> Result<()> {
        let config = (&*self.config(member), self.client_addresses[member]);
        self.servers[member] = Some(Server::launch(&self.java, MEMBER, config, self.settings)?);
        Ok(())
    }

    /// Whether its process is still there.
    pub fn is_alive(&mut self, member: usize) -> Result<bool> {
        self.servers[member].as_mut().map_or(Ok(false), Server::is_alive)
    }

    /// Like [`Ensemble::kill`], for a member that may have died.
    pub fn end(&mut self, member: usize) -> Result<()> {
        self.servers[member].take().map_or(Ok(()), Server::end_member)
    }

    /// Replaces the data of every member by that in the `dataDir` called `new`.
    pub fn take_copies_of(&self, new: &Path) -> Result<()> {
        for member in Ensemble::ALL {
            let data = &self.dir(member).data;
            data_dir::remove(&data.join("version-2"))?;
            process::run(Command::new("cp").arg("-a").arg(new.join("version-2")).arg(data))?;
        }
        Ok(())
    }

    pub fn start_on_copies_of(&mut self, new: &Path) -> Result<()> {
        self.take_copies_of(new)?;
        self.start(&Ensemble::ALL)
    }

    /// Sends SIGKILL. Fails if it had died before, or had met a transaction with another digest.
    pub fn kill(&mut self, member: usize) -> Result<()> {
        self.servers[member].take().context("that member is not running")?.kill_member()
    }

    pub fn signal(&self, member: usize, signal: Signal) -> Result<()> {
        self.servers[member]
            .as_ref()
            .context("that member is not running")?
            .process()
            .signal(signal)
    }

    /// Kills the leader and waits for the next. Returns the member that was killed.
    pub fn kill_leader(&mut self) -> Result<usize> {
        let leader = self.leader()?;
        self.kill(leader)?;
        self.leader()?;
        Ok(leader)
    }

    /// Kills all three members once the leader has logged a write that no other has. Returns the leader.
    pub fn kill_all_during_a_write(&mut self) -> Result<usize> {
        let leader = self.leader()?;
        let mut write = self.prepare_write(leader)?;
        let mut followers = Ensemble::ALL.into_iter().filter(|&member| member != leader);
        followers.try_for_each(|member| self.signal(member, Signal::STOP))?;
        write.send()?;
        process::wait_until(|| write.is_logged(self.dir(leader)))?;
        Ensemble::ALL.into_iter().try_for_each(|member| self.kill(member))?;
        Ok(leader)
    }

    /// Suspends the leader for so long. When it wakes, it usually logs a write that waited for it before
    /// it notices that it was deposed. It then stands still for a moment more, with that write in its log.
    pub fn pause_during_a_write(&self, leader: usize, pause: Duration) -> Result<()> {
        let mut write = self.prepare_write(leader)?;
        self.signal(leader, Signal::STOP)?;
        write.send()?;
        thread::sleep(pause);
        self.signal(leader, Signal::CONT)?;
        let woke_at = Instant::now();
        process::wait_until(|| {
            Ok(write.is_logged(self.dir(leader))? || woke_at.elapsed().as_secs() > 0)
        })?;
        self.signal(leader, Signal::STOP)?;
        thread::sleep(Duration::from_millis(2500));
        self.signal(leader, Signal::CONT)
    }

    fn prepare_write(&self, member: usize) -> Result<PendingWrite> {
        let server = self.servers[member].as_ref().context("that member is not running")?;
        PendingWrite::prepare(&self.java, &server.address())
    }

    /// Kills all that run, the leader last so that no other is elected.
    pub fn stop(&mut self) -> Result<()> {
        let leader = self.leader()?;
        // A member answers clients before it has logged all, and writes snapshots on the side.
        let mut before = Vec::new();
        while before != self.files()? {
            before = self.files()?;
            thread::sleep(Duration::from_millis(300));
        }
        let followers = Vec::from_iter(self.running().filter(|&member| member != leader));
        followers.into_iter().chain([leader]).try_for_each(|member| self.kill(member))
    }

    /// Waits until one member leads and all others that run are serving.
    pub fn leader(&mut self) -> Result<usize> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let mut modes = Vec::new();
            for server in &mut self.servers {
                modes.push(server.as_mut().map(Server::wait_until_serving).transpose()?);
            }
            if let Some(leader) = modes.iter().position(|mode| mode.as_deref() == Some("leader")) {
                return Ok(leader);
            }
            ensure!(Instant::now() < deadline, "no leader was elected: {modes:?}");
            thread::sleep(Duration::from_millis(50));
        }
    }

    /// Runs the random workload to its end, with sessions on any of the members that run.
    pub fn work(&self, seed: u32, requests: u32) -> Result<()> {
        let mut command = client::random_workload_at(&self.java, &self.addresses(), seed, requests);
        process::stdout_of(&mut command).map(drop)
    }

    /// Runs the random workload until the result is dropped.
    pub fn keep_working(&self, seed: u32) -> Result<Background> {
        Background::spawn(&mut client::random_workload_at(
            &self.java,
            &self.addresses(),
            seed,
            100_000_000,
        ))
    }

    /// Where `member` serves followers and observers while it leads.
    pub fn quorum_address(&self, member: usize) -> SocketAddr {
        self.quorum_addresses[member]
    }

    /// Those of all members, with commas between them.
    pub fn quorum_addresses(&self) -> String {
        self.quorum_addresses.map(|address| address.to_string()).join(",")
    }

    /// Sets one new node's value `count` times, one write at a time.
    pub fn write_plainly(&self, count: u32) -> Result<()> {
        let mut command = self.java.command("PlainWrites");
        process::stdout_of(command.args([self.addresses(), count.to_string()])).map(drop)
    }

    /// Runs `SteadyLoad.java`, with values that are "noise" or "text". Returns how many writes it made.
    pub fn load_steadily(&self, nodes: u32, seconds: u32, rate: u32, values: &str) -> Result<u64> {
        let mut command = self.java.command("SteadyLoad");
        command.arg(self.addresses()).args([nodes, seconds, rate].map(|number| number.to_string()));
        Ok(process::stdout_of(command.arg(values))?.parse()?)
    }

    /// Adds `count` sequential children to `/queue`, and returns the path of the last.
    pub fn enqueue(&self, count: u32) -> Result<String> {
        let mut command = self.java.command("Enqueue");
        process::stdout_of(command.args([self.addresses(), count.to_string()]))
    }

    /// Every node as a client of `member` sees it.
    pub fn dump_tree(&self, member: usize) -> Result<State> {
        let server = self.servers[member].as_ref().context("that member is not running")?;
        client::dump_tree(&self.java, server)
    }

    /// All that a running member has logged.
    pub fn output(&self, member: usize) -> Result<String> {
        self.servers[member].as_ref().context("that member is not running")?.output()
    }

    /// The client addresses of the members that run, with commas between them.
    pub fn addresses(&self) -> String {
        Vec::from_iter(self.servers.iter().flatten().map(Server::address)).join(",")
    }

    fn server_line(&self, member: usize) -> String {
        let (quorum, election) =
            (self.quorum_addresses[member], self.election_addresses[member].port());
        format!("server.{}={quorum}:{election}", member + 1)
    }

    fn running(&self) -> impl Iterator<Item = usize> {
        Ensemble::ALL.into_iter().filter(|&member| self.is_running(member))
    }

    /// The bytes of every log and snapshot.
    fn files(&self) -> Result<Vec<Vec<u8>>> {
        let mut files = Vec::new();
        for dir in self.running().map(|member| self.dir(member)) {
            files.extend(dir.logs()?.into_iter().chain(dir.snapshots()?));
        }
        files.iter().map(|file| Ok(fs::read(&file.path)?)).collect()
    }
}
